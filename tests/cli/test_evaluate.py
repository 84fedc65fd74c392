import csv
import io

import pytest

from tests.small import train


def test_eval_plays_the_references_from_both_sides(cli):
    train(cli, iterations=1)
    command = ["eval", "-l", "league", "--games=101"]
    document = cli(*command, "--json").json
    assert document["player"] == "main"
    assert [r["opponent"] for r in document["results"]] == ["fixed", "uniform", "initial"]
    for r in document["results"]:
        assert r["wins"] + r["draws"] + r["losses"] == r["games"] == 101
        assert r["score"] == pytest.approx((r["wins"] + r["draws"] / 2) / 101)
        assert r["score_interval"][0] < r["score"] < r["score_interval"][1]
        assert r["return_interval"][0] < r["mean_return"] < r["return_interval"][1]
        assert [seat["games"] for seat in r["by_seat"]] == [51, 50]
    assert document == cli(*command, "--json").json != cli(*command, "--json", "--seed=1").json
    rows = list(csv.DictReader(io.StringIO(cli(*command, "--csv").out)))
    assert [int(row["wins"]) for row in rows] == [r["wins"] for r in document["results"]]
    (single, *_) = cli("eval", "-l", "league", "--games=1", "--json").json["results"]
    assert single["by_seat"][1]["score"] is None


def test_where_stakes_vary_the_verdict_shows_the_margin_that_it_rests_on(cli):
    assert "leaguectl tournament -l league" in cli("init", "kuhn_poker", "-l", "league").out
    command = ["eval", "fixed", "--against=uniform", "--games=4000", "-l", "league"]
    (result,) = cli(*command, "--json").json["results"]
    assert 0 < result["margin_interval"][0] < result["margin"] < result["margin_interval"][1]
    assert f"better, by a margin of {result['margin']:+.3g} ±" in cli(*command).out


def test_two_greedy_players_without_chance_play_only_two_games(cli):
    train(cli, game="tic_tac_toe", iterations=1)
    command = ["eval", "-l", "league", "--against=initial", "--greedy", "--games=100"]
    (result,) = cli(*command, "--json").json["results"]
    low, high = result["score_interval"]
    assert result["margin_interval"] is None
    assert result["distinct"] == 2 and high - low > 0.6
    assert result["return_interval"][1] - result["return_interval"][0] > 1
    assert "2 of 100 episodes distinct" in cli(*command).out


def test_bad_requests_are_refused(cli):
    train(cli, iterations=1)
    for argument, message in {
        "mian": "Did you mean 'main'",
        "--against=Uniform": "Did you mean 'uniform'",
        "--games=0": "from 1 to",
        f"--games={10**12}": "from 1 to",
    }.items():
        run = cli("eval", "-l", "league", argument)
        assert run.status == 2 and message in run.err
