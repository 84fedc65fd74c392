"""What the report says."""

import re

import numpy as np
import pytest

import leaguectl
from leaguectl.report.page import write_page
from leaguectl.report.page.cells import Cells
from leaguectl.report.page.content import MOST_POINTS, content
from leaguectl.store.database import Entry
from leaguectl.store.folder import Folder
from tests.report.leagues import HOSTILE, audited, history, simulate, store
from tests.report.pages import (
    PHONE,
    names_in,
    page_of,
    read_cell,
    rows_in,
    rows_on_the_map,
    settle,
)
from tests.small_leagues import small_league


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


def test_a_league_that_has_hardly_begun(visit, cli, tmp_path):
    league = store(tmp_path / "league", simulate(8)[0], history(1))
    assert cli("report", "-l", league, "--json").json["file"] == "report.html"
    page = visit(tmp_path / "report.html")
    assert page.locator("tbody tr").count() == 8 and "none yet" in page.inner_text("#audit")


def test_the_page_of_a_results_file(visit, cli, tmp_path):
    name = "</script><img src=x onerror=window.hacked=1>"
    (tmp_path / "cup.csv").write_text(f"home,away,wins,losses\n{name},b,7,3\nb,{name},6,4\n")
    assert cli("rate", "cup.csv", "-o", "cup.html", "--json").json["games"] == 20
    page = visit(tmp_path / "cup.html")
    assert page.text_content("h1") == "cup.csv"
    assert page.locator("#totals dd").all_text_contents() == ["2", "20"]
    assert page.locator("tbody td:nth-child(2)").all_text_contents() == [name, "b"]
    assert "the home side scores" in page.text_content("#warnings")
    assert page.locator("#config, #audit, svg, img").count() == 0
    width = page.locator("canvas").bounding_box()["width"]
    page.hover("canvas", position={"x": 0.9 * width, "y": 20})
    assert page.inner_text("#tip").endswith("Score 0.55\n11 won, 0 drawn, 9 lost in all")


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


def test_the_verdict_and_the_standings_point_at_one_player(visit, trained):
    page, best = visit(trained[0]), trained[1].counters.best
    summary, warning, *_ = lines = page.locator("#verdict div").all_text_contents()
    assert re.match(rf"Training [^.]+\. Take best, which is {best}:", summary)
    assert page.locator("#verdict .warning").first.inner_text() == warning
    assert warning.startswith("Beware: ") and any(line.startswith("To try: ") for line in lines)
    assert names_in(page)[0].endswith(f"{best} best")
    assert page.locator("#curves h2").all_text_contents()[:2] == [
        "Exploitability",
        "Evaluation: return",
    ]
    axes = {
        tuple(chart.locator("text[text-anchor=middle]").all_text_contents()[-1:])
        for chart in page.locator("#curves svg[role]").all()
    }
    assert len(axes) == 1


def test_a_run_ends_with_an_audit_that_the_page_shows(visit, trained):
    page, counters = visit(trained[0]), trained[1].counters
    assert page.locator("#audit div").first.inner_text() == (
        f"The audit of {counters.best}, at step {counters.steps:,}, is exact: "
        f"a best response gains {-counters.best_value / 2:.3g} a game."
    )
    assert page.locator("svg[aria-label=Audits]").count() == 0


