"""The rule that fits a new league's settings to its game."""

from pathlib import Path

import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

from leaguectl.config.layers import resolve
from leaguectl.config.settings import GameSettings
from leaguectl.games.adapters.pettingzoo.game import PettingZooGame
from leaguectl.games.loading import make_game
from leaguectl.games.protocol import episodes_at_once
from leaguectl.networks.model import Model
from leaguectl.networks.model_file import decode_model, encode_model
from leaguectl.rollout.profile import Profile, profile
from leaguectl.store.folder import Folder
from leaguectl.training.defaults import with_defaults
from leaguectl.training.workers import paying_workers
from tests.games.adapters.habits import Duel
from tests.scripted import Script, two_seats
from tests.small import train

BLOTTO = "openspiel:turn_based_simultaneous_game(game=blotto(coins=5,fields=3))"


def defaults(game, **layer):
    settings = resolve([{"game": game if isinstance(game, str) else "toy"}, layer])
    game = make_game(settings.game) if isinstance(game, str) else game
    return with_defaults(settings, game, profile(game, settings.game, 0))


@pytest.mark.parametrize(
    ("moves", "truncate", "gamma", "is_limited"),
    [(25, True, 0.92, True), (25, False, 0.997, False), (900, False, 0.997, False)],
)
def test_only_the_games_own_limit_lowers_discount_and_entropy(moves, truncate, gamma, is_limited):
    learner = defaults(Script([("ab", (0, 0))] * moves, truncate)).learner
    assert (learner.gamma, learner.entropy == (0.05, 0.01)) == (gamma, is_limited)


def test_what_the_user_set_stays():
    game = Script([("ab", (0, 0))] * 25, truncate=True)
    settings = defaults(game, learner={"gamma": 0.997, "batch": 100}, network={"hidden": [3]})
    assert (settings.learner.gamma, settings.learner.entropy) == (0.997, (0.05, 0.01))
    assert settings.network.hidden == [3]
    assert settings.learner_of("main_exploiter").batch == 100


@pytest.mark.parametrize(
    ("name", "is_open"),
    [
        ("connect_four", True),
        ("openspiel:backgammon", True),
        ("leduc_poker", False),
        ("rock_paper_scissors", False),
        ("openspiel:phantom_ttt", False),
        (BLOTTO, False),
    ],
)
def test_hidden_information_brings_the_barrier_and_a_critic_that_sees_all(name, is_open):
    settings = defaults(name)
    expected = (False, "shared") if is_open else (True, "opponent")
    assert (settings.learner.barrier > 0, settings.network.critic) == expected


def test_a_small_game_gets_a_higher_barrier_than_a_large_one():
    small, large = (defaults(name).learner for name in ("leduc_poker", "openspiel:phantom_ttt"))
    assert (small.barrier, large.barrier) == (0.3, 0.1)


@pytest.mark.parametrize(
    ("name", "moves"),
    [("connect_four", 10), ("openspiel:othello", 12), ("openspiel:clobber", 0), ("kuhn_poker", 0)],
)
def test_only_a_board_that_learns_a_policy_starts_at_random(name, moves):
    assert defaults(name).learner.random_start == moves


@pytest.mark.parametrize(
    ("budget", "width"),
    [({"time": 300}, 128), ({"time": 600}, 256), ({}, 256), ({"time": 600, "steps": 10**6}, 128)],
)
def test_a_long_budget_gets_a_board_a_wider_network(budget, width):
    assert defaults("connect_four", budget=budget).network.hidden == [width, width]


def test_a_librarys_game_gets_what_the_built_in_one_gets():
    ours, theirs = defaults("leduc_poker"), defaults("openspiel:leduc_poker")
    assert ours.network == theirs.network
    for key in ("entropy", "magnet", "moves"):
        assert getattr(ours.learner, key) == pytest.approx(getattr(theirs.learner, key), rel=0.1)


def test_continuous_actions_get_less_entropy_than_discrete_ones():
    moves, seats = [("ab", (0, 0))] * 3, two_seats(Box(0, 9, (1,)), Box(-1, 1, (2,)))
    control, choice = (defaults(Script(moves, seats=s)).learner for s in (seats, None))
    assert control.entropy[0] < choice.entropy[0] / 5


def test_the_choices_are_printed_and_stored(cli, tmp_path):
    assert "network.critic=opponent" in train(cli).err
    assert Folder(tmp_path / "league").read().settings["learner"]["barrier"] == 0.3


