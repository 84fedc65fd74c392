from collections import Counter

import numpy as np
import pytest
from pytest import approx

from leaguectl import League, Outcomes
from leaguectl.core.errors import UsageError
from leaguectl.league.matchmaking import RULES
from tests.league.scripted import add_snapshots, league_of, meet, odds, play


@pytest.fixture
def league():
    """The main has main@0, main@1 and main@2."""
    league = league_of({"main": {"role": "main"}})
    add_snapshots(league, "main", 2)
    return league


def score_against_the_past(league, scores, player="main"):
    for index, score in enumerate(scores):
        meet(league, player, f"main@{index}", score)


def test_self_history_and_window_hold_only_the_players_own_line():
    league = league_of(preset="alphastar")
    add_snapshots(league, "main", 3)
    assert odds(league, "main", "self") == {"main": 1}
    assert odds(league, "main", "history") == {f"main@{i}": 0.25 for i in range(4)}
    assert odds(league, "main", "window", size=2) == {"main@2": 0.5, "main@3": 0.5}


@pytest.mark.parametrize(
    ("weighting", "weights"),
    [
        ("squared", [0.01, 0.25, 0.64]),
        ("variance", [0.09, 0.25, 0.16]),
        ("linear_capped", [0.1, 0.5, 0.5]),
    ],
)
def test_pfsp_weightings(league, weighting, weights):
    score_against_the_past(league, [0.9, 0.5, 0.2])
    chances = odds(league, "main", "pfsp", weighting=weighting)
    assert list(chances.values()) == approx(np.array(weights) / sum(weights))


def test_a_cell_reads_as_even_until_it_has_enough_games(league):
    meet(league, "main", "main@0", 0.0, games=6)
    assert odds(league, "main", "pfsp")["main@0"] == approx(1 / 3)
    assert odds(league, "main", "beaters") == {}
    meet(league, "main", "main@0", 0.0, games=2)
    assert odds(league, "main", "pfsp")["main@0"] == approx(2 / 3)
    assert odds(league, "main", "beaters") == {"main@0": 1}


def test_beaters_are_weighted_by_their_lead_beyond_noise(league):
    score_against_the_past(league, [0.45, 0.2, 0.0])
    lead = 0.6 - 2 * 0.08  # Margins of 2 and -2 double both terms, for both opponents.
    assert odds(league, "main", "beaters") == approx(
        {"main@1": lead / (1 + lead), "main@2": 1 / (1 + lead)}
    )


def test_beaters_follow_the_margin_and_not_the_win_rate(league):
    often_a_little = np.repeat([[1.0, -1.0], [-10.0, 10.0]], [70, 30], axis=0)
    league.finish_job(league.test_job("main", ["main@0"], 100), Outcomes(often_a_little))
    league.finish_job(league.test_job("main", ["main@1"], 100), Outcomes(-often_a_little))
    share = (2.3 - 2 * np.std(often_a_little[:, 0]) / 10) / np.sqrt(30.7)  # Lead over stakes.
    expected = {"main@0": share, "main": 1 - share}
    assert odds(league, "main", "beaters") == approx(expected, rel=1e-3)


def test_beaters_do_not_take_the_sides_advantage_for_noise(league):
    """Side 0 takes 100 from side 1, and the main is 1 worse on either side."""
    returns = np.tile([[99.0, -99.0], [-101.0, 101.0]], (50, 1))
    league.finish_job(league.test_job("main", ["main@0"], 100), Outcomes(returns))
    assert odds(league, "main", "beaters") == approx({"main@0": 0.01, "main": 0.99}, rel=1e-3)


def test_only_references_added_for_training_are_drawn():
    league = league_of(references={"a": "a.py:act", "b": {"source": "b.py:act", "train": False}})
    assert odds(league, "main", "bots") == {"a": 1}
    assert {"a", "b", "uniform", "initial"} & odds(league, "main", "pfsp").keys() == {"a"}
    assert odds(league, "main", "player", name="uniform") == {"uniform": 1}


