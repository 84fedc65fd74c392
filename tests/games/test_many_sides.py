import io
from pathlib import Path

import numpy as np
import pyspiel
import pytest
from hypothesis import given
from hypothesis import strategies as st
from open_spiel.python.algorithms.exploitability import nash_conv
from open_spiel.python.policy import TabularPolicy

import leaguectl
from leaguectl import League, Outcomes
from leaguectl.core.errors import UsageError
from leaguectl.core.records import Job, Match, join_outcomes, split_job
from leaguectl.games.sides import assign_sides
from tests.small import files_of, train

HERE = Path(__file__).with_name("many_sides.py")
BIDS, KNOCKOUT, KUHN = f"{HERE}:Bids", f"{HERE}:Knockout", "openspiel:kuhn_poker(players=3)"


def match(cli, player, opponent, games=24):
    arguments = f"{HERE}:{player}", "--against", f"{HERE}:{opponent}", "--games", games
    return cli("eval", *arguments, "-l", "league", "--json").json["results"][0]


@pytest.mark.parametrize(
    ("names", "sides"),
    [
        ("player_0 player_1 player_2", [0, 1, 2]),
        ("north east south west", [0, 1, 2, 3]),
        ("eve_0 bob_0 alice_0", [0, 1, 2]),
        ("red_0 blue_0 green_0 red_1 blue_1 green_1", [0, 1, 2, 0, 1, 2]),
        ("team_1_a team_1_b team_2_a team_2_b team_3_a team_3_b", [0, 0, 1, 1, 2, 2]),
        ("adversary_0 adversary_1 agent_0", [0, 0, 1]),
    ],
)
def test_names_show_the_sides_and_a_setting_overrides_them(names, sides):
    assert assign_sides("game", names.split()) == sides
    assert assign_sides("game", names.split(), "each") == list(range(len(sides)))


@given(st.integers(3, 64), st.integers(0, 2**63 - 1), st.integers(1, 5))
def test_whatever_the_seats_advantages_equal_players_score_half(count, seed, shards):
    job = Job(0, "a", (Match("b", 2 * count),), seed)
    worth = np.random.default_rng(seed).integers(3, size=count)
    parts = [
        Outcomes.of_sides(part, np.tile(worth, (part.episodes, 1)))
        for part in split_job(job, shards)
    ]
    outcomes = join_outcomes(parts)
    wins, draws, losses = outcomes.counts()
    assert wins == pytest.approx(losses)
    assert wins + draws + losses == pytest.approx(job.episodes)
    assert outcomes.returns[:, 0].sum() == pytest.approx(outcomes.returns[:, 1].sum())
    assert sorted(outcomes.placings.lone[job.sides == 0]) == list(range(count))
    assert job.holds(count).sum(axis=1).tolist() == [1, count - 1] * count


def test_the_league_takes_each_sides_returns_and_counts_an_episode_once():
    league = League({"preset": "selfplay"})
    job = league.test_job("main", ["uniform"], 40)
    returns = np.where(job.holds(4), 1.0, 0.0)
    returns[job.sides == 1] = 0  # Alone it wins, and as the field it draws.
    league.finish_job(job, Outcomes.of_sides(job, returns))
    found = league.payoff("main", "uniform")
    assert [found[key] for key in ("games", "wins", "draws", "margin")] == [40, 20, 20, 0.5]
    with pytest.raises(UsageError, match=r"shape \(40, sides\)"):
        Outcomes.of_sides(job, returns[:3])


