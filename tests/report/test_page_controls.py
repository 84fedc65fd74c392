"""The report under a mouse, a keyboard and a finger, and on paper."""

import re

import numpy as np
import pytest

from leaguectl.report.page import write_page
from leaguectl.store.folder import Folder
from tests.report.leagues import HOSTILE, simulate, store
from tests.report.pages import (
    PHONE,
    names_in,
    page_of,
    picture,
    print_on_a4,
    read_cell,
    rows_on_the_map,
    settle,
)
from tests.small_leagues import small_league


def test_hovering_over_the_payoff_gives_the_counts(visit, file, folder):
    page, state = visit(file), folder.read().state
    page.fill("#payoff input", "uniform, onerror")
    width = page.locator("canvas").bounding_box()["width"]
    page.hover("canvas", position={"x": 0.4 * width, "y": 100})
    first, second, tally = state.payoff.pairs()
    at = (first == state.roster["uniform"].id) & (second == state.roster[HOSTILE[1]].id)
    counts = f"{tally.losses[at][0]:.0f} won, {tally.draws[at][0]:.0f} drawn"
    lines = page.inner_text("#tip").splitlines()
    assert lines[0] == f"{HOSTILE[1]} against uniform" and lines[-1].startswith(counts)


def test_the_payoff_zooms_and_the_standings_are_searched(visit, file):
    page = visit(file)
    picture, box = "document.querySelector('canvas').toDataURL()", page.locator("canvas")
    whole, corner = page.evaluate(picture), box.bounding_box()
    page.mouse.move(corner["x"] + 160, corner["y"] + 10)
    page.mouse.down()
    page.mouse.move(corner["x"] + 170, corner["y"] + 20)
    page.mouse.up()
    assert page.evaluate(picture) != whole
    box.dblclick()
    assert page.evaluate(picture) == whole

    assert page.locator("tbody tr").count() < 1000
    page.fill("#standings input", "script")
    names = page.locator("tbody td:nth-child(2)").all_text_contents()
    assert set(names) == {HOSTILE[0], HOSTILE[4]}


def test_filters_take_a_name_a_glob_and_best(visit, trained):
    page, state = visit(trained[0]), trained[1]
    for query in ("main", "main@*", "best, fixed"):
        page.fill("#standings input", query)
        found = [set(name.removesuffix(" best").split(" = ")) for name in names_in(page)]
        wanted = {player.name for player in state.select(query.split(", "))}
        assert all(names & wanted for names in found) and wanted <= set().union(*found)


def test_curves_payoff_and_replay_are_read_by_keyboard(visit, trained):
    page, state = visit(trained[0]), trained[1]
    page.press("#wins summary", "Enter")
    settle(page)
    page.press("svg[aria-label='Evaluation: score']", "ArrowLeft")
    assert re.search(r"fixed: [\d.]+ \([\d.]+ to [\d.]+\), 200 games", page.inner_text("#tip"))
    ids = np.array([state.roster[name].id for name in ("main", "main_exploiter")])
    total, recent = (state.payoff.matrix(ids, is_recent) for is_recent in (False, True))
    lines = read_cell(page, "main", "main_exploiter")
    assert lines[1].startswith(f"Return {recent.mean_return[0, 1]:z.2f}, gain ")
    assert lines[2].startswith(f"Score {recent.score[0, 1]:.2f} (")
    assert lines[3].startswith(f"{total.wins[0, 1]:,.0f} won")
    assert lines[4].startswith("Old games fade")
    page.press("#replays input", "End")
    assert "Returns\nplayer_0" in page.inner_text("#replays dl")


def test_a_zoom_ends_outside_the_map_and_outlasts_a_change_of_metric(visit, trained):
    page = visit(trained[0])
    page.select_option("[name=metric]", "score")
    whole, box = picture(page), page.locator("canvas").bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] + 50, box["y"] - 50)
    page.mouse.up()
    zoomed = picture(page)
    assert zoomed != whole
    for metric in ("games", "score"):
        page.select_option("[name=metric]", metric)
    page.hover("canvas", position={"x": 5, "y": 5})
    assert picture(page) == zoomed
    page.click("[name=whole]")
    assert picture(page) == whole


