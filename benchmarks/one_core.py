"""Leagues that train side by side, a core each, with this tree or the last release."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from benchmarks.harness import run_json

RELEASE = "260923e"
SCRATCH = tempfile.TemporaryDirectory()
CORES: SimpleQueue[int] = SimpleQueue()
for _core in os.sched_getaffinity(0):
    CORES.put(_core)


@cache
def release() -> Path:
    """A folder with the last release's package, from git."""
    (folder := Path(SCRATCH.name, "release")).mkdir()
    archive = subprocess.check_output(["git", "archive", RELEASE, "leaguectl"])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder


def on_a_core(*arguments: object, home: Path = Path()) -> Any:
    """What the leaguectl in the folder `home` prints for this command, with --json."""
    core = CORES.get()
    try:
        command = "env", "-C", home, "taskset", "-c", core, sys.executable, "-m", "leaguectl"
        return run_json(*command, *arguments, "--json")[0]
    finally:
        CORES.put(core)


def train(game: str, seconds: int, seed: int, home: Path = Path(), *more: str) -> str:
    """Trains a new league, and returns its folder."""
    league = tempfile.mkdtemp(dir=SCRATCH.name)
    options = "--time", seconds, "--seed", seed, "-l", league, *more
    steps = on_a_core("train", game, *options, home=home)["steps"]
    print(f"  {game}, {home.name or 'this tree'}, seed {seed}: {steps:,} steps", flush=True)
    return league


def side_by_side(function: Callable[..., Any], calls: Iterable[tuple[Any, ...]]) -> list[Any]:
    with ThreadPoolExecutor(CORES.qsize()) as pool:
        return list(pool.map(lambda arguments: function(*arguments), calls))
