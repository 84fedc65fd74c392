"""Wall time of the commands that only read, start-up included. Run: python -m benchmarks.reading"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from tests.rating.simulated import play
from tests.report.leagues import history, simulate, store

LEAGUES: dict[str, dict[str, Any]] = {
    "improving": {"top": 60.0},
    "converged": {"top": 0.0},
    "crowded": {"top": 0.0, "peers": 25, "games": 8},
}
"""The last has many noisy results among equals, which makes the Nash mixture slow to find."""
COMMANDS = {"payoff": 1, "payoff --json": 1, "ratings": 1, "ratings --json": 1, "status": 1}


def measure(label: str, arguments: list[str], target: float | None, repeats: int) -> bool:
    """Prints the median time, and says whether it is under `target` seconds."""
    seconds, before = [], sum(os.times()[2:4])
    for _ in range(repeats):
        start = time.perf_counter()
        command = [sys.executable, "-m", "leaguectl", *arguments]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        seconds.append(time.perf_counter() - start)
    median = statistics.median(seconds)
    met = target is None or median < target
    verdict = "" if target is None else f"{'under' if met else 'OVER'} {target} s"
    processor = (sum(os.times()[2:4]) - before) / repeats
    print(f"{label:<28} {median:5.2f} s (processor {processor:.2f} s)  {verdict}", flush=True)
    return met


def write_results(path: Path, rows: int, players: int) -> None:
    rng = np.random.default_rng(0)
    truth = rng.normal(0, 6, players)
    first, second = rng.integers(players, size=(2, rows))
    second = np.where(first == second, (second + 1) % players, second)
    outcomes = play(rng, truth[first] - truth[second], 1).argmax(axis=0)
    games = zip(first.tolist(), second.tolist(), outcomes.tolist(), strict=True)
    lines = (f"player {a},player {b},{'WDL'[outcome]}\n" for a, b, outcome in games)
    path.write_text("player,opponent,result\n" + "".join(lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--players", type=int, default=1_000)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    met = [measure("--help", ["--help"], 0.4, options.repeats)]
    with tempfile.TemporaryDirectory() as folder:
        for name, shape in LEAGUES.items():
            simulated, _ = simulate(options.players, **shape)
            league = store(Path(folder, name), simulated, history(3_000))
            for command, target in COMMANDS.items():
                arguments = [*command.split(), "-l", str(league)]
                met.append(measure(f"{command}, {name}", arguments, target, options.repeats))
            page = ["report", "-l", str(league), "-o", str(Path(folder, "report.html"))]
            measure(f"report, {name}", page, None, options.repeats)
        write_results(results := Path(folder, "results.csv"), options.rows, options.players)
        label = f"rate, {options.rows:,} rows"
        met.append(measure(label, ["rate", str(results)], 5, options.repeats))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
