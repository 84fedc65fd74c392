"""Games as people write them are played as they were meant, or the user is told."""

import re

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete

import leaguectl
from leaguectl.commands.check import check_game
from leaguectl.config.settings import GameSettings
from leaguectl.core.actions import Packed
from leaguectl.core.errors import UserCodeError
from leaguectl.core.game import Seat
from leaguectl.core.policy import Turn
from leaguectl.core.seats import seats_from_json, seats_to_json
from leaguectl.games.protocol import checked_actions, checked_stack
from tests.games.adapters.habits import HERE, Orders, flat
from tests.games.playing import replay
from tests.games.random_episodes import load, play
from tests.small import train


def check(name, episodes=6, **args):
    return check_game(GameSettings(name=f"{HERE}:{name}", args=args), episodes, seconds=60)


def kinds(findings):
    return [finding.kind for finding in findings]


def returns(report):
    return [seat.mean_return for seat in report.seats]


@pytest.mark.parametrize(
    "habit", ["sound", "clears early", "never accumulates", "running total", "old selector"]
)
def test_rewards_are_taken_from_wherever_the_game_pays_them(habit):
    report = check("Relay", habit=habit)
    assert (returns(report), report.faults, report.remarks) == ([4, -8], (), ())


def test_two_accounts_of_a_reward_that_disagree_are_a_fault():
    (fault,) = check("Relay", habit="accumulates thrice").faults
    assert fault.kind == "reward_conflict" and "gave b -2.0 since its last turn" in fault.message


def test_rewards_that_are_never_cleared_are_a_fault():
    assert kinds(check("Bonus", habit="stale").faults) == ["reward_conflict"]


def test_a_bonus_through_last_counts_though_it_equals_the_total_so_far():
    report = check("Bonus")
    assert (returns(report), report.faults) == ([2, 0], ())


def test_the_last_hand_of_a_parallel_wrapper_does_not_decide_the_whole():
    report = check("best_of_three")
    assert (returns(report), report.wins) == ([1, -1], 6)


def test_a_parallel_game_may_take_turns_by_masks_of_any_form():
    game = load(f"{HERE}:TupleTurns")
    game.reset(np.arange(1))
    assert game.acting().tolist() == [[True, False]] and not check("TupleTurns").faults


def test_stated_winners_that_earn_less_are_remarked_on():
    assert kinds(check("Duel", outcomes=["loss", "win"]).remarks) == ["winners_earn_less"]
    assert not check("Duel", outcomes=["win", "loss"]).remarks


@pytest.mark.parametrize("prizes", ["[0, 0]", "[3, 3]"])
def test_a_game_too_slow_for_the_quick_check_is_still_seen_to_be_all_draws(
    cli, monkeypatch, prizes
):
    monkeypatch.setattr("leaguectl.session.setup.quick_check", lambda *_: None)
    run = train(cli, f"--set=game.args.prizes={prizes}", game=f"{HERE}:Duel", iterations=2)
    assert run.err.count("so far was a draw") == 1


@pytest.mark.parametrize(
    ("name", "args", "hands"),
    [("three_hands", {}, 3), ("three_hands", {"habit": "clears early"}, 3), ("two_hands", {}, 2)],
)
def test_every_hand_of_a_wrapper_is_played(name, args, hands):
    report = check(name, **args)
    assert (report.mean_length, returns(report)) == (4 * hands, [4 * hands, -8 * hands])


def test_a_game_that_takes_a_finished_agents_step_for_a_move_still_ends():
    game = load(f"{HERE}:Relay", args={"habit": "plays on when finished"})
    game.reset(np.arange(1))
    ended = [game.step([np.zeros(1, int)] * 2).terminated[0] for _ in range(4)]
    assert ended == [False, False, False, True]


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_parallel_game_in_turns_is_played_in_turns(wrapped):
    ours = play(load(f"{HERE}:parallel_in_turns", args={"wrapped": wrapped}), [1, 2, 3])
    assert ours.logs == play(load("pettingzoo:tictactoe"), [1, 2, 3]).logs


@pytest.mark.parametrize(
    ("outcomes", "prizes", "result", "is_remarked"),
    [
        (["checkmate", "checkmate"], [1, -1], "wins", True),
        ([1, 1], [1, -1], "wins", True),
        ([0, 0], [1, -1], "wins", True),
        ([0, 0], [1, 0], "wins", True),
        ([1, 1], [0, 1], "losses", True),
        (["win", "win"], [-1, 1], "losses", True),
        ([{"winner": 0}, {"winner": 0}], [1, -1], "wins", True),
        (["loss", "win"], [1, -1], "losses", False),
        (["draw", "draw"], [1, -1], "draws", False),
        ([-1, 1], [5, 2], "losses", False),
        ([0, 0], [5, 2], "draws", False),
    ],
)
def test_an_outcome_counts_only_in_our_meaning(outcomes, prizes, result, is_remarked):
    report = check("Duel", outcomes=outcomes, prizes=prizes)
    assert getattr(report, result) == 6 and not report.faults
    assert ("own_outcome" in kinds(report.remarks)) == is_remarked


