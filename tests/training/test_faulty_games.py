"""Games and bots that fail, rarely or badly, and games that change."""

import os
import re
import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest

from leaguectl.core.errors import UserCodeError
from leaguectl.core.records import Job, Match
from leaguectl.games.uniform import Uniform
from leaguectl.policies.neural import NeuralPolicy
from leaguectl.rollout.collector import Actor, Rollout
from leaguectl.usercode import watchdog
from leaguectl.usercode.code import load_code
from tests.games.adapters.habits import HERE
from tests.games.random_episodes import load
from tests.games.toy_games import HERE as TOYS
from tests.policies.odd_games import opinionated
from tests.scripted import rules
from tests.small import COMMAND, train

TOLD = threading.Event()


def duel(cli, habit, every, *flags, **options):
    args = f"--set=game.args.habit={habit}", f"--set=game.args.every={every}"
    return train(cli, *args, *flags, game=f"{HERE}:Duel", **options)


def roll_out(game, episodes, **settings):
    policies = {"me": Actor(NeuralPolicy(opinionated(game.seats)), 1), "you": Uniform(game.seats)}
    job = Job(0, "me", (Match("you", episodes),), 0, side=0)
    rollout = Rollout(game, rules(**settings), job, policies)
    ((data,),) = (unroll.values() for unroll in rollout)
    return data, rollout.outcomes


def test_a_rare_fault_stops_training_unless_its_rate_is_allowed(cli):
    stopped = duel(cli, "raise", 100)
    assert stopped.status == 1 and stopped.err.count("To reproduce it") == 1
    assert "game.max_fault_rate" in stopped.err
    summary = duel(cli, "raise", 100, "--set=game.max_fault_rate=0.02").json
    assert summary["iterations"] == 3 and summary["dropped"] > 0
    often = duel(cli, "raise", 2, "--set=game.max_fault_rate=0.02", league="other")
    assert often.status == 1 and "more than game.max_fault_rate" in often.err


def test_a_bots_rare_fault_is_dropped_too(cli):
    flags = f"--set=game.fixed={HERE}:flaky_bot", "--set=eval.games=1000"
    assert train(cli, *flags).status == 1
    assert train(cli, *flags, "--set=game.max_fault_rate=0.01").json["dropped"] > 0


@pytest.mark.parametrize("paired", [False, True])
def test_nothing_of_a_dropped_episode_is_learned_or_counted(paired):
    game = load(f"{HERE}:Duel", args={"habit": "not finite", "every": 40})
    data, outcomes = roll_out(game, 600, max_fault_rate=0.1, paired=paired)
    assert outcomes.dropped > 3 and outcomes.returns.tolist() == [[1, -1]] * 600
    assert len(data) == outcomes.steps == 1200 and data.rewards.sum() == 600
    assert (data.next_row >= 0).sum() == 600


@pytest.mark.parametrize(
    ("habit", "cause"), [("not finite", "holds nan"), ("exit", "raised SystemExit")]
)
def test_a_rare_fault_comes_with_a_seed_that_causes_it(cli, habit, cause):
    run = duel(cli, habit, 50)
    assert run.status == 1 and "habits.py:Duel" in run.err and cause in run.err
    assert int(re.search(r"reset with seed (\d+)", run.err)[1]) % 50 == 0


def test_huge_rewards_are_an_error_or_a_warning_with_the_seed(cli):
    run = duel(cli, "jackpot", 50)
    assert int(re.search(r"Warning: .* seed (\d+) has a return", run.err)[1]) % 50 == 0
    run = duel(cli, "", 1, "--set=game.args.prizes=[1e30,0]", league="other")
    assert run.status == 1 and "too large to learn from" in run.err and "with seed" in run.err


def test_a_crash_in_native_code_names_the_game_and_exits_with_1():
    command = [*COMMAND, "check", f"{HERE}:Duel", "--set=game.args.habit=abort"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 1 and f"{HERE} crashed" in run.stderr and "os.abort()" in run.stderr


def test_a_hang_is_shown_with_its_place(monkeypatch):
    monkeypatch.setattr(watchdog, "PATIENCE", 1)
    game, told, notices = load(f"{HERE}:Duel"), threading.Event(), []
    monkeypatch.setattr("time.sleep", lambda _: told.wait(60))
    game.reset(np.arange(1))
    with watchdog.watch_for_hangs(lambda text: (notices.append(text), told.set())):
        game.step([np.zeros(1, int)] * 2)
    assert len(notices) == 1 and "time.sleep(self.delay)" in notices[0]


@pytest.mark.skipif(os.name != "posix", reason="It forks.")
def test_a_game_in_a_worker_may_start_processes():
    game = load(f"{HERE}:Duel", workers=1, args={"habit": "child", "length": 1})
    game.reset(np.arange(1))
    assert game.step([np.zeros(1, int)] * 2).terminated.all()
    game.close()


def test_a_seat_that_is_truncated_while_others_play_on_bootstraps():
    script = [{"by": "a", "cut": ["a"]}, {"by": "b"}, {"by": "b", "end": ["b"]}]
    data, _ = roll_out(load(f"{TOYS}:Scripted", args={"script": script}), 1)
    assert (data.loss_mask.tolist(), data.next_row[0], data.discounts[0]) == ([True, False], 1, 1)
    assert data.inputs[1, 1] == 1


@pytest.mark.parametrize(
    ("edit", "notice"),
    [
        (("pass", "pass  # A comment."), None),
        (("pass", "x = 1"), "Note: The code of"),
        (("(1, -1)", "(-1, 1)"), "Warning: The rules of"),
    ],
)
def test_an_edit_of_the_rules_is_noticed(cli, edit, notice):
    source = "from tests.games.adapters.habits import Duel\n"
    source += "def env():\n pass\n return Duel(prizes=(1, -1))"
    for folder, text in ("first", source), ("second", source.replace(*edit)):
        Path(folder).mkdir()  # This process has imported the first, so the edit is in a copy.
        Path(folder, "game.py").write_text(text)
        run = train(cli, game=f"{folder}/game.py:env", iterations=len(folder) - 4)
    assert run.status == 0 and (notice in run.err if notice else "changed" not in run.err)
    assert ("changed" in cli("eval", "-l", "league").err) == ("Warning" in (notice or ""))


def test_ctrl_c_within_a_games_native_code_is_not_its_fault():
    error = SystemError("returned a result with an exception set")
    error.__cause__ = KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        UserCodeError.wrap("the game", error)


def test_a_hang_while_a_game_is_imported_shows_where(monkeypatch, tmp_path):
    monkeypatch.setattr(watchdog, "PATIENCE", 2)
    (tmp_path / "stuck.py").write_text(f"from {__name__} import TOLD\nTOLD.wait(60)\nenv = int")
    notices = []
    with watchdog.watch_for_hangs(lambda text: (notices.append(text), TOLD.set())):
        load_code(f"{tmp_path}/stuck.py:env")
    assert 'stuck.py", line 2' in notices[0] and "importlib" not in notices[0]
