import re
import shutil

import numpy as np
import pytest

import leaguectl
from leaguectl.report.page import write_page
from leaguectl.report.page.content import MOST_POINTS, content
from leaguectl.report.replays import of_the_best
from leaguectl.store.folder import Folder
from tests.report.leagues import HOSTILE, history, simulate, store
from tests.small import train


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """1,000 players and five hours."""
    league, _ = simulate(1000, games=32, names=HOSTILE, config={"game": HOSTILE[0]}, stakes=(1,))
    return Folder(store(tmp_path_factory.mktemp("league"), league, history(3000, HOSTILE)))


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH.")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )


@pytest.fixture(scope="module")
def file(folder, tmp_path_factory):
    write_page(folder, file := tmp_path_factory.mktemp("page") / "report.html", 256)
    return file


@pytest.fixture
def visit(browser):
    """Opens a file. Any error, or any request for something else, fails the test."""
    page = browser.new_page(offline=True, viewport={"width": 1280, "height": 2000})
    faults, requests = [], []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: requests.append(request.url))

    def go(file):
        page.goto(file.as_uri())
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done, 50)))")
        return page

    yield go
    assert (faults, requests) == ([], [page.url])
    page.close()


def test_every_part_is_drawn_and_names_stay_text(visit, file):
    page = visit(file)
    for title in "Fitted ratings", "Learners' ratings", "Exploiters' gains":
        assert page.locator(f'svg[aria-label="{title}"] polygon').count() >= 1
    assert page.locator("svg[aria-label='Exploitability'] polyline").count() == 1
    assert page.locator("svg[aria-label='Evaluation: score'] polyline").count() == len(HOSTILE)
    assert page.locator("svg[aria-label='Whom main played'] polygon").count() == len(HOSTILE)
    assert page.locator("#nash .bar").count() >= 1
    assert "[rating]" in page.text_content("#config")
    assert page.text_content("h1") == HOSTILE[0]
    assert set(page.locator("#opponents button").all_text_contents()) == set(HOSTILE)
    assert page.evaluate("[window.hacked, document.images.length]") == [None, 0]
    assert page.evaluate("document.documentElement.scrollWidth") <= 1280
    assert file.stat().st_size < 1_500_000


def test_hovering_over_the_payoff_gives_the_counts(visit, file, folder):
    page, state = visit(file), folder.read().state
    page.fill("#payoff input", "uniform, onerror")
    width = page.locator("canvas").bounding_box()["width"]
    page.hover("canvas", position={"x": 0.4 * width, "y": 100})
    first, second, tally = state.payoff.pairs()
    at = (first == state.roster["uniform"].id) & (second == state.roster[HOSTILE[1]].id)
    counts = f"{tally.losses[at][0]:.0f} won, {tally.draws[at][0]:.0f} drawn"
    assert page.inner_text("#tip").startswith(f"{HOSTILE[1]} against uniform\n{counts}")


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


def test_a_league_that_has_hardly_begun(visit, cli, tmp_path):
    league = store(tmp_path / "league", simulate(8)[0], history(1))
    assert cli("report", "-l", league, "--json").json["file"] == "report.html"
    assert visit(tmp_path / "report.html").locator("tbody tr").count() == 8


def test_the_page_of_a_results_file(visit, cli, tmp_path):
    name = "</script><img src=x onerror=window.hacked=1>"
    (tmp_path / "cup.csv").write_text(f"home,away,wins,losses\n{name},b,7,3\nb,{name},6,4\n")
    assert cli("rate", "cup.csv", "-o", "cup.html", "--json").json["games"] == 20
    page = visit(tmp_path / "cup.html")
    assert page.text_content("h1") == "cup.csv"
    assert page.locator("#totals dd").all_text_contents() == ["2", "20"]
    assert page.locator("tbody td:nth-child(2)").all_text_contents() == [name, "b"]
    assert "the home side scores" in page.text_content("#warnings")
    assert page.locator("#config, svg, img").count() == 0
    width = page.locator("canvas").bounding_box()["width"]
    page.hover("canvas", position={"x": 0.9 * width, "y": 20})
    assert page.inner_text("#tip").endswith("11 won, 0 drawn, 9 lost in all\nScore 0.550")


def test_long_curves_are_thinned_but_keep_their_ends(folder):
    data = content(folder.read(), folder.history(), 256)
    (curve,) = data["exploitability"]
    assert len(curve["x"]) == MOST_POINTS
    assert (curve["y"][0], curve["x"][-1], curve["y"][-1]) == (1, 3_000_000, round(1 / 3000, 6))
    shares = zip(*(curve["y"] for curve in data["opponents"][0]["curves"]), strict=True)
    assert all(sum(column) == pytest.approx(1, abs=1e-4) for column in shares)