def test_the_weights_in_force_are_logged_and_do_not_depend_on_the_unroll(cli, tmp_path):
    logged, keys = [], ("entropy_weight", "magnet_weight", "trace")
    for league, flags in ("whole", []), ("cut", ["--set=learner.unroll=2"]):
        train(cli, *flags, game="connect_four", iterations=1, league=league)
        figures = Folder(tmp_path / league).history()[-1].figures
        logged.append([figures[f"learner/main/{key}"] for key in keys])
    assert logged[0] == pytest.approx(logged[1])
    assert logged[0] == pytest.approx([0.3 / 11**0.5, 0.2 / 11**0.5, 0.5], rel=0.05)


def test_exploiters_have_smaller_batches_and_follow_a_later_change(cli, tmp_path):
    def batches(*flags):
        assert cli("train", "kuhn_poker", "--iterations", 1, "-l", "league", *flags).status == 0
        folder = Folder(tmp_path / "league")
        settings = folder.settings(folder.read())
        assert settings.learner.moves == 1.1
        return [settings.learner_of(name).batch for name in ("main", "main_exploiter")]

    assert batches("--preset=league") == [16384, 4096]
    assert batches("--set=learner.batch=256", "--set=learner.moves=") == [256, 256]


@pytest.mark.parametrize(("numbers", "actions"), [(8, 65_536), (4_000_000, 4), (84 * 84 * 3, 4)])
def test_the_batch_the_network_and_a_wave_fit_in_memory(numbers, actions):
    game = Script([("ab", (0, 0))], seats=two_seats(Box(0, 1, (numbers,)), Discrete(actions)))
    settings = with_defaults(resolve([{"game": "toy"}]), game, Profile(5, 0.1, True, None))
    first, last = settings.network.hidden
    assert settings.learner.batch * (4 * numbers + 10 * actions) <= 2**28
    assert numbers * first + last * actions < 20e6
    assert episodes_at_once(game) * (numbers + actions) < 20e6


@pytest.mark.parametrize(
    ("game", "network", "planes"),
    [
        ("openspiel:hex(board_size=9)", {}, 9),
        ("openspiel:twixt", {}, 12),
        ("openspiel:connect_four", {}, 3),
        ("openspiel:connect_four", {"channel_axis": "last"}, 7),
    ],
)
def test_a_boards_planes_lie_where_the_game_or_the_user_says(game, network, planes):
    settings = defaults(game, network={"encoder": "resnet"} | network)
    model = decode_model(encode_model(Model(make_game(settings.game).seats, settings.network)), "")
    encoder = model.networks[0].encoder
    assert (encoder.channels_first, encoder.stem[0].in_channels) == (not network, planes)


class SixPlanes(Duel):
    def __init__(self, axis):
        super().__init__()
        self.metadata = {"channel_axis": axis}

    def observation_space(self, agent):
        return Box(0, 1, (6, 7, 7))

    def _seen(self):
        return dict.fromkeys("ab", np.zeros((6, 7, 7), np.float32))


@pytest.mark.parametrize(("axis", "planes"), [("first", 6), ("last", 7)])
def test_a_pettingzoo_game_may_say_where_its_planes_lie(axis, planes):
    game = PettingZooGame("board", SixPlanes(axis), lambda: SixPlanes(axis))
    model = Model(game.seats, defaults(game, network={"encoder": "resnet"}).network)
    assert model.networks[0].encoder.stem[0].in_channels == planes


@pytest.mark.parametrize(
    ("game", "has_patterns"),
    [
        ("openspiel:clobber", True),
        ("connect_four", True),
        ("openspiel:nim", False),
        ("leduc_poker", False),
    ],
)
def test_boards_with_nothing_hidden_get_patterns(game, has_patterns):
    assert defaults(game).network.patterns == has_patterns


@pytest.mark.parametrize(
    ("budget", "workers"), [({"time": 60}, 4), ({"time": 5}, 0), ({"steps": 10**6}, 0)]
)
def test_workers_start_for_a_slow_game_with_time_ahead(monkeypatch, budget, workers):
    game = "benchmarks/waiting_game.py:WaitingGame"
    monkeypatch.setattr("leaguectl.training.workers.usable_cores", lambda: 4)
    settings = resolve([{"game": str(Path(__file__).parents[2] / game), "budget": budget}])
    assert paying_workers(settings, make_game(settings.game), 0) == workers


def test_a_game_with_huge_observations_is_profiled_in_few_moves(monkeypatch):
    monkeypatch.setattr("leaguectl.rollout.profile._MOST_NUMBERS", 100 * 11)
    found = profile(make_game(settings := GameSettings(name="kuhn_poker")), settings, 0)
    assert 2 < found.visits < 6  # In place of 170.
