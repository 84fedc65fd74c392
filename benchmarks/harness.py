"""What the benchmarks share: training as a user would, in a process of its own."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from leaguectl.store.folder import Folder


@dataclass(frozen=True)
class Run:
    league: Path
    summary: dict[str, Any]
    peak_megabytes: float

    def nash_conv(self) -> float:
        """Of the main, at its last evaluation."""
        return Folder(self.league).read().state.counters.latest.nash_conv

    def last_figure(self, tag: str) -> float:
        return [e.figures[tag] for e in Folder(self.league).history() if tag in e.figures][-1]

    def share_of_time(self, account: str) -> float:
        entries = [e for e in Folder(self.league).history() if f"time/{account}" in e.figures]
        seconds = np.diff([0, *(entry.seconds for entry in entries)])
        return float(np.average([e.figures[f"time/{account}"] for e in entries], weights=seconds))

    def steady_rate(self, after: float = 2) -> float:
        """Steps a second, with all overhead, from `after` seconds on."""
        entries = [entry for entry in Folder(self.league).history() if entry.seconds >= after]
        return (entries[-1].steps - entries[0].steps) / (entries[-1].seconds - entries[0].seconds)


_PRINTING_ITS_PEAK = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""
"""A small go-between, since a child's peak memory starts at its parent's."""


def run_json(*command: object) -> tuple[Any, float]:
    """What a command prints, and the peak memory of its largest process in megabytes."""
    words = [sys.executable, "-c", _PRINTING_ITS_PEAK, *map(str, command)]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    printed, peak = done.stdout.rsplit(maxsplit=1)
    return json.loads(printed), int(peak) / (1e6 if sys.platform == "darwin" else 1e3)


def leaguectl(*arguments: object) -> tuple[Any, float]:
    return run_json(sys.executable, "-m", "leaguectl", *arguments, "--json")


def train_in(league: Path, *arguments: object) -> Run:
    return Run(league, *leaguectl("train", *arguments, "-l", league))


@contextmanager
def trained(*arguments: object) -> Iterator[Run]:
    """A new league from `leaguectl train ARGUMENTS`, which is deleted afterwards."""
    with tempfile.TemporaryDirectory() as folder:
        yield train_in(Path(folder) / "league", *arguments)


def judge(label: str, figure: float, at_least: float = -np.inf, at_most: float = np.inf) -> bool:
    met = at_least <= figure <= at_most
    target = f"at least {at_least:,g}" if np.isfinite(at_least) else f"at most {at_most:,g}"
    print(f"{label}: {figure:,.4g} (target: {target}) {'met' if met else 'MISSED'}", flush=True)
    return met


def run_parts(doc: str | None, parts: dict[str, Any]) -> None:
    """Runs the parts named on the command line, or all. Each yields whether it met a target."""
    if unknown := set(sys.argv[1:]) - parts.keys():
        sys.exit(f"{doc}\nParts: {', '.join(parts)}. Not: {', '.join(unknown)}")
    met = [result for name in sys.argv[1:] or parts for result in parts[name]()]
    sys.exit(0 if all(met) else 1)
