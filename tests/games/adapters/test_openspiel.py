import sys

import numpy as np
import pytest

from leaguectl.core.errors import UsageError, UserCodeError
from leaguectl.games.adapters.openspiel import OpenSpielGame
from tests.games.playing import look, replay, returns, ticks
from tests.games.random_episodes import load, play


@pytest.mark.parametrize(
    ("name", "tensor"),
    [
        ("kuhn_poker", "information_state_tensor"),
        ("liars_dice", "information_state_tensor"),
        ("goofspiel(num_cards=5)", "information_state_tensor"),
        ("markov_soccer(horizon=40)", "observation_tensor"),
        ("coop_box_pushing(horizon=8)", "observation_tensor"),
        ("misere(game=tic_tac_toe())", "observation_tensor"),
        ("dots_and_boxes", "observation_tensor"),
    ],
)
def test_episodes_equal_openspiels_own(name, tensor):
    game = OpenSpielGame(name, {})
    game.reset(np.arange(12))
    states, totals = [state.clone() for state in game.states], np.zeros((12, 2))
    for running, acting, actions, step in ticks(game, 12):
        for episode in running:
            state, mover = states[episode], states[episode].current_player()
            if state.is_simultaneous_node():
                assert acting[episode].all()
                state.apply_actions_with_legality_checks(actions[:, episode].tolist())
            else:
                assert np.flatnonzero(acting[episode]).tolist() == [mover]
                state.apply_action_with_legality_check(actions[mover, episode])
            while state.is_chance_node():
                state.apply_action(game.states[episode].history()[len(state.history())])

            totals[episode] += step.rewards[episode]
            assert totals[episode] == pytest.approx(state.returns(), abs=1e-5)
            assert step.terminated[episode] == state.is_terminal()
            for seat in () if state.is_terminal() else (0, 1):
                observation, mask = look(game, seat, episode)
                assert observation.ravel().tolist() == getattr(state, tensor)(seat)
                assert np.flatnonzero(mask).tolist() == state.legal_actions(seat)


def test_chance_has_its_stated_odds():
    game, episodes = OpenSpielGame("kuhn_poker", {}), np.arange(3000)
    game.reset(episodes)
    cards = [game.observe(seat, episodes)[0][:, 2:5] for seat in (0, 1)]
    np.testing.assert_allclose(cards[0].T @ cards[1] / 3000, (1 - np.eye(3)) / 6, atol=0.025)


@pytest.mark.parametrize("name", ["liars_dice(numdice=5)", "negotiation"])
def test_chance_follows_each_episodes_own_seed(name):
    game = OpenSpielGame(name, {})
    game.reset(np.arange(10))
    seen = game.observe(0, np.arange(10))[0]
    assert len(np.unique(seen, axis=0)) == 10
    game.reset(np.array([7, 2]))
    assert (game.observe(0, np.arange(2))[0] == seen[[7, 2]]).all()


def test_arguments_override_the_string():
    game = OpenSpielGame("liars_dice(dice_sides=3,numdice=2)", {"dice_sides": 4})
    assert game.seats[0].action_space.n == 4 * 4 + 1


def test_sides_group_more_than_two_players():
    game = OpenSpielGame("kuhn_poker(players=3)", {}, (["player_1"], ["player_0", "player_2"]))
    assert [seat.side for seat in game.seats] == [1, 0, 1]
    assert ((returns(game, 50) > 0).sum(axis=1) == 1).all()


def test_a_seat_is_shown_only_its_own_card():
    game = OpenSpielGame("kuhn_poker", {})
    replay(game, [1])
    assert game.render(0, 1) == f"{look(game, 1)[0][2:5].argmax()}b"
    assert game.action_name(0, 1, 0) == "Pass"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("kuhn_pokr", {}), "Did you mean 'kuhn_poker'"),
        (("liars_dice(dice_side=4)", {}), "Did you mean 'dice_sides'"),
        (("liars_dice", {"dice_sides": "four"}), "must be of type int"),
        (("liars_dice(dice_sides=4", {}), "did not load"),
        (("kuhn_poker(players=40)", {}), "did not load.*players=2"),
        (("tic_tac_toe(size=4)", {}), "takes no parameters"),
        (("catch", {}), "fewer than two players"),
        (("kuhn_poker(players=3)", {}, (["player_0"], ["player_1"])), "'player_2' 0 times"),
        (("kuhn_poker", {}, (["player_0"], ["playr_1"])), "Did you mean 'player_1'"),
        (("coordinated_mp", {}), "neither an information-state tensor nor"),
    ],
)
def test_refusals_say_why_and_print_nothing(arguments, message, capfd):
    with pytest.raises(UsageError, match=message):
        OpenSpielGame(*arguments)
    assert capfd.readouterr().err == ""


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspiel", None)
    with pytest.raises(UsageError, match=r"\[openspiel\]"):
        OpenSpielGame("kuhn_poker", {})


def test_an_exception_names_the_game_and_the_episode():
    game = OpenSpielGame("tic_tac_toe", {})
    game.reset(np.arange(3))
    game.step([np.array([0, 4, 0])] * 2)
    with pytest.raises(UserCodeError, match="openspiel:tic_tac_toe raised SpielError") as caught:
        game.step([np.array([1, 4, 1])] * 2)
    assert caught.value.row == 1


def test_a_wrapped_game_that_keeps_its_own_dice_follows_the_seed():
    game = load("openspiel:zerosum(game=negotiation())")
    first, again, other = (play(game, [seed]).logs for seed in (1, 1, 2))
    game.reset(np.array([1, 2]))
    seen = game.observe(0, np.arange(2))[0]
    assert first == again != other and (seen[0] != seen[1]).any()