def test_a_main_exploiter_falls_back_on_past_mains_while_the_live_one_is_too_strong():
    league = league_of(preset="alphastar")
    add_snapshots(league, "main", 1)
    assert odds(league, "main_exploiter", "mains", floor=0.1) == {"main": 1}
    meet(league, "main_exploiter", "main", 0.05)
    score_against_the_past(league, [0.5, 0.1], "main_exploiter")
    chances = odds(league, "main_exploiter", "mains", floor=0.1)
    assert chances == approx({"main@0": 0.25 / 0.34, "main@1": 0.09 / 0.34})


def test_each_of_several_mains_gets_an_equal_share_of_an_exploiter():
    roles = {"a": "main", "b": "main", "x": "main_exploiter"}
    league = league_of({name: {"role": role} for name, role in roles.items()})
    add_snapshots(league, "b", 1)
    meet(league, "x", "b", 0.0)
    assert odds(league, "x", "mains") == {"a": 0.5, "b@0": 0.25, "b@1": 0.25}


def test_verification_seeks_strong_exploiters_then_forgotten_selves():
    league = league_of(preset="alphastar")
    add_snapshots(league, "main", 3)
    score_against_the_past(league, [1.0, 0.9, 0.8, 0.5])
    assert odds(league, "main", "verify") == {"main": 1}
    meet(league, "main", "main@1", 0.1)
    assert odds(league, "main", "verify") == {"main@1": 1}
    meet(league, "main", "main_exploiter@0", 0.0)
    assert odds(league, "main", "verify") == {"main_exploiter@0": 0.8, "league_exploiter@0": 0.2}


def test_nash_mixes_a_cycle_and_drops_the_dominated(league):
    add_snapshots(league, "main", 1)
    for i in range(3):
        meet(league, f"main@{i}", f"main@{(i + 1) % 3}", 1.0)
        meet(league, f"main@{i}", "main@3", 1.0)
    chances = odds(league, "main", "nash")
    assert [chances.get(f"main@{i}", 0) for i in range(4)] == approx([1 / 3] * 3 + [0], abs=1e-4)


def test_nash_takes_the_top_of_a_ladder_whose_far_pairs_never_met(league):
    add_snapshots(league, "main", 7)
    for i in range(9):
        meet(league, f"main@{i + 1}", f"main@{i}", 0.9)
    assert odds(league, "main", "nash")["main@9"] == approx(1, abs=1e-4)


def test_near_takes_the_closest_ratings(league):
    for name, mu in {"main": 10, "main@0": 9, "main@1": 30, "main@2": 12}.items():
        league.state.roster.update(name, mu=mu)
    assert odds(league, "main", "near", size=2) == {"main@0": 0.5, "main@2": 0.5}


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("score", [1.0, 0.0, None], ids=["beats all", "beats none", "no history"])
def test_every_rule_finds_an_opponent(rule, score):
    opponents = {rule: {"name": "uniform", "swap_every": 16}}
    league = league_of({"main": {"role": "main", "opponents": opponents}})
    if score is None:
        league.state.roster.update("main@0", matchable=False)
    else:
        meet(league, "main", "main@0", score)
    with np.errstate(all="raise"):
        job = league.next_job(16)
    allowed = {"main", "uniform"} | ({"main@0"} if score is not None else set())
    assert job.episodes == 16 and {match.opponent for match in job.matches} <= allowed


def test_a_mixture_shares_games_by_weight_and_skips_rules_without_candidates():
    opponents = {"self": 3, "history": 1, "bots": 9, "off": {"rule": "near", "weight": 0}}
    league, met = league_of({"main": {"role": "main", "opponents": opponents}}), Counter()
    for _ in range(50):
        for match in play(league, episodes=14)[0].matches:
            assert match.episodes % 2 == 0  # Each opponent is met from both sides alike.
            met["@" in match.opponent] += match.episodes
    assert met[True] / met.total() == approx(0.25, abs=0.06)


def test_a_mistyped_rule_gets_a_suggestion():
    with pytest.raises(UsageError, match="Did you mean 'pfsp'"):
        League({"players": {"main": {"opponents": {"psfp": 1}}}})
