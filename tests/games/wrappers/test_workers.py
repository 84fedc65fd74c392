import os
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
import pytest

from leaguectl.core.errors import UsageError, UserCodeError, WorkerLostError
from tests.games.random_episodes import load, play
from tests.games.toy_games import HERE, Zoo

FAULTY = f"{HERE}:Faulty"
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and libc")


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def soon(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


@pytest.mark.parametrize("name", ["leduc_poker", f"{HERE}:Zoo"])
def test_workers_play_exactly_as_the_game_in_this_process(name):
    with closing(load(name, workers=2)) as game:
        processes = [psutil.Process(worker.process.pid) for worker in game.workers]
        for seeds in (range(31), [99], range(5, 9)):
            assert play(game, seeds, watch=True).logs == play(game.inner, seeds, watch=True).logs
        assert type(game.fixed_policy()) is type(game.inner.fixed_policy())
        assert game.render(3, 0) == game.inner.render(3, 0)
        assert game.action_name(3, 0, 1) == game.inner.action_name(3, 0, 1)
    assert not any(map(alive, processes))


def test_an_exception_crosses_with_its_episode_and_the_workers_go_on():
    with closing(load(FAULTY, 2, args={"fault": "raise", "victim": 15})) as game:
        with pytest.raises(UserCodeError, match="the rules have a hole") as caught:
            play(game, range(10, 18))
        assert caught.value.row == 5 and "in step" in caught.value.trace
        assert play(game, range(4)).returns.tolist() == [[3, 0]] * 4


@posix
@pytest.mark.parametrize(("fault", "reason"), [("exit", "status 7"), ("hang", "no move in 0.5 s")])
def test_a_lost_worker_is_replaced(fault, reason):
    with closing(load(FAULTY, 2, args={"fault": fault, "victim": 1}, worker_timeout=0.5)) as game:
        kept, lost = (psutil.Process(worker.process.pid) for worker in game.workers)
        with pytest.raises(WorkerLostError, match=f"Worker 1 .* {reason}"):
            play(game, range(200))
        assert alive(kept) and not alive(lost)
        assert play(game, range(2, 6)).returns.tolist() == [[3, 0]] * 4


@posix
def test_neither_a_long_batch_nor_ctrl_c_loses_a_worker_but_a_kill_does():
    with closing(load(FAULTY, 1, args={"delay": 0.02}, worker_timeout=0.5)) as game:
        os.kill(game.workers[0].process.pid, signal.SIGINT)
        game.reset(np.arange(40))
        os.kill(game.workers[0].process.pid, signal.SIGINT)
        assert game.step([np.zeros(40, int)] * 2).rewards.sum() == 40
        os.kill(game.workers[0].process.pid, signal.SIGKILL)
        with pytest.raises(WorkerLostError, match="signal 9"):
            game.reset(np.arange(2))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ends a worker that holds the GIL")
def test_nothing_outlives_an_unguarded_script_killed_while_a_worker_is_stuck(tmp_path):
    marker, script = tmp_path / "stuck", tmp_path / "script.py"
    script.write_text(f"""
import sys, numpy as np
sys.modules["torch"] = None  # Shows in any worker that imports this script.
from leaguectl.config.settings import GameSettings
from leaguectl.games.wrappers.workers import make_parallel_game
args = {{"fault": "hang", "victim": 1, "marker": {str(marker)!r}}}
game = make_parallel_game(GameSettings(name={FAULTY!r}, args=args), workers=2)
game.reset(np.arange(2))
print(game.render(1, 0), flush=True)
while True:
    game.step([np.zeros(2, int)] * 2)
""")
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE, text=True) as trainer:
        try:
            assert soon(marker.exists)
            children = psutil.Process(trainer.pid).children(recursive=True)
            mapped = Path(f"/proc/{trainer.pid}/maps").read_text().splitlines()
        finally:
            trainer.kill()
        assert len(children) >= 2 and soon(lambda: not any(map(alive, children)), seconds=10)
        assert trainer.stdout.read() == "seed 1, torch False\n"
    shared = [line.split()[5] for line in mapped if line.split()[1] == "rw-s"]
    assert shared and not any(Path(file).exists() for file in shared)


def test_a_game_in_the_main_script_is_refused(monkeypatch):
    monkeypatch.setattr(sys.modules["__main__"], "env", Zoo, raising=False)
    with pytest.raises(UsageError, match="a file of its own"):
        load("__main__:env", workers=1)
