import numpy as np
import pettingzoo
import pytest

from tests.games.playing import Uniform, built_in, fixed_odds, look, replay, returns, ticks

LAST_SQUARE = {
    "tic_tac_toe": "012345768",
    "connect_four": "640213022650020262503343345545153146466111",
}
FULL_BOARD = {
    "tic_tac_toe": "012435768",
    "connect_four": "060323255001405654146525116142202633431643",
}


def after(name, moves):
    game = built_in(name)
    return game, replay(game, map(int, moves))


@pytest.mark.parametrize(
    ("name", "theirs"),
    [("tic_tac_toe", "classic/tictactoe-v3"), ("connect_four", "classic/connect_four-v3")],
)
def test_rules_and_encoding_equal_pettingzoo(name, theirs):
    game, envs = built_in(name), [pettingzoo.make("aec", theirs) for _ in range(80)]
    game.reset(np.arange(len(envs)))
    for env in envs:
        env.reset()
    agents = envs[0].possible_agents
    assert game.seats[0].observation_space == envs[0].observation_space(agents[0])["observation"]
    assert game.seats[0].action_space == envs[0].action_space(agents[0])

    for running, acting, actions, step in ticks(game, len(envs)):
        for episode in running:
            env = envs[episode]
            assert acting[episode].tolist() == [agent == env.agent_selection for agent in agents]
            env.step(actions[acting[episode].argmax(), episode])
            assert step.rewards[episode].tolist() == [env.rewards[agent] for agent in agents]
            assert step.terminated[episode] == all(env.terminations.values())
            for seat, agent in enumerate(agents):
                (observation, mask), expected = look(game, seat, episode), env.observe(agent)
                np.testing.assert_array_equal(observation, expected["observation"], strict=True)
                if agent == env.agent_selection and not step.terminated[episode]:
                    assert (mask == expected["action_mask"]).all()


@pytest.mark.parametrize(("name", "rewards"), [("tic_tac_toe", [1, -1]), ("connect_four", [-1, 1])])
def test_a_win_on_the_last_free_square_is_a_win(name, rewards):
    game, step = after(name, LAST_SQUARE[name])
    assert look(game, 0)[0].sum(axis=2).all()
    assert step.terminated[0] and step.rewards[0].tolist() == rewards


@pytest.mark.parametrize("name", FULL_BOARD)
def test_a_full_board_without_a_line_is_a_draw(name):
    _, step = after(name, FULL_BOARD[name])
    assert step.terminated[0] and step.rewards[0].tolist() == [0, 0]


def test_minimax_is_uniform_over_the_optimal_moves():
    assert fixed_odds(after("tic_tac_toe", "")[0]) == pytest.approx([1 / 9] * 9)
    assert fixed_odds(after("tic_tac_toe", "0")[0]).tolist() == [0, 0, 0, 0, 1, 0, 0, 0, 0]
    assert fixed_odds(after("tic_tac_toe", "4")[0]).tolist() == [
        0.25,
        0,
        0.25,
        0,
        0,
        0,
        0.25,
        0,
        0.25,
    ]


@pytest.mark.parametrize(
    ("moves", "columns"),
    [
        pytest.param("060606", [0], id="wins before it blocks"),
        pytest.param("06060", [0], id="blocks"),
        pytest.param("102162", [0, 1, 2, 3, 4, 5, 6], id="is free where nothing threatens"),
        pytest.param("10216260", [0, 1, 2, 4, 5, 6], id="keeps off the cell under a threat"),
        pytest.param("333333", [0, 1, 2, 4, 5, 6], id="skips a full column"),
    ],
)
def test_the_connect_four_player(moves, columns):
    assert np.flatnonzero(fixed_odds(after("connect_four", moves)[0])).tolist() == columns


def test_the_connect_four_player_prefers_the_centre_and_beats_uniform():
    game, _ = after("connect_four", "")
    assert fixed_odds(game).argmax() == 3
    assert returns(game, 1000, [Uniform(), game.fixed_policy()])[:, 1].mean() > 0.9


def test_boards_are_drawn():
    game, _ = after("tic_tac_toe", "40")
    assert game.render(0, 1) == "You are O\nO 1 2\n3 X 5\n6 7 8"
    assert [game.action_name(0, 0, k) for k in (2, 4)] == ["top right", "centre"]
    game, _ = after("connect_four", "334")
    assert game.render(0, 0).endswith(". . . O . . .\n. . . X X . .\n0 1 2 3 4 5 6")
