import numpy as np
import pettingzoo
import pytest
from gymnasium import spaces
from pettingzoo.utils import wrappers

from leaguectl.core.errors import UserCodeError
from leaguectl.games.adapters.pettingzoo.adapters import make_adapter
from tests.games.random_episodes import load, play
from tests.games.toy_games import HERE

FIRST = np.array([0])


def scripted(script, agents=("a", "b"), seeds=(7,)):
    game = load(f"{HERE}:Scripted", args={"script": script, "agents": agents})
    game.reset(np.array(seeds))
    return game


def step(game):
    return game.step([np.zeros(len(game.acting()), int)] * len(game.seats))


@pytest.mark.parametrize("name", ["connect_four-v3", "tictactoe-v3", "texas_holdem-v4", "chess-v6"])
def test_the_adapter_tells_what_pettingzoos_own_loop_tells(name):
    played = play(load(f"pettingzoo:{name}"), [3, 4], max_moves=42)
    env = pettingzoo.make("aec", f"classic/{name}")
    for seed, log in zip([3, 4], played.logs, strict=True):
        env.reset(seed=seed)
        for (seen, mask, action), (rewards, ended, _) in zip(log[::2], log[1::2], strict=True):
            theirs = env.last()[0]
            assert seen == theirs["observation"].ravel().tolist()
            assert mask == theirs["action_mask"].tolist()
            env.step(action)
            assert rewards == [env.rewards[agent] for agent in env.possible_agents]
            assert ended == all(env.terminations.values())


@pytest.mark.parametrize(
    ("name", "args", "sides"),
    [
        ("classic/rps-v2", {}, [0, 1]),
        ("mpe/simple_push", {}, [0, 1]),
        ("mpe/simple_push", {"continuous_actions": True}, [0, 1]),
        ("mpe/simple_tag", {}, [0, 0, 0, 1]),
    ],
)
def test_simultaneous_games_equal_their_parallel_environments(name, args, sides):
    game = load(f"pettingzoo:{name}", args=args)
    log = iter(play(game, [5]).logs[0])
    env = pettingzoo.make("parallel", name, **args)
    env.reset(seed=5)
    while env.agents:
        actions = {a: np.array(next(log)[2], env.action_space(a).dtype)[()] for a in env.agents}
        seen, rewards, _, cut, _ = env.step(actions)
        assert next(log) == [list(rewards.values()), False, all(cut.values())]
    assert [seat.side for seat in game.seats] == sides
    for seat, agent in enumerate(env.possible_agents):
        np.testing.assert_equal(game.observe(seat, FIRST)[0][0], seen[agent])
    if "mpe" in name:
        np.testing.assert_equal(game.state(FIRST)[0], env.state())
    else:
        assert game.state_space is None


@pytest.mark.parametrize("name", ["texas_holdem-v4", "leduc_holdem-v4", "simple_push"])
def test_a_seed_gives_one_episode_whatever_came_before(name):
    game = load(f"pettingzoo:{name}")
    first = play(game, [1, 2, 3]).logs
    assert play(game, [4, 5, 6], max_moves=1).logs != [log[:2] for log in first]
    assert play(game, [1, 2, 3]).logs == first


def test_a_seat_moves_twice_and_a_reward_arrives_off_turn():
    game = scripted(
        [
            {"by": "a", "rewards": {"b": 2}},
            {"by": "a"},
            {"by": "b", "rewards": {"a": -1, "b": 1}, "end": ["a", "b"]},
        ]
    )
    told = [(game.acting()[0].tolist(), step(game)) for _ in range(3)]
    assert [acting for acting, _ in told] == [[1, 0], [1, 0], [0, 1]]
    assert [s.rewards[0].tolist() for _, s in told] == [[0, 2], [0, 0], [-1, 1]]
    assert [(s.terminated[0], s.truncated[0]) for _, s in told] == [(0, 0), (0, 0), (1, 0)]