def test_after_back_the_controls_show_what_is_applied(browser, trained, file):
    with browser.new_page() as page:
        page.goto(trained[0].as_uri())
        page.fill("#standings input", "fixed")
        page.goto(file.as_uri())
        page.go_back()
        page.wait_for_timeout(100)
        assert (names_in(page) == ["fixed"]) == (page.input_value("#standings input") == "fixed")


def test_a_tooltip_begins_with_the_figure_on_its_cell(visit, tmp_path):
    game, config = "openspiel:kuhn_poker(players=3)", {"games": 60, "every": 2}
    small_league(game, tmp_path / "three", 4, eval=config, preset="league")
    page = visit(page_of(tmp_path / "three"))
    corner = page.locator("canvas").bounding_box()
    assert "keep only best's own return" in page.inner_text("#standings p")
    for metric, title in (
        ("alone", "Score alone among the column"),
        ("score", "Score"),
        ("mean", "Return"),
        ("games", "Games"),
    ):
        page.select_option("[name=metric]", metric)
        numbers = [text for text in page.evaluate("written") if not text["isName"]]
        assert len(numbers) > 20
        for number in numbers[::11]:
            page.mouse.move(corner["x"] + number["x"], corner["y"] + number["y"])
            line = page.inner_text("#tip").splitlines()[1]
            assert re.match(rf"{title} {re.escape(number['text'])}($|,| )", line)


def test_the_payoff_zooms_and_pans_by_keyboard(visit, trained):
    page = visit(trained[0])
    everyone = rows_on_the_map(page)
    for key in ("ArrowDown", "+", "+"):
        page.press("canvas", key)
    count = int(len(everyone) / 4 + 0.5)
    assert rows_on_the_map(page) == everyone[:count]
    for _ in range(count):
        page.keyboard.press("ArrowDown")
    assert rows_on_the_map(page) == everyone[1 : count + 1]
    assert page.inner_text("#tip").startswith(f"{everyone[count]} against")
    page.keyboard.press("-")
    assert count < len(rows_on_the_map(page)) < len(everyone)
    page.keyboard.press("0")
    assert rows_on_the_map(page) == everyone
    page.fill("#payoff input", "no one")
    for key in ("+", "ArrowDown"):
        page.press("canvas", key)
    assert rows_on_the_map(page) == []


def test_the_payoff_zooms_and_pans_by_touch(visit, trained):
    page = visit(trained[0], **PHONE)
    page.locator("canvas").scroll_into_view_if_needed()
    everyone, corner = rows_on_the_map(page), page.locator("canvas").bounding_box()
    screen = page.context.new_cdp_session(page)

    def swipe(*places):
        """Each place has a point for each finger."""
        for i, fingers in enumerate([*places, []]):
            points = [{"x": corner["x"] + x, "y": corner["y"] + y} for x, y in fingers]
            kind = "touchEnd" if not fingers else "touchMove" if i else "touchStart"
            if not fingers:  # They rest first, since Chromium ignores a tap that stops a fling.
                page.wait_for_timeout(300)
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        settle(page)

    swipe(*([(220 - gap, 100), (220 + gap, 100)] for gap in (20, 45, 80)))
    zoomed = rows_on_the_map(page)
    assert len(zoomed) == pytest.approx(len(everyone) / 4, abs=1)
    assert any(not text["isName"] for text in page.evaluate("written"))
    swipe(*([(220, y)] for y in (150, 100, 20)))
    panned = rows_on_the_map(page)
    assert len(panned) == len(zoomed) and everyone.index(panned[0]) > everyone.index(zoomed[0])
    page.tap("[name=whole]")
    settle(page)
    assert rows_on_the_map(page) == everyone
    page.tap("[name=closer]")
    settle(page)
    assert len(rows_on_the_map(page)) == pytest.approx(len(everyone) / 2, abs=1)


