"""The page of `compare`."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from leaguectl.commands.compare import compare
from leaguectl.report import comparison
from tests.small import train
from tests.small_leagues import small_league


@pytest.fixture(scope="module")
def three_groups(tmp_path_factory):
    """Three runs in each group. A and B learn alike, and C does not learn."""
    leagues = []
    for rate in (1e-2, 1.01e-2, 1e-8):
        for seed in range(3):
            leagues.append(tmp_path_factory.mktemp("run"))
            learner = {"learning_rate": rate, "batch": 2048}
            small_league("kuhn_poker", leagues[-1], 4, learner=learner, seed=seed)
    return compare(leagues, None, 200, 0)


def test_a_comparison_of_three_groups_leads_with_what_it_can_tell(visit, three_groups, tmp_path):
    comparison.write_page(tmp_path / "runs.html", three_groups)
    headline = visit(tmp_path / "runs.html").inner_text("#verdict").splitlines()[0]
    assert headline == "C is worse than A and B. Cannot tell which of A and B is the best."
    one_each = compare([Path(run.league) for run in three_groups.runs[::3]], None, 200, 0)
    assert re.match(
        r"[AB] came first and C last, with a mean Nash", comparison.sentences(one_each)[0]
    )


@pytest.mark.parametrize(
    ("winners", "expected"),
    [
        ("AA AA BB", "A is the best. C is worse than A and B. B is worse than A."),
        ("B- -- --", "A is worse than B. Cannot tell which of B and C is the best."),
        ("AB -- -B", "C is worse than B. Cannot tell which of A and B is the best."),
    ],
)
def test_the_headline_follows_both_measures_of_each_pair(three_groups, winners, expected):
    verdicts = zip(three_groups.contests, winners.replace(" ", ""), strict=True)
    contests = [replace(contest, better=name.strip("-") or None) for contest, name in verdicts]
    assert comparison.sentences(replace(three_groups, contests=contests))[0] == expected


def test_a_comparison_of_poker_leads_with_returns_and_tells_runs_apart(
    visit, three_groups, tmp_path
):
    comparison.write_page(tmp_path / "runs.html", three_groups)
    page = visit(tmp_path / "runs.html")
    titles = page.locator("#curves h2").all_text_contents()
    assert [title.split()[0] for title in titles] == ["NashConv", "Return", "Return", "Return"]
    assert page.locator("#wins section h2").all_text_contents() == ["Rating"]
    assert page.locator("th").all_text_contents()[-2:] == ["margin", "NashConv"]
    style = "all => all.map(getComputedStyle).map(s => `${s.stroke} ${s.strokeDasharray}`)"
    first = page.locator("#curves section").first
    lines, keys = (first.locator(each).evaluate_all(style) for each in ("polyline", ".legend line"))
    assert len(set(lines)) == 9 and lines[::-1] == keys


def test_the_page_of_a_comparison_overlays_the_runs(visit, cli, tmp_path):
    for seed, league in enumerate(("a", "<img src=x>")):
        train(cli, "--seed", seed, league=league)
    assert cli("compare", "a", "<img src=x>", "-o", "both.html").status == 0
    page = visit(tmp_path / "both.html")
    assert page.locator("svg[aria-label=NashConv] polyline").count() == 2
    assert page.locator("td:nth-child(2)").all_text_contents() == ["a", "<img src=x>"]