@pytest.mark.parametrize(
    ("name", "habit", "kind", "advice"),
    [
        ("Duel", "fraction", "changed_by_cast", "holds 0.5.*int8"),
        ("Duel", "wraps", "changed_by_cast", "holds 300"),
        ("Duel", "discrete overflow", "outside_space", "is 1, outside Discrete"),
        ("Duel", "misnamed mask", "unused_mask", "legal_moves"),
        ("Duel", "nested mask", "unused_mask", r"\['extra'\]\['valid'\]"),
        ("Duel", "additive mask", "mask_values", "other than 0 and 1"),
        ("Duel", "class state", "shared_state", "on the class"),
        ("Duel", "global seed", "shared_state", "global `random`"),
        ("Duel", "old reset", "malformed", r"return \(observations, infos\)"),
        ("Duel", "old step", "malformed", "terminations, truncations, infos"),
        ("Relay", "only the mover ends", "malformed", "a is finished while b is not"),
    ],
)
def test_a_harmful_habit_is_a_fault_with_advice_and_no_traceback(name, habit, kind, advice):

    (fault,) = check(name, habit=habit).faults
    assert (fault.kind, fault.trace) == (kind, "") and re.search(advice, fault.message)


@pytest.mark.parametrize(
    ("prizes", "kind"), [([0, 0], "no_rewards"), ([3, 3], "cooperative"), ([1, -1], None)]
)
def test_a_game_that_nobody_can_win_is_remarked_on(prizes, kind):
    report = check("Duel", prizes=prizes)
    assert (kinds(report.remarks), report.faults) == ([kind] if kind else [], ())


def test_a_game_of_draws_and_a_cooperative_one_of_openspiel_are_remarked_on():
    draws = check("Duel", outcomes=["draw", "draw"])
    assert kinds(draws.remarks) == ["all_draws"]
    assert "cooperative" in kinds(check_game(GameSettings(name="openspiel:tiny_hanabi")).remarks)


@pytest.mark.parametrize("habit", ["waiting raises", "waiting is empty"])
def test_a_game_that_cannot_observe_a_waiting_seat_trains(cli, habit):
    flags = f"--set=game.args.habit={habit}", "--set=network.critic=opponent"
    run = train(cli, *flags, game=f"{HERE}:Relay", iterations=1)
    assert run.json["iterations"] == 1 and run.err.count("while it waits") == 1


def test_a_new_league_checks_its_game_and_a_continued_one_does_not(cli):
    flags = "--set=game.args.habit=class state"
    assert "Warning: An episode went" in train(cli, flags, game=f"{HERE}:Duel", iterations=1).err
    assert "Warning" not in train(cli, flags, game=f"{HERE}:Duel", iterations=2).err


@pytest.mark.parametrize("kind", ["tuple", "dict", "bits", "idle part"])
def test_structured_actions_are_exactly_those_that_gymnasium_would_sample(kind):
    game, (space, mask) = load(f"{HERE}:Orders", args={"kind": kind}), Orders.KINDS[kind]
    play(game, list(range(100)))
    played = set().union(*(adapter.env.played for adapter in game._adapters))
    space.seed(0)
    assert played == {flat(space, space.sample(mask)) for _ in range(200)}
    assert seats_from_json(seats_to_json(game.seats)) == game.seats


def test_a_box_among_discrete_actions_is_played_in_levels():
    space = Packed(Orders.KINDS["mixed"][0])
    packed = space.pack({"move": 1, "aim": [0.43]}).astype(int)
    assert space.unpack(packed[None]) == {"move": [1], "aim": pytest.approx(np.array([[0.4]]))}
    assert kinds(check("Orders", kind="mixed").remarks) == ["levels"]


def test_bots_and_exported_players_act_in_the_games_own_space(cli):
    flags = "--set=game.args.kind=dict", f"--set=game.fixed={HERE}:orders_bot"
    assert train(cli, *flags, game=f"{HERE}:Orders", iterations=1).status == 0
    (space, mask), player = Orders.KINDS["dict"], leaguectl.load_player("league")
    actions = [player.act([0.0], mask, seat=0) for _ in range(20)]
    assert all(space.contains(a) and a["unit"][0] == 1 and a["fire"][0] == 0 for a in actions)


@pytest.mark.parametrize("habit", ["caches its mask", "has no possible_agents"])
def test_a_game_that_its_own_loop_plays_is_played_alike(habit):
    report = check("Rota", habit=habit)
    assert (returns(report), report.faults) == ([2, 2], ())


def test_a_move_needs_no_observation_by_its_player():
    assert replay(load(f"{HERE}:Rota"), [0, 1]).rewards.tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("habit", "kind"), [("counts looks", "probing"), ("moves in last", "own_loop")]
)
def test_a_game_that_our_questions_change_is_a_fault(habit, kind):
    (fault,) = check("Rota", habit=habit).faults
    assert (fault.kind, len(fault.moves)) == (kind, int(kind == "probing"))


def test_a_number_fits_a_box_of_one_and_a_misfit_is_named():
    space, episodes = Dict(price=Box(0, 9), stock=Discrete(4)), np.arange(2)
    values = [{"price": 3.5, "stock": [2]}, {"price": np.float32([1]), "stock": 3}]
    batch = checked_stack("it", space, values, episodes)
    assert (batch["price"].tolist(), batch["stock"].tolist()) == ([[3.5], [1]], [2, 3])
    with pytest.raises(UserCodeError, match=r"shape \(2,\) at \['price'\], not \(1,\)"):
        checked_stack("it", space, [values[0], {"price": [1, 2], "stock": 3}], episodes)


@pytest.mark.parametrize(
    ("space", "action", "mask", "legal"),
    [
        (Discrete(3, start=-1), 1, [1, 1, 0], "[-1, 0]"),
        (MultiDiscrete([2, 2], start=[5, 0]), [5, 0], [0, 1, 1, 1], "[[6], [0, 1]]"),
    ],
)
def test_an_illegal_move_is_shown_beside_the_legal_values(space, action, mask, legal):
    turn = Turn(0, None, np.array([mask], bool), episodes=np.arange(1))
    with pytest.raises(UserCodeError, match=re.escape(f"Legal: {legal}.")):
        checked_actions("bot", "here", Seat("a", 0, space, space), turn, [action])