@pytest.mark.parametrize("target", [".", "missing/report.html", "league.db"])
def test_a_bad_target_is_refused(cli, folder, tmp_path, target):
    run = cli("report", "-l", folder.path, "-o", target)
    assert run.status == 2 and target in run.err and not list(tmp_path.iterdir())


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A page of Leduc poker, with a replay."""
    league = tmp_path_factory.mktemp("leduc")
    config = {"learner": {"batch": 2048}, "eval": {"games": 200, "every": 3}}
    leaguectl.train("leduc_poker", league=league, config=config, iterations=18)
    folder = Folder(league)
    write_page(folder, league / "page.html", 256, of_the_best(folder, 1, trust=False))
    return league / "page.html", folder.read().state


def names_in(page):
    return page.locator("#standings td:nth-child(2)").all_text_contents()


def picture(page):
    return page.evaluate("document.querySelector('canvas').toDataURL()")


def test_the_verdict_and_the_standings_point_at_one_player(visit, trained):
    page, best = visit(trained[0]), trained[1].counters.best
    assert page.inner_text("#verdict").startswith(f"Take best, which is {best}:")
    assert names_in(page)[0] == f"{best} best"
    assert page.locator("#curves h2").all_text_contents()[:2] == [
        "Exploitability",
        "Evaluation: return",
    ]
    axes = {
        tuple(chart.locator("text[text-anchor=middle]").all_text_contents()[-1:])
        for chart in page.locator("#curves svg").all()
    }
    assert len(axes) == 1


def test_filters_take_a_name_a_glob_and_best(visit, trained):
    page, state = visit(trained[0]), trained[1]
    for query in ("main", "main@*", "best, fixed"):
        page.fill("#standings input", query)
        found = {name.removesuffix(" best") for name in names_in(page)}
        assert found == {player.name for player in state.select(query.split(", "))}


def test_curves_payoff_and_replay_are_read_by_keyboard(visit, trained):
    page, state = visit(trained[0]), trained[1]
    page.press("svg[aria-label='Evaluation: score']", "ArrowLeft")
    assert re.search(r"fixed: [\d.]+ \([\d.]+ to [\d.]+\), 200 games", page.inner_text("#tip"))
    page.fill("#payoff input", "main")
    page.press("canvas", "ArrowRight")
    total = state.payoff.matrix(np.array([state.main.id, state.roster["uniform"].id]))
    lines = page.inner_text("#tip").splitlines()
    assert lines[0] == "main against uniform"
    assert lines[1].startswith(f"{total.wins[0, 1]:,.0f} won")
    assert lines[2] == f"Score {total.score[0, 1]:.3f} over those"
    assert lines[3].startswith("Lately")
    page.press("#replays input", "End")
    assert "Returns: player_0" in page.inner_text("#replays p")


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
    page.click("text=Zoom out")
    assert picture(page) == whole


def test_after_back_the_controls_show_what_is_applied(browser, trained, file):
    with browser.new_page() as page:
        page.goto(trained[0].as_uri())
        page.fill("#standings input", "fixed")
        page.goto(file.as_uri())
        page.go_back()
        page.wait_for_timeout(100)
        assert (names_in(page) == ["fixed"]) == (page.input_value("#standings input") == "fixed")


def test_on_a_phone_nothing_is_cut_and_a_tap_reads_the_payoff(browser, trained):
    with browser.new_page(viewport={"width": 360, "height": 700}, has_touch=True) as page:
        page.add_init_script("""
            window.written = new Set();
            const write = CanvasRenderingContext2D.prototype.fillText;
            CanvasRenderingContext2D.prototype.fillText = function (text, ...rest) {
              written.add(text);
              write.call(this, text, ...rest);
            };""")
        page.goto(trained[0].as_uri())
        page.tap("canvas", position={"x": 200, "y": 5})
        assert page.inner_text("#tip").startswith("uniform against")
        assert {player.name for player in trained[1].roster} <= set(page.evaluate("[...written]"))
        edges = page.locator("td").evaluate_all(
            "all => all.map(e => e.getBoundingClientRect().right)"
        )
        assert max(edges) <= 360 and page.evaluate("document.documentElement.scrollWidth") <= 360


def test_on_paper_every_row_colour_and_chart_is_there(visit, file):
    page = visit(file)
    page.pdf()  # It tells the page, which shows all its rows.
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 700, "height": 900})
    assert page.locator("tbody tr").count() == 1000
    last, section = (
        page.locator("tbody tr").last.bounding_box(),
        page.locator("#standings").bounding_box(),
    )
    assert last["y"] + last["height"] <= section["y"] + section["height"]
    assert (
        page.locator(".swatch").first.evaluate("e => getComputedStyle(e).printColorAdjust")
        == "exact"
    )
    assert page.locator("svg:not([viewBox])").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 700


def test_the_page_of_a_comparison_overlays_the_runs(visit, cli, tmp_path):
    for seed, league in enumerate(("a", "<img src=x>")):
        train(cli, "--seed", seed, league=league)
    assert cli("compare", "a", "<img src=x>", "-o", "both.html").status == 0
    page = visit(tmp_path / "both.html")
    assert page.locator("svg[aria-label=NashConv] polyline").count() == 2
    assert page.locator("td:nth-child(2)").all_text_contents() == ["a", "<img src=x>"]
