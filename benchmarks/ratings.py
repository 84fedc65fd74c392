"""Speed and calibration of the standings. Run as: python -m benchmarks.ratings"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from leaguectl.rating.cycles import cyclic_share, nash_average
from leaguectl.rating.fit import fit_ratings
from leaguectl.results.reader import read_results
from tests.rating.simulated import covered, ladder, learner_covered, lopsided, play


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """The result, and the processor seconds that it took."""
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def standings(rng: np.random.Generator, players: int) -> None:
    for simulate in lopsided, ladder:
        _, counts = simulate(rng, players, opponents=10)
        fit, fitting = timed(fit_ratings, counts, {0: 0.0})
        _, cycles = timed(cyclic_share, counts, fit.mu, fit.scale)
        _, nash = timed(nash_average, counts, fit.mu, fit.scale)
        print(
            f"{players:,} players, {simulate.__name__}, {len(counts.first):,} pairs: "
            f"fit {fitting:.3f} s, cyclic share {cycles:.3f} s, Nash {nash:.3f} s"
        )


def coverage(rng: np.random.Generator, leagues: int) -> None:
    trials: dict[str, Callable[[], Any]] = {
        "a lopsided schedule": lambda: covered(*lopsided(rng, 30)),
        "the same, 60% draws": lambda: covered(*lopsided(rng, 30, draw_probability=0.6)),
        "a ladder of 200, its top at mu 300": lambda: covered(*ladder(rng, 200, top=300)),
        "a learner that improves": lambda: learner_covered(rng),
    }
    for name, trial in trials.items():
        print(f"95% intervals cover {np.mean([trial() for _ in range(leagues)]):.1%}: {name}")


def results_file(rng: np.random.Generator, rows: int, players: int) -> None:
    truth = rng.normal(0, 6, players)
    first, second = rng.integers(players, size=(2, rows))
    outcomes = play(rng, truth[first] - truth[second], 1).argmax(axis=0)
    games = zip(first.tolist(), second.tolist(), outcomes.tolist(), strict=True)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "results.csv")
        lines = (f"player {a},player {b},{'WDL'[outcome]}\n" for a, b, outcome in games)
        path.write_text("player,opponent,result\n" + "".join(lines))
        results, reading = timed(read_results, path)
    _, fitting = timed(fit_ratings, results.counts)
    print(f"{rows:,} rows, {players:,} players: read {reading:.2f} s, fit {fitting:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--players", type=int, default=1_000)
    parser.add_argument("--leagues", type=int, default=200, help="for each figure of coverage")
    options = parser.parse_args()
    rng = np.random.default_rng(0)
    standings(rng, options.players)
    results_file(rng, 1_000_000, options.players)
    coverage(rng, options.leagues)


if __name__ == "__main__":
    main()