def test_eval_compares_places_and_shows_them_by_seat(cli):
    assert train(cli, game=BIDS, iterations=1).status == 0
    found = match(cli, "by_seat", "middle")
    assert [seat["mean_place"] for seat in found["by_seat"]] == [4, 2.5, 1, 1]
    assert [seat["first"] for seat in found["by_seat"]] == [0, 0.25, 1, 1]
    alone = found["alone"]
    assert (alone["games"], alone["first"], alone["fair_first"]) == (12, 2.25 / 4, 0.25)
    assert (alone["mean_place"], alone["fair_place"]) == (8.5 / 4, 2.5)
    assert (found["wins"], found["draws"], found["losses"], found["margin"]) == (12, 6, 6, 0.25)
    shown = cli("eval", "--against", "uniform", "-l", "league").out
    assert "One main among 3 of uniform" in shown
    assert "mean_place_seat_3" in cli("eval", "--csv", "-l", "league").out


def test_where_seat_0_always_wins_equal_players_rate_equal(cli):
    assert train(cli, "--set=game.args.rigged=true", game=BIDS, iterations=6).status == 0
    found = cli("eval", "--against", "uniform", "-l", "league", "--json").json["results"][0]
    assert found["score"] == pytest.approx(0.5)
    assert [seat["first"] for seat in found["by_seat"]] == [1, 0, 0, 0]
    for player in cli("ratings", "-l", "league", "--json").json["players"]:
        assert player["group"] is None or abs(player["mu"]) <= 0.5 * player["sigma"]
    seats = cli("check", BIDS, "--set=game.args.rigged=true", "--json").json["seats"]
    assert [(seat["first"], seat["mean_place"]) for seat in seats] == [(1, 1), *[(0, 3)] * 3]


def test_the_payoff_shows_each_player_among_the_other(cli):
    bots = [f"--set=references.{name}={HERE}:{name}" for name in ("by_seat", "middle")]
    assert train(cli, *bots, "--set=game.args.sides=[0,1,2,2]", game=BIDS).status == 0
    assert cli("tournament", "--games", 2000, "-l", "league").status == 0
    table = cli("payoff", "-l", "league", "--json").json
    score, alone = (np.array(table[key], float) for key in ("score", "alone"))
    frozen = np.ix_(
        *[[name[:4] != "main" and "exploiter" not in name for name in table["players"]]] * 2
    )
    assert np.isfinite(alone[frozen]).any()
    np.testing.assert_allclose((alone + 1 - alone.T)[frozen] / 2, score[frozen])
    assert "alone among" in cli("payoff", "-l", "league").out
    assert cli("report", "-o", "page.html", "-l", "league").status == 0


@pytest.mark.parametrize("workers", [0, 1])
def test_stated_places_overrule_the_returns(cli, workers):
    flags = "--set=game.args.lowest_wins=true", f"--set=game.fixed={HERE}:low", "--workers", workers
    assert train(cli, *flags, game=BIDS, iterations=1).status == 0
    table = cli("payoff", "--players=main", "--players=fixed", "-l", "league", "--json").json
    assert table["score"][1][0] > 0.7
    found = match(cli, "low", "high")
    assert (found["score"], found["margin"], found["verdict"]) == (1, -2, "better")


@pytest.mark.parametrize(
    ("says", "places"), [("place", [1, 2, 3]), ("outcome", [1, 2.5, 2.5]), ("winner", [2, 2, 2])]
)
def test_seats_that_leave_early_state_their_places(cli, says, places):
    run = train(cli, f"--set=game.args.says={says}", game=KNOCKOUT, iterations=1)
    assert "each plays for itself" in run.err
    assert ("for some seats only" in run.err) == (says == "winner")
    assert [seat["mean_place"] for seat in match(cli, "low", "low")["by_seat"]] == places


def test_partners_under_plain_names_are_noticed(cli):
    remarks = cli("check", "openspiel:euchre", "--json").json["remarks"]
    assert '[["player_0", "player_2"], ["player_1", "player_3"]]' in remarks[-1]["message"]
    for game in ("openspiel:hearts", KUHN, BIDS):
        kinds = [remark["kind"] for remark in cli("check", game, "--json").json["remarks"]]
        assert "hidden_teams" not in kinds