def test_agents_leave_early_and_join_late():
    script = [
        {"by": "x_0", "rewards": {"x_0": -3}, "end": ["x_0"]},
        {"by": "y_0", "join": ["x_1"]},
        {"by": "x_1", "end": ["y_0"], "cut": ["x_1", "y_0"]},
    ]
    game = scripted(script, ["x_0", "x_1", "y_0"])
    assert game.observe(1, FIRST)[0].tolist() == [[0, 0]]
    first = step(game)
    assert (first.rewards.tolist(), first.left.tolist()) == ([[-3, 0, 0]], [[1, 0, 0]])
    assert game.acting().tolist() == [[0, 0, 1]] and not first.terminated[0]
    assert game.observe(0, FIRST)[0].tolist() == [[0, 0]]
    step(game)
    assert game.acting().tolist() == [[0, 1, 0]]
    last = step(game)
    assert (last.terminated[0], last.truncated[0], last.left.tolist()) == (0, 1, [[1, 0, 1]])
    assert game.observe(1, FIRST)[0].tolist() == [[7, 3]]


@pytest.mark.parametrize(
    ("stated", "outcome"),
    [({"a": "win"}, 1), ({"b": "win"}, -1), ({"b": -1}, 1), ({"a": "draw"}, 0), ({}, np.nan)],
)
def test_a_stated_outcome_is_turned_to_side_zero(stated, outcome):
    game = scripted([{"by": "a", "end": ["a", "b"], "outcome": stated}])
    np.testing.assert_equal(step(game).outcomes, [outcome])


def test_a_reused_array_and_a_mask_in_info():
    seen, masks = scripted([{"by": "a"}], seeds=(4, 5)).observe(0, np.arange(2))
    assert seen.tolist() == [[4, 0], [5, 0]]
    assert masks.tolist() == [[True, False, True]] * 2


def test_nested_observations_and_every_kind_of_action():
    game = load(f"{HERE}:Zoo")
    assert list(game.seats[0].observation_space) == ["clock", "pair"]
    assert game.state_space == spaces.Box(-np.inf, np.inf, (2,))
    game.reset(np.arange(1))
    assert game.observe(0, FIRST)[1].tolist() == [[0, 1, 1, 0, 1]]
    assert game.observe(2, FIRST)[1] is None
    actions = [np.array([[1, 2]]), np.array([[1, 0]]), np.array([[0.5, 0.25]])]
    steps = [game.step(actions) for _ in range(3)]
    assert [s.rewards[0].tolist() for s in steps] == [[3, 1, 0.75], [3, 0, 0.75], [3, 0, 0.75]]
    assert (steps[2].truncated[0], steps[2].left.tolist()) == (True, [[0, 1, 0]])
    assert [game.observe(seat, FIRST)[0]["clock"][0] for seat in range(3)] == [4, 1, 4]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("raise", "raised KeyError"),
        ("shape", r"a's observation has shape \(3,\), not \(2,\)"),
        ("long_mask", "a's mask has 3 entries, not 2"),
    ],
)
def test_a_fault_names_its_episode(fault, message):
    with pytest.raises(UserCodeError, match=message) as caught:
        play(load(f"{HERE}:Faulty", args={"fault": fault, "victim": 12}), [10, 11, 12, 13])
    assert caught.value.row == 2


def test_text_rendering_where_the_game_has_it():
    chess, four = load("pettingzoo:chess"), load("pettingzoo:connect_four")
    for game in (chess, four):
        game.reset(np.arange(1))
    assert chess.render(0, 0).startswith("r n b q k b n r\n")
    assert four.render(0, 0) is None


def test_only_outermost_checking_wrappers_are_peeled():
    class Changed(wrappers.OrderEnforcingWrapper):
        pass

    env = pettingzoo.make("aec", "classic/tictactoe-v3")
    assert make_adapter("game", env).env is env.unwrapped
    changed = Changed(env)
    assert make_adapter("game", wrappers.OrderEnforcingWrapper(changed)).env is changed
