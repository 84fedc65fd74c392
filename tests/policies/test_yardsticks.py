"""Bots that see the game, bots' illegal moves, and the opponents that need no code."""

from unittest.mock import Mock

import numpy as np
import pyspiel
import pytest
from open_spiel.python import policy
from open_spiel.python.algorithms.exploitability import nash_conv

from leaguectl.config.layers import resolve
from leaguectl.core.policy import Turn
from leaguectl.core.remarks import remarks_to
from leaguectl.games.loading import make_game
from leaguectl.games.tree import tree_of
from leaguectl.policies.yardsticks import ismcts_bot, load_yardstick
from leaguectl.training.yardstick import with_yardstick
from tests.small import train

BOTS = """
import pathlib
import numpy as np

def spiel(observation, mask, state, seat):
    assert state.information_state_tensor(seat) == observation.tolist()
    return state.legal_actions(seat)[-1]

def zoo(observations, masks, env):
    for seen, each in zip(observations, env):
        assert (each.observe(each.agent_selection)["observation"] == seen).all()
    return masks.argmax(1)
zoo.batched = True

def own_business(observation, mask, state=None):
    assert state is None
    return mask.argmax()

def centre(observation, mask):
    return 4

class Closes:
    log = pathlib.Path("log")

    def act(self, observation, mask):
        if not vars(self):
            self.has_moved = self.log.open("a").write("+")
        return mask.argmax()

    def close(self):
        self.log.open("a").write("-" * len(vars(self)))
"""
AGAINST_BOTS = "--set=players.main.opponents.bots=9"


@pytest.fixture
def bots(tmp_path):
    (tmp_path / "bots.py").write_text(BOTS)


def said(run):
    return " ".join((run.out + run.err).split())


@pytest.mark.parametrize(
    ("game", "bot", "workers"),
    [
        ("openspiel:kuhn_poker", "spiel", 0),
        ("openspiel:goofspiel(num_cards=3)", "spiel", 0),
        ("openspiel:kuhn_poker", "spiel", 2),
        ("pettingzoo:classic/tictactoe-v3", "zoo", 0),
        ("pettingzoo:classic/tictactoe-v3", "zoo", 2),
        ("tic_tac_toe", "own_business", 0),
    ],
)
def test_a_bot_that_requires_the_game_gets_its_own_episode(cli, bots, game, bot, workers):
    options = f"--set=references.bot=bots.py:{bot}", AGAINST_BOTS, "--workers", workers
    assert train(cli, *options, game=game, iterations=1).json["iterations"] == 1


def test_a_game_with_no_state_to_give_says_so(cli, bots):
    assert "has none to give" in train(cli, "--set=references.bot=bots.py:spiel").err


@pytest.mark.filterwarnings("ignore:unclosed file")
@pytest.mark.parametrize("episodes", [0, 8])
def test_each_instance_is_closed_when_its_episode_ends(cli, bots, tmp_path, episodes):
    options = "--set=references.bot=bots.py:Closes", f"--set=learner.episodes={episodes}"
    assert train(cli, *options, AGAINST_BOTS, game="tic_tac_toe").status == 0
    log = (tmp_path / "log").read_text()
    assert log.count("+") > 50 and 0 <= log.count("+") - log.count("-") <= episodes


@pytest.mark.parametrize(("rule", "low", "high"), [("random", 0.1, 0.6), ("forfeit", 1, 1)])
def test_an_illegal_move_follows_the_setting_in_training_and_evaluation(cli, bots, rule, low, high):
    options = "--set=references.bot=bots.py:centre", AGAINST_BOTS
    assert "illegal move 4" in train(cli, *options, game="tic_tac_toe", league="strict").err
    assert train(cli, *options, f"--set=game.illegal_moves={rule}", game="tic_tac_toe").status == 0
    run = cli("eval", "uniform", "--against=bot", "--games=200", "-l", "league", "--json")
    assert low <= run.json["results"][0]["score"] <= high