@pytest.mark.parametrize(
    ("prefix", "title"), [("audit", "Audits"), ("exploiters/main_exploiter", "Exploiters' gains")]
)
def test_a_curve_of_gains_breaks_where_it_is_too_weak_to_tell(visit, tmp_path, prefix, title):
    gains = [(-0.8, -0.9, -0.7), (0.6, 0.5, 0.7), (0.05, 0, 0.15), (0.42, 0.31, 0.53)]
    tags = [f"{prefix}/{key}" for key in ("gain", "low", "high")]
    log = [Entry(i, 1000 * i, i, dict(zip(tags, g, strict=True))) for i, g in enumerate(gains)]
    league = store(tmp_path / "league", audited(0.42, (0.31, 0.53)), log)
    write_page(Folder(league), tmp_path / "page.html", 256)
    page = visit(tmp_path / "page.html", **PHONE)
    said = page.inner_text("#audit")
    assert f"{HOSTILE[2]}, gains 0.42 a game (0.31 to 0.53)" in said and "1,800 steps" in said
    assert "main_exploiter is too weak to tell" in said
    chart, readings = page.locator(f'svg[aria-label="{title}"]'), []
    for _ in gains:
        chart.press("ArrowLeft")
        readings.insert(0, page.inner_text("#tip").split(": ")[-1])
    weak = "too weak to tell"
    assert readings == [weak, "0.6 (0.5 to 0.7)", weak, "0.42 (0.31 to 0.53)"]
    assert (chart.locator("polyline").count(), chart.locator("circle").count()) == (2, 2)
    assert chart.locator(".weak").get_attribute("d").count("M") == 2
    assert not any(mark.startswith("-") for mark in chart.locator("text").all_text_contents())


def test_an_exploiter_that_is_behind_best_is_too_weak_to_tell(visit, tmp_path):
    league = audited(0.42, (0.31, 0.53), stakes=(1, 5))
    roster, results = league.state.roster, np.repeat([1, -1], [100, 300])
    for name in ("main_exploiter", "initial"):
        pair, returns = (roster[name].id, league.state.find("best").id), np.outer(results, [1, -1])
        league.state.payoff.record(*pair, np.arange(400) & 1, results, returns)
    write_page(Folder(store(tmp_path / "league", league)), tmp_path / "page.html", 256)
    rows = rows_in(visit(tmp_path / "page.html"))
    assert rows["main_exploiter"]["result"] == "too weak to tell"
    assert rows["initial"]["result"] == "behind"


def test_gains_over_best_have_intervals_that_hold_the_truth(visit, tmp_path):
    """In Kuhn poker the true gains are within best's exact NashConv, and far below the noise."""
    config = {"learner": {"batch": 2048}, "players": {"main": {"snapshot_every": 6144}}}
    config["preset"] = "league"
    leaguectl.train("kuhn_poker", league=tmp_path / "kuhn", config=config, iterations=60)
    page, state = visit(page_of(tmp_path / "kuhn")), Folder(tmp_path / "kuhn").read().state
    page.click("#standings .more")
    most, met = -state.counters.best_value / 2, {}
    for name, row in list(rows_in(page).items())[1:]:
        if "±" in row["gain v best"]:
            met[name] = (*map(float, row["gain v best"].split(" ± ")), row["result"])
    assert {"fixed", "uniform", "initial"} < met.keys() and len(met) < len(state.roster) / 2
    assert all(gain - half <= most and result != "ahead" for gain, half, result in met.values())
    for name, (gain, half, result) in met.items():
        if "exploiter" in name:
            assert result == "too weak to tell"
        elif abs(gain) < half:
            assert result == "too close"
    logged = state.counters.latest.against["uniform"]
    assert met["uniform"][:2] == pytest.approx(
        (-logged.mean_return, 1.96 * logged.return_error), abs=0.01
    )
    said = re.search(r"no true gain is above ([\d.]+):", page.inner_text("#standings p"))
    assert float(said[1]) == pytest.approx(most, rel=0.01)


def test_where_stakes_vary_the_charts_of_wins_are_folded_away(visit, trained):
    page = visit(trained[0])
    assert not page.is_visible("svg[aria-label='Fitted ratings']")
    page.click("#wins summary")
    settle(page)
    assert "can fall while it improves" in page.inner_text("#wins")
    assert page.locator("svg[aria-label='Fitted ratings'] circle").first.is_visible()