def test_sixty_four_seats_learn(cli):
    more = "--set=game.args.sides=64", "--set=learner.batch=2048", "--preset=selfplay"
    assert train(cli, *more, game=BIDS, iterations=12).status == 0
    found = cli("eval", "--against", "uniform", "-l", "league", "--json").json["results"][0]
    assert found["verdict"] == "better"
    assert found["alone"]["place_interval"][1] < 32.5


@pytest.mark.parametrize(
    "game", ["kuhn_poker(players=3)", "goofspiel(players=3,num_cards=3,imp_info=True)"]
)
def test_exact_nash_conv_is_openspiels(cli, game):
    assert train(cli, game=f"openspiel:{game}", iterations=4).status == 0
    spiel, player = pyspiel.load_game(game), leaguectl.load_player("league")
    if is_simultaneous := "goofspiel" in game:
        spiel = pyspiel.convert_to_turn_based(spiel)
    policy = TabularPolicy(spiel)
    for row, state in enumerate(() if is_simultaneous else policy.states):
        seen, seat = state.information_state_tensor(), state.current_player()
        policy.action_probability_array[row] = player.probabilities(
            [seen], [state.legal_actions_mask()], seat=seat
        )
    who = "uniform" if is_simultaneous else "main"
    found = cli("exploit", who, "-l", "league", "--json").json
    assert found["method"] == "exact"
    assert found["nash_conv"] == pytest.approx(nash_conv(spiel, policy), abs=1e-5)


def test_a_trained_attacker_deviates_in_one_seat_at_a_time(cli):
    assert train(cli, game=KUHN, iterations=1).status == 0
    exact = cli("exploit", "uniform", "-l", "league", "--json").json["nash_conv"]
    how = "--method=trained", "--steps=30000", "--games=30000"
    found = cli("exploit", "uniform", *how, "-l", "league", "--json").json
    assert 0.75 * exact < found["interval"][1]
    assert found["interval"][0] < exact
    gains = [side["attacker"] - side["player"] for side in found["sides"]]
    assert len(gains) == 3
    assert sum(gains) == pytest.approx(found["nash_conv"])


def test_a_run_that_is_killed_and_resumed_with_workers_equals_an_unbroken_one(cli):
    config = {"learner": {"batch": 64}, "eval": {"games": 8}, "machine": {"commit_every": 0}}

    def die(event):
        if event.kind == "commit" and event.iterations == 2:
            raise KeyboardInterrupt

    leaguectl.train(KNOCKOUT, league="whole", config=config, iterations=5)
    with pytest.raises(KeyboardInterrupt):
        leaguectl.train(KNOCKOUT, league="broken", config=config, iterations=5, callback=die)
    leaguectl.train(league="broken", config={"game": {"sides": "each"}}, workers=1)
    assert files_of(Path("whole/weights")) == files_of(Path("broken/weights"))
    assert len({cli("payoff", "-l", name, "--json").out for name in ("whole", "broken")}) == 1


def test_a_person_takes_each_seat_in_turn(cli, monkeypatch):
    assert train(cli, f"--set=game.fixed={HERE}:middle", game=BIDS, iterations=1).status == 0
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"2\n1\n0\n")))
    run = cli("play", "fixed", "--games", 3, "--record", "mine.rec", "-l", "league")
    for ending in ("You take place 1 of 4", "You share place 1 of 4", "You take place 4 of 4"):
        assert ending in run.out
    assert "won 1, drew 1 and lost 1" in run.out
    assert run.out.count("fixed as s0 plays") == 2


def test_a_player_is_recorded_and_exported(cli):
    assert train(cli, game=KUHN).status == 0
    for command in (
        ("record", "main", "--games", 50, "-o", "main.rec"),
        ("export", "main", "-o", "main.onnx"),
        ("export", "main", "-o", "main.safetensors"),
        ("add", "copy", "main.safetensors"),
    ):
        assert (run := cli(*command, "-l", "league")).status == 0, run.err