def test_on_a_phone_nothing_overflows_and_a_tap_reads_the_payoff(visit, tmp_path):
    write_page(Folder(store(tmp_path / "league", simulate(40)[0])), tmp_path / "page.html", 256)
    page = visit(tmp_path / "page.html", **PHONE)
    page.tap("canvas", position={"x": 200, "y": 5})
    assert page.inner_text("#tip").startswith("uniform against")
    assert len(set(rows_on_the_map(page))) == 40
    edges = page.locator("td, canvas, button, #tip").evaluate_all(
        "all => all.map(e => e.getBoundingClientRect().right)"
    )
    assert max(edges) <= 360 and page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_replay_steps_both_ways_and_marks_and_labels_the_last_move(visit, board):
    page = visit(board[0], **PHONE)
    marks, boards = page.locator(".position mark"), []
    assert marks.count() == 0
    for stone in "XOX":
        page.tap("#replays >> text=Next")
        assert marks.all_text_contents() == [stone]
        boards.append(page.inner_html(".position"))
    labels, figures = (page.locator(f"#replays {tag}").all_text_contents() for tag in ("dt", "dd"))
    assert labels[0].startswith("Move 3 of ") and labels[1] == "Likeliest moves"
    assert " as player_0 played " in figures[0] and "%)" in figures[1]
    page.tap("#replays >> text=Previous")
    assert page.inner_html(".position") == boards[1] and page.input_value("#replays input") == "2"
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_replay_of_pictures_has_a_box_around_the_last_move(visit, pictured):
    page = visit(pictured)
    page.click("#replays >> text=Next")
    settle(page)
    assert re.search(r"Value\n[-+][\d.]+, the return that it", page.inner_text("#replays dl"))
    action = int(page.locator("#replays dd").first.inner_text().split()[-1])
    image, box = (page.locator(f".image {part}").bounding_box() for part in ("img", ".box"))
    for axis, size, square in zip("xy", ("width", "height"), divmod(action, 3), strict=True):
        start = (box[axis] - image[axis]) / image[size]
        assert square / 3 <= start < start + box[size] / image[size] <= (square + 1) / 3


def test_on_paper_a_large_league_has_every_row_its_map_and_some_numbers(visit, file):
    print_on_a4(page := visit(file))
    rows = page.locator("#standings tbody tr")
    assert rows.count() == 1000
    last, section = rows.last.bounding_box(), page.locator("#standings").bounding_box()
    assert last["y"] + last["height"] <= section["y"] + section["height"]
    assert (
        page.locator(".swatch").first.evaluate("e => getComputedStyle(e).printColorAdjust")
        == "exact"
    )
    assert page.locator("svg:not([viewBox])").count() == 0
    assert page.is_visible("canvas") and "32 of 1,000 players" in page.inner_text("#payoff")
    assert page.locator("#payoff td:not(:empty)").count() > 32
    assert page.evaluate("document.documentElement.scrollWidth") <= 703


def test_on_paper_are_numbers_finished_games_and_legible_axes(visit, board):
    page, state = visit(board[0], viewport={"width": 1100, "height": 700}), board[1].read().state
    ids = np.array([state.roster[name].id for name in ("uniform", "initial")])
    screen = page.inner_html("#curves"), page.inner_html("#replays")
    page.pdf()
    assert (page.inner_html("#curves"), page.inner_html("#replays")) == screen
    print_on_a4(page)
    uniform = page.locator("#payoff tr").nth(1).locator("td")
    assert uniform.nth(1).is_visible()
    assert uniform.nth(1).inner_text() == f"{state.payoff.matrix(ids).score[0, 1]:.2f}"
    assert page.inner_text(".position").count("X") >= 3 and page.is_visible(".position mark")
    assert re.search(r"Result.*Returns.*Moves: 1\..*; 5\.", page.inner_text("#replays"), re.S)
    points = page.locator("svg text").evaluate_all(
        "all => all.map(e => 0.75 * parseFloat(getComputedStyle(e).fontSize) * e.getScreenCTM().a)"
    )
    assert 7.5 <= min(points) <= max(points) <= 9
