"""Kills, overloads and soaks the trainer: `python -m benchmarks.stress kills|scale|limits|memory`.

Each sub-command exits with 1 if a guarantee is broken. They need Linux.
"""

import os

os.environ.setdefault("OMP_NUM_THREADS", "1")  # A process with thread pools cannot fork.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import resource
import statistics
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import tomli_w
import typer

import leaguectl
from benchmarks import kills as killing
from leaguectl.cli.main import main
from leaguectl.core import limits as most

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, help=__doc__)

_SIZED_GAME = """
import numpy as np
from gymnasium.spaces import Box, Discrete
from leaguectl import Game, Seat

class Sized(Game):
    reset = acting = observe = step = None

    def __init__(self, seats=2, sees=1, actions=2):
        spaces = Box(0, 1, (sees,), np.uint8), Discrete(actions)
        self.seats = [Seat(f"seat_{i}", i % 2, *spaces) for i in range(seats)]
"""


@dataclass(frozen=True)
class Cost:
    status: int
    errors: str
    seconds: float
    """Of the CPU."""
    megabytes: float
    """Peak resident memory, beyond that of the process before the command."""


@app.command()
def kills(kills: int = 200, hash_seeds: int = 5, iterations: int = 100, seed: int = 0) -> None:
    """SIGKILL at random moments: the league opens, loses little, and ends as if unbroken."""
    with _scratch() as folder:
        counts = killing.run(folder, kills, hash_seeds, iterations, seed)
    print(
        f"{counts['kills']} kills, {counts['in_commits']} of them within a commit. "
        f"Leagues finished, each equal to an unbroken run: {counts['leagues']}."
    )


@app.command()
def scale(snapshots: int = 200, batch: int = 16_384, games: int = 100_000) -> None:
    """Ten times these sizes cost no more than ten times as much, and the limits are refused."""
    tiny = ["train", "-c", "small.toml"]
    commands = {
        "snapshots": lambda k: [*tiny, "--preset=alphastar", f"--iterations={k * snapshots}"],
        "status": lambda k: ["status", "--json"],
        "payoff": lambda k: ["payoff"],
        "resume": lambda k: ["train"],
        "eval": lambda k: ["eval", f"--games={k * games}"],
        "batch": lambda k: [
            *("train", "kuhn_poker", "--iterations=4", f"--set=learner.batch={k * batch}"),
            f"--league=batch_{k}",
        ],
    }
    worse = []
    with _scratch(warm=True):
        print(f"{'':10} {'seconds':>8} {'at 10x':>8} {'MB':>8} {'at 10x':>8}")
        for name, command in commands.items():
            one, ten = (_cost([command(k)[0], f"-l{k}", *command(k)[1:]]) for k in (1, 10))
            assert one.status == ten.status == 0, one.errors + ten.errors
            figures = one.seconds, ten.seconds, one.megabytes, ten.megabytes
            print(f"{name:10}", *(f"{figure:8.2f}" for figure in figures))
            # Half as much again, and a little more, is left for caches and noise.
            if ten.seconds > 15 * one.seconds + 0.1 or ten.megabytes > 15 * one.megabytes + 10:
                worse.append(name)
    assert not worse, f"these grow faster than the work: {worse}"
    limits()


@app.command()
def limits(megabytes: int = 500, seconds: int = 10) -> None:
    """Input past each limit is refused within this much more memory and CPU time."""
    sized, kuhn = ["train", "sized.py:Sized", "--set"], ["train", "kuhn_poker", "--set"]
    cases = {
        "actions": [*sized, f"game.args.actions={most.MAX_ACTIONS + 1}"],
        "observation": [*sized, f"game.args.sees={most.MAX_OBSERVATION + 1}"],
        "seats": [*sized, f"game.args.seats={most.MAX_SEATS + 1}"],
        "parameters": [*kuhn, "network.hidden=[100000, 100000]"],
        "batch": [*kuhn, f"learner.batch={10**15}"],
        "games": [*kuhn, f"eval.games={10**15}"],
        "config": ["train", "-c", "huge"],
        "results": ["rate", "huge"],
    }
    with _scratch(warm=True):
        Path("sized.py").write_text(_SIZED_GAME)
        with Path("huge").open("wb") as file:
            file.truncate(most.MAX_RESULTS_BYTES + 1)
        for name, command in cases.items():
            cost = _cost([*command, f"--league={name}"], megabytes, seconds)
            assert cost.status == 2 and "limit" in cost.errors, f"{name}: {cost}"
            print(f"{name}: refused in {cost.seconds:.2f} s and {cost.megabytes:.0f} MB")


@app.command()
def memory(game: str = "connect_four", seconds: float = 1800, growth: float = 0.05) -> None:
    """Resident memory in the last quarter of a run is within `growth` of that in the second."""
    quarters: list[list[float]] = [[], [], [], []]

    def sample(event: Any) -> None:
        quarters[min(3, int(4 * event.spent))].append(psutil.Process().memory_info().rss / 1e6)

    with _scratch():
        summary = leaguectl.train(game, time=seconds, callback=sample)
    levels = [statistics.median(quarter) for quarter in quarters]
    print(f"{summary['steps']:,} steps. MB by quarter:", *(f"{level:.0f}" for level in levels))
    assert levels[3] <= levels[1] * (1 + growth), "memory grows"


@contextmanager
def _scratch(warm: bool = False) -> Iterator[Path]:
    """With `warm`, everything is imported first, so that forks measure only their own work."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["LEAGUECTL_HOME"] = folder
        config = killing.CONFIG | {"players": {"main": {"snapshot_every": killing.BATCH // 2}}}
        Path("small.toml").write_text(tomli_w.dumps(config))
        if warm:
            leaguectl.train(config="small.toml", league="warm", iterations=1)
        yield Path(folder)


def _cost(command: list[str], megabytes: int | None = None, seconds: int | None = None) -> Cost:
    """Runs a command in a fork, under caps if they are given."""
    before = psutil.Process().memory_info()
    sys.stdout.flush()
    if (child := os.fork()) == 0:
        status = 1
        try:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            os.dup2(os.open("errors", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
            if megabytes and seconds:
                resource.setrlimit(resource.RLIMIT_AS, (before.vms + megabytes * 10**6,) * 2)
                resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
            main(command)
        except SystemExit as exit:
            status = int(exit.code or 0)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(status)
    anonymous, peak = before.rss - before.shared, 0
    process = psutil.Process(child)
    while not (ended := os.wait4(child, os.WNOHANG))[0]:
        now = process.memory_info()
        peak = max(peak, now.rss - now.shared - anonymous)
        time.sleep(0.005)
    _, status, usage = ended
    errors, cpu = Path("errors").read_text(), usage.ru_utime + usage.ru_stime
    return Cost(os.waitstatus_to_exitcode(status), errors, cpu, peak / 1e6)


if __name__ == "__main__":
    app()
