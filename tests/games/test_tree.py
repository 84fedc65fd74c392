import subprocess
import sys
import zlib

import numpy as np
import pyspiel
import pytest

from leaguectl.games.adapters.openspiel import OpenSpielGame
from leaguectl.games.tree import played_from, tree_of
from tests.games.playing import Uniform, built_in, ticks


def random_strategy(observation, mask, seed):
    """Probabilities that depend on the observation alone, some of them zero."""
    rng = np.random.default_rng([seed, zlib.crc32(np.float32(observation).tobytes())])
    weights = rng.random(len(mask)) * mask
    weights[weights < 0.3 * weights.max()] = 0
    return weights / weights.sum()


def random_policy(seed):
    return lambda turn: np.array(
        [random_strategy(*row, seed) for row in zip(turn.observations, turn.masks, strict=True)]
    )


def openspiel_nash_conv(name, seed):
    """OpenSpiel's own figure for `random_policy(seed)`."""
    game, table = pyspiel.load_game(name), {}
    has_state = game.get_type().provides_information_state_tensor
    in_turns = pyspiel.load_game_as_turn_based(name)

    def walk(state, twin):
        if state.is_simultaneous_node():
            for a in note(state, twin, 0):
                for b in note(state, twin.child(a), 1):
                    child = state.clone()
                    child.apply_actions([a, b])
                    walk(child, twin.child(a).child(b))
            return
        seat = state.current_player()
        for a in note(state, twin, seat) if seat >= 0 else state.legal_actions():
            walk(state.child(a), twin.child(a))

    def note(state, twin, seat):
        if (key := twin.information_state_string()) not in table:
            seen = (state.information_state_tensor if has_state else state.observation_tensor)(seat)
            strategy = random_strategy(seen, state.legal_actions_mask(seat), seed)
            table[key] = [(a, strategy[a]) for a in state.legal_actions(seat)]
        return state.legal_actions(seat)

    walk(game.new_initial_state(), in_turns.new_initial_state())
    return pyspiel.nash_conv(in_turns, table)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("zero_sum", 1),
        ("prisoners_dilemma", 5.5),
        ("kuhn_poker", 0.916667),
        ("leduc_poker", 4.747222),
        ("tic_tac_toe", 191 / 192 + 874 / 945),  # The best play against a random one, by seat.
    ],
)
def test_the_uniform_policy(name, expected):
    found = tree_of(built_in(name)).nash_conv(Uniform().probabilities)
    assert found == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    "name", ["zero_sum", "prisoners_dilemma", "rock_paper_scissors", "kuhn_poker", "tic_tac_toe"]
)
def test_an_equilibrium_cannot_be_exploited(name):
    game = built_in(name)
    assert 0 <= tree_of(game).nash_conv(game.fixed_policy().probabilities) < 1e-12


def test_a_general_sum_matrix():
    game = built_in("matrix", matrix=[[1, 2, 3], [4, 0, 6]], column_matrix=[[0, 2, 7], [8, 0, 0]])
    strategies = [[0.5, 0.5]], [[0, 1, 0]]
    # The row player gets 1 and could get 2; the column player gets 1 and could get 4.
    assert tree_of(game).nash_conv(lambda turn: np.array(strategies[turn.seat])) == 4


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("name", ["kuhn_poker", "leduc_poker"])
def test_built_in_poker_equals_openspiel(name, seed):
    found = tree_of(built_in(name)).nash_conv(random_policy(seed))
    assert found == pytest.approx(openspiel_nash_conv(name, seed), abs=1e-9)


@pytest.mark.parametrize(
    "name",
    [
        "liars_dice(dice_sides=4)",
        pytest.param("goofspiel(num_cards=3,imp_info=True)", id="simultaneous"),
        pytest.param("first_sealed_auction(max_value=4)", id="general-sum"),
        pytest.param("dark_hex(num_rows=2,num_cols=2)", id="information sets span depths"),
        pytest.param("nim(pile_sizes=1;2;3)", id="an observation tensor only"),
    ],
)
def test_openspiel_games_equal_openspiel(name):
    found = tree_of(OpenSpielGame(name, {})).nash_conv(random_policy(0))
    assert found == pytest.approx(openspiel_nash_conv(name, 0), abs=1e-9)


def test_the_responder_sees_more_than_a_blind_policy():
    game = OpenSpielGame("kuhn_poker", {})
    game.tensor = lambda state, seat: np.zeros(11, np.float32).tobytes()
    assert tree_of(game).nash_conv(Uniform().probabilities) == pytest.approx(0.916667, abs=1e-6)


def test_the_policy_is_asked_once_for_each_seat_and_observation():
    asked = []

    def policy(turn):
        asked.append((turn.seat, len(turn.masks), len(np.unique(turn.observations, axis=0))))
        return Uniform().probabilities(turn)

    tree_of(built_in("leduc_poker")).nash_conv(policy)
    assert asked == [(0, 468, 468), (1, 468, 468)]


@pytest.mark.parametrize(
    "name", ["goofspiel", "chess", "markov_soccer", "liars_dice(dice_sides=8)", "negotiation"]
)
def test_large_games_are_given_up_without_a_walk(name):
    game = OpenSpielGame(name, {})
    game.tensor = lambda state, seat: pytest.fail("The game was walked.")
    assert tree_of(game) is None


def test_other_games_have_no_tree():
    three = OpenSpielGame("kuhn_poker(players=3)", {}, (["player_0"], ["player_1", "player_2"]))
    assert tree_of(three) is None
    assert tree_of(built_in("connect_four")) is None


def test_max_nodes_is_exact():
    game = OpenSpielGame("kuhn_poker", {})
    assert tree_of(game, max_nodes=57) is None
    assert len(tree_of(game, max_nodes=58).graph.owners) == 58


def test_small_built_in_games_need_no_heavy_library():
    script = """
import sys
sys.modules.update(dict.fromkeys(["pyspiel", "scipy", "numba", "torch"]))
from leaguectl.config.settings import GameSettings
from leaguectl.games.builtin import BUILT_IN
from leaguectl.games.tree import tree_of
for name in ("zero_sum", "kuhn_poker"):
    game = BUILT_IN[name].make(GameSettings(name=name))
    assert tree_of(game).nash_conv(game.fixed_policy().probabilities) < 1e-12
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    "name",
    [
        "leduc_poker",
        "goofspiel(num_cards=4,imp_info=True)",
        "oshi_zumo(coins=4,size=1,horizon=4)",
        "repeated_game(stage_game=matrix_pd(),num_repetitions=3)",
        "pig(winscore=4,horizon=5)",
    ],
)
def test_a_game_played_from_its_tree_has_the_same_episodes(name):
    game, traces = OpenSpielGame(name, {}), []
    stand_in = played_from(tree_of(game), game)
    assert stand_in is not game
    for each in (game, stand_in):
        each.reset(np.arange(300))
        trace = []
        for running, acting, _, step in ticks(each, 300):
            trace += [acting, step.rewards[running], step.terminated[running]]
            if len(going := running[~step.terminated[running]]):
                trace += [each.observe(seat, going)[0] for seat in (0, 1)]
        traces.append(trace)
    np.testing.assert_equal(*traces)