def test_the_main_and_its_identical_snapshot_are_one_player(visit, board):
    page, state = visit(board[0]), board[1].read().state
    assert state.main.weights == state.roster["main@6"].weights
    assert [n for n in names_in(page) if n == "main" or "main@6" in n] == ["main = main@6"]
    assert len(rows_on_the_map(page)) == len(names_in(page)) == len(state.roster) - 1
    assert "main = main@6" in rows_on_the_map(page)
    rated = sum(row["v Nash"][0].isdigit() for row in rows_in(page).values())
    assert f"of {rated} players" in page.inner_text("#nash p")
    assert "covers only" not in page.inner_text("main")


def test_a_twin_does_not_take_the_learners_old_games(tmp_path):
    small_league("tic_tac_toe", tmp_path, 56, eval={"games": 40, "every": 1000, "peers": 1})
    checkpoint = Folder(tmp_path).read()
    roster, columns = checkpoint.state.roster, Cells(checkpoint, []).columns()
    main, twin = roster["main"].id, roster["main@56"].id
    past = np.array([p.id for p in roster if p.parent == "main"])
    ever, own = (checkpoint.state.payoff.matrix(np.r_[i, past]).games[0, 1:] for i in (main, twin))
    pairs = [{*pair} for pair in zip(columns["first"], columns["second"], strict=True)]
    hidden = [i for i in past[(ever > 0) & (own == 0)] if {i, twin} not in pairs]
    assert hidden and all({i, twin} in pairs for i in past[own > 0])


def test_a_twin_that_an_interrupt_left_unrated_has_the_learners_figures(visit, tmp_path):
    league, _ = simulate(10)
    league.state.counters.iterations += 1
    league.state.roster.update("main", steps=100)
    name = league.members.snapshot("main").name
    write_page(Folder(store(tmp_path / "league", league)), tmp_path / "page.html", 256)
    page = visit(tmp_path / "page.html")
    assert float(rows_in(page)[f"main = {name}"]["rating"]) > 10
    assert "won" in read_cell(page, "main", "main_exploiter")[-1]


def test_the_payoff_has_the_games_that_the_verdict_quotes(visit, trained, pictured):
    page = visit(pictured)
    quoted = r"a score of ([\d.]+) \(.*?\) against (\w+), over (\d+) games"
    score, rival, games = re.search(quoted, page.inner_text("#verdict")).groups()
    assert f"Evaluation: {games} games, score {score}" in read_cell(page, "best", rival)
    page, state = visit(trained[0]), trained[1]
    assert state.counters.best == "main@18"
    logged = state.counters.latest.against["uniform"]
    ids = np.array([state.find("best").id, state.roster["uniform"].id])
    other = state.payoff.matrix(ids)
    earned = 200 * logged.mean_return + np.nan_to_num(other.mean_return * other.games)[0, 1]
    shown = read_cell(page, "uniform", "main@18")[1]
    assert shown.startswith(f"Return {-earned / (200 + other.games[0, 1]):z.2f},")


def test_uniform_is_level_with_itself_though_games_are_drawn(visit, board):
    rows = rows_in(page := visit(board[0]))
    assert page.locator("#wins").count() == 0
    assert board[1].read().state.payoff.pairs()[2].draws.sum() > 100
    assert rows["uniform"]["v uniform"] == "0.500"
    assert float(rows["initial"]["v uniform"]) == pytest.approx(0.5, abs=0.05)
    assert {row["v Nash"] for row in rows.values() if "%" in row["Nash"]} == {"0.50"}


def test_the_words_are_explained_and_margin_has_one_meaning(visit, board):
    page = visit(board[0])
    words = {w for term in page.locator("#words dt").all_text_contents() for w in term.split(", ")}
    assert {"fixed", "initial", "uniform", "exploiter", "return", "value", "margin"} <= words
    assert {"audit", "gain", "too weak to tell"} <= words
    titles = set(page.locator("thead th").all_text_contents())
    assert titles - words == {"#", "player", "games"} and "margin" not in titles
    assert "margin" not in " ".join(page.locator("section > p, li").all_text_contents())
    assert "margin\nA player's mean return less its opponent's." in page.inner_text("#words")