@pytest.mark.parametrize("name", ["kuhn_poker", "leduc_poker"])
def test_the_equilibrium_is_one_by_openspiels_own_measure(name):
    notes, game = [], make_game(resolve([{"game": name}]).game)
    with remarks_to(notes.append):
        solved = load_yardstick("equilibrium", game)
    table = policy.TabularPolicy(spiel := pyspiel.load_game(name))
    for row, state in zip(table.action_probability_array, table.states, strict=True):
        seen, mask = [state.information_state_tensor()], [state.legal_actions_mask()]
        row[:] = solved.probabilities(Turn(state.current_player(), np.array(seen), np.array(mask)))[
            0
        ]
    assert (measured := nash_conv(spiel, table)) < 0.001
    assert f"{measured:.2g}" in str(notes[0])


@pytest.mark.parametrize(
    ("game", "source", "games", "least"),
    [
        ("openspiel:gin_rummy", "openspiel:simple_gin_rummy", 20, 10),
        ("openspiel:oh_hell(players=3,num_tricks_fixed=3)", "ismcts:30", 120, 1),
        ("openspiel:kuhn_poker", "equilibrium", 4000, 0.05),
    ],
)
def test_a_yardstick_joins_with_one_add_and_beats_random_moves(cli, game, source, games, least):
    assert cli("init", game, "-l", "bots").status == 0
    assert cli("add", "stick", source, "-l", "bots").status == 0
    run = cli("eval", "stick", "--against=uniform", "--games", games, "-l", "bots", "--json")
    assert run.json["results"][0]["mean_return"] > least


@pytest.mark.parametrize(
    ("game", "source", "reason"),
    [
        ("openspiel:hearts", "ismcts:10", "it crashes"),
        ("openspiel:liars_dice", "ismcts:10", "not implemented"),
        ("kuhn_poker", "ismcts:10", "only OpenSpiel's games"),
        ("openspiel:kuhn_poker", "openspiel:simple_gin_rummy", "Unknown OpenSpiel bot"),
        ("prisoners_dilemma", "equilibrium", "zero-sum"),
        ("connect_four", "equilibrium", "histories"),
    ],
)
def test_a_yardstick_that_cannot_play_the_game_is_refused(cli, game, source, reason):
    assert cli("init", game, "-l", "bots").status == 0
    run = cli("add", "stick", source, "-l", "bots")
    assert run.status == 2 and reason in said(run)


@pytest.mark.parametrize(("seconds_a_move", "moves"), [(0, range(250, 301)), (1, range(1, 5))])
def test_the_trial_of_ismcts_is_short_where_its_moves_are_slow(monkeypatch, seconds_a_move, moves):
    bot = Mock(wraps=ismcts_bot.make_bot(pyspiel.load_game("kuhn_poker"), 2, 0))
    monkeypatch.setattr(ismcts_bot, "make_bot", lambda *_: bot)
    monkeypatch.setattr(ismcts_bot, "process_time", lambda: seconds_a_move * bot.step.call_count)
    ismcts_bot._try_out("kuhn_poker")
    assert bot.step.call_count in moves


@pytest.mark.parametrize(
    ("name", "budget", "fixed"),
    [
        ("openspiel:kuhn_poker", {"time": 60}, "equilibrium"),
        ("openspiel:gin_rummy", {"time": 60}, "openspiel:simple_gin_rummy"),
        ("openspiel:euchre", {"time": 1e7}, "ismcts:1000"),
        ("openspiel:breakthrough", {"time": 1e7}, "mcts:1000"),
        ("openspiel:hearts", {"time": 1e7}, None),
        ("openspiel:oshi_zumo", {"time": 1e7}, None),
        ("openspiel:kuhn_poker", {"steps": 10**9}, None),
        ("connect_four", {"time": 1e7}, None),
    ],
)
def test_a_new_league_gets_the_best_yardstick_that_its_game_allows(name, budget, fixed):
    settings = resolve([{"game": name, "budget": budget}])
    game = make_game(settings.game)
    with remarks_to(lambda _: None):
        assert with_yardstick(settings, game, tree_of(game)).game.fixed == fixed
