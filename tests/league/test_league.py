import math
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from pytest import approx

from leaguectl import Outcomes
from leaguectl.config.layers import PRESETS
from leaguectl.core.errors import UsageError
from leaguectl.core.limits import MAX_PLAYERS
from leaguectl.league.league import League
from leaguectl.league.roster import Player, Roster
from leaguectl.rating.online import Rating
from tests.league.scripted import league_of, meet, play, returns

AGAINST_UNIFORM = {"player": {"name": "uniform"}}


def steps_at_snapshots(league, name):
    return [player.steps for player in league.state.roster if player.parent == name]


def test_a_league_alone_needs_no_torch_and_no_files(tmp_path):
    script = """
import sys, leaguectl
league = leaguectl.League({"preset": "alphastar"})
for _ in range(9):
    job = league.next_job(64)
    league.finish_job(job, leaguectl.Outcomes([[1, 0]] * job.episodes))
assert league.payoff("main_exploiter", "main")["score"] == 1
assert league.ratings()["main_exploiter"].mu > 0 and "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("preset", "active"),
    [("league", 3), ("alphastar", 3), ("selfplay", 1), ("window", 1)],
)
def test_every_active_player_starts_with_a_snapshot(preset, active):
    roster = league_of(preset=preset).state.roster
    names = ["main", "main_exploiter", "league_exploiter"][:active]
    assert [p.name for p in roster if p.kind == "active"] == names
    assert [(p.name, p.parent) for p in roster if p.parent] == [(f"{n}@0", n) for n in names]


@pytest.mark.parametrize("preset", PRESETS)
def test_jobs_follow_from_the_seed(preset):
    def jobs(seed):
        league = league_of(preset=preset, seed=seed)
        return [play(league, result=-1)[0] for _ in range(20)]

    assert jobs(1) == jobs(1) != jobs(2)


def test_the_default_main_plays_itself_until_someone_beats_it():
    def opponents():
        jobs = [play(league, episodes=100)[0] for _ in range(3)]
        return {match.opponent for job in jobs if job.player == "main" for match in job.matches}

    league = league_of({"main_exploiter": {"share": 0}, "main": {"snapshot_every": 10**6}})
    meet(league, "main", "main@0", 0.9)
    assert opponents() == {"main"}
    meet(league, "main", "main_exploiter@0", 0.1)
    assert opponents() == {"main", "main_exploiter@0"}


def test_alphastars_main_gives_half_its_games_to_pfsp():
    league = league_of(preset="alphastar")
    jobs = [job for _ in range(90) if (job := league.next_job(200)).player == "main"]
    own = sum(m.episodes for job in jobs for m in job.matches if m.opponent == "main")
    assert len(jobs) == 30 and own / 6000 == approx(0.5, abs=0.04)


def test_self_play_changes_no_rating_and_no_payoff():
    league = league_of(preset="selfplay")
    before = league.ratings()
    assert [match.opponent for match in play(league, result=1)[0].matches] == ["main"]
    assert league.ratings() == before and not len(league.state.payoff.cells)


def test_the_window_preset_saves_swaps_and_forgets_on_time():
    window = {"weight": 0.5, "size": 3, "swap_every": 800}
    main = {"snapshot_every": 600, "opponents": {"self": 0.3, "window": window, "bots": 0.2}}
    league = league_of({"main": main}, preset="window", references={"bot": "bot.py:act"})
    met, kept = Counter(), []
    for _ in range(20):
        recent = [p.name for p in league.state.roster if p.parent == "main"][-3:]
        matches = [match for _ in range(4) for match in play(league, episodes=200)[0].matches]
        (past,) = {match.opponent for match in matches} - {"main", "bot"}
        kept.append(recent.index(past))
        for match in matches:
            met[match.opponent] += match.episodes
    assert steps_at_snapshots(league, "main") == list(range(0, 16_000, 600))
    assert set(kept) == {0, 1, 2}
    assert (met["main"] / 16_000, met["bot"] / 16_000) == approx((0.3, 0.2), abs=0.02)


@pytest.mark.parametrize(("side", "sides"), [(None, [0, 1, 0, 1]), (1, [1, 1, 1, 1])])
def test_sides_alternate_unless_fixed(side, sides):
    assert league_of({"main": {"side": side}}, preset="window").next_job(4).sides.tolist() == sides


def test_shares_divide_the_steps_whatever_the_batches():
    players = {
        "a": {"role": "main", "share": 2, "learner": {"batch": 400}},
        "b": {"role": "main", "share": 1, "learner": {"batch": 100}},
        "c": {"role": "league_exploiter", "share": 0.5, "learner": {"batch": 400}},
        "idle": {"role": "main_exploiter", "share": 0},
    }
    league = league_of(players)
    league.state.counters.steps_per_episode = dict.fromkeys(players, 1.0)
    for _ in range(80):
        for job in league.next_iteration():
            league.finish_job(job, Outcomes(np.zeros((job.episodes, 2))))
    assert [league.state.roster[name].steps for name in players] == [16_000, 8_000, 4_000, 0]
    assert league.state.counters.iterations == 80


@pytest.mark.parametrize("role", ["main", "main_exploiter", "league_exploiter"])
@pytest.mark.parametrize(("score", "steps"), [(0.71, 48), (0.69, 96)])
def test_a_phase_ends_early_only_for_beating_every_target(role, score, steps):
    keen = {"role": role, "snapshot": "phase", "snapshot_every": 48, "opponents": {"self": 1}}
    league = league_of({"main": {"role": "main", "share": 1e-9}, "keen": keen})
    *others, last = ["main"] if role == "main_exploiter" else ["main@0", "keen@0"]
    for name in others:
        meet(league, "keen", name, 1.0)
    meet(league, "keen", last, score)
    while not play(league)[1].snapshot:
        pass
    assert steps_at_snapshots(league, "keen") == [0, steps]


def test_a_reset_follows_the_results_and_renews_only_that_player():
    common = {"snapshot": "steps", "opponents": AGAINST_UNIFORM}
    league = league_of(
        {
            "main": {"role": "main", "snapshot_every": 1000} | common,
            "x": {"role": "main_exploiter", "snapshot_every": 16} | common,
        }
    )
    fresh = league.ratings()["x"]
    assert not play(league, result=1)[1].snapshot
    main = league.ratings()["main"]
    _, changes = play(league, result=1)
    assert (changes.snapshot, changes.reset) == ("x@1", True)
    assert league.ratings()["x@1"].mu > fresh.mu + 5
    assert league.ratings()["x"] == fresh and league.payoff("x", "uniform")["games"] == 0
    assert league.ratings()["main"] == main and league.payoff("main", "uniform")["wins"] == 16


def test_roles_reset_at_their_own_rates():
    roles = ("main", "main_exploiter", "league_exploiter")
    often = {"snapshot": "steps", "snapshot_every": 2, "opponents": {"self": 1}}
    league, resets = league_of({role: {"role": role} | often for role in roles}), Counter()
    for _ in range(600):
        job, changes = play(league, episodes=2)
        resets[job.player] += changes.reset
    assert [resets[role] for role in roles] == [0, 200, approx(50, abs=18)]


def test_pins_hold_and_can_be_lifted():
    league = league_of(rating={"pins": {"main@0": 10}, "mu": 25})
    meet(league, "main", "main@0", 1.0)
    meet(league, "uniform", "main@0", 1.0)
    ratings = league.ratings()
    assert (ratings["uniform"], ratings["main@0"]) == (Rating(0, 0), Rating(10, 0))
    assert ratings["main"].mu > 25 and next(iter(ratings)) == "main"
    assert League({}, league.state).ratings()["main@0"].sigma > 0


@pytest.mark.parametrize(
    "change", [{"beta": 1}, {"tau": 0}, {"draw_probability": 0}, {"sigma": 1}, {"mu": 0}]
)
def test_each_rating_setting_matters_even_at_zero(change):
    def rating(settings):
        league = league_of(rating={"mu": 25} | settings)
        meet(league, "main", "uniform", 0.7)
        return league.ratings()["main"]

    assert rating(change) != rating({})


@pytest.mark.parametrize("results", [(100, 0, 0), (18, 1, 1), (0, 0, 20), (2, 0, 0)])
@pytest.mark.parametrize("start", [(0, 0), (-323, -48)])
def test_lopsided_results_leave_finite_ratings(results, start):
    league = league_of()
    league.state.roster.update("main", mu=start[0], sigma=3)
    league.state.roster.update("main@0", mu=start[1], sigma=2)
    league.finish_job(
        league.test_job("main", ["main@0"], sum(results)), Outcomes(returns(*results))
    )
    ratings = league.ratings()
    assert all(math.isfinite(rating.exposure) for rating in ratings.values())
    assert 0 < ratings["main"].sigma < 3.1 and ratings["main"].mu >= start[0]


def test_nothing_is_inferred_from_a_name():
    def history(names):
        roles = ["main", "main", "main_exploiter"]
        league = league_of(
            {n: {"role": r, "snapshot_every": 32} for n, r in zip(names, roles, strict=True)}
        )
        for _ in range(40):
            play(league, result=1)
        return [(p.kind, p.role, p.rating, p.steps) for p in league.state.roster]

    assert history(["a", "b", "c"]) == history(["main_exploiter", "a-historical-0", "main"])


def test_stated_outcomes_override_returns_and_pairs_count_once():
    league = league_of()
    outcomes = Outcomes([[-1, -3], [5, 2], [-2, -2], [9, 0]], [np.nan, np.nan, np.nan, -1])
    league.finish_job(league.test_job("main", ["uniform"], 4), outcomes)
    assert league.payoff("main", "uniform") == {
        **{"games": 4, "wins": 2, "draws": 1, "losses": 1},
        **{"score": 0.625, "mean_return": 2.75, "margin": 3.5},
    }
    league = league_of(game={"paired": True})
    league.finish_job(league.test_job("main", ["uniform"], 1), Outcomes([[5, 0], [0, 3]]))
    assert [league.payoff("main", "uniform")[key] for key in ("games", "wins")] == [1, 1]


def test_only_an_active_players_results_decay():
    league = league_of(preset="selfplay", payoff={"decay": 0.5})
    meet(league, "main", "uniform", 1.0)
    meet(league, "main@0", "uniform", 1.0)
    play(league), play(league)
    assert league.payoff("main", "uniform", recent=True)["games"] == approx(25)
    assert league.payoff("main", "uniform")["games"] == 100
    assert league.payoff("main@0", "uniform", recent=True)["games"] == 100


def test_bad_outcomes_are_refused_and_the_job_stays_open():
    league = league_of()
    job, good = league.next_job(2), np.zeros((2, 2))
    for bad in (Outcomes(np.zeros(2)), Outcomes(good + np.nan), Outcomes(good, np.zeros(3))):
        with pytest.raises(UsageError, match="needs"):
            league.finish_job(job, bad)
    league.finish_job(job, Outcomes(good))
    with pytest.raises(UsageError, match="once"):
        league.finish_job(job, Outcomes(good))
    with pytest.raises(UsageError, match="at least one"):
        league.next_job(0)
    assert league.state.counters.games == 2


@pytest.mark.parametrize("preset", PRESETS)
def test_a_job_runs_no_more_python_among_a_thousand_snapshots(preset):
    def calls_per_job(snapshots):
        league, calls = league_of(preset=preset), Counter()
        for _ in range(snapshots):
            league.state.counters.iterations += 1
            meet(league, "main", league.members.snapshot("main").name, 0.5, games=2)
        sys.setprofile(lambda frame, event, _: calls.update([event]))
        try:
            for _ in range(30):
                play(league)
        finally:
            sys.setprofile(None)
        assert len(league.state.payoff.cells) < snapshots + 100  # Only pairs that have met.
        return calls.total()

    assert calls_per_job(1000) < 1.3 * calls_per_job(10)


def test_the_roster_has_a_limit():
    roster = Roster(Player(i, str(i), "historical", 0, 1) for i in range(MAX_PLAYERS))
    with pytest.raises(UsageError, match="limit"):
        roster.add("another", "historical", mu=0, sigma=1)
