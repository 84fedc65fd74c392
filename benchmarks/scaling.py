"""What more runs, cores and time buy. Run: python -m benchmarks.scaling [PART]...

The part `wrong_moves` needs `pip install bitbully`.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np

from benchmarks import solver, tabletop
from benchmarks.harness import Run, judge, run_parts, trained
from benchmarks.one_core import SCRATCH, on_a_core, side_by_side, train
from leaguectl.store.folder import Folder

CONNECT_FOUR = "openspiel:connect_four"
OH_HELL = f"openspiel:{tabletop.OH_HELL}"
PETTINGZOO = "pettingzoo:classic/connect_four-v3"
NO_AUDIT = "--set", "eval.audit=0"


def in_parts(game: str, steps: int, parts: int, seed: int, *more: object) -> Run:
    league = tempfile.mkdtemp(dir=SCRATCH.name)
    for part in range(1, parts + 1):
        options = "--steps", steps * part // parts, "--seed", seed, "-l", league, *NO_AUDIT
        summary = on_a_core("train", game, *options, *more)
    return Run(Path(league), summary, 0)


def head_to_head(first: Run, second: Run, *how: object) -> dict[str, Any]:
    against = "--against", f"{second.league}:main", "--games", 2000, "--greedy"
    (result,) = on_a_core("eval", "main", "-l", first.league, *against, *how)["results"]
    print(f"  score {result['score']:.3f}, margin {result['margin']:+.2f}", flush=True)
    return result


def highest_rise(run: Run) -> float:
    """The most that NashConv ever was, as a multiple of the lowest before it."""
    figures = (entry.figures for entry in Folder(run.league).history())
    curve = np.array([each["eval/nash_conv"] for each in figures if "eval/nash_conv" in each])
    return float((curve[1:] / np.minimum.accumulate(curve)[:-1]).max())


def extending() -> Iterator[bool]:
    """A run in six parts against an unbroken one."""
    calls = [("leduc_poker", 3_000_000, parts, seed) for parts in (1, 6) for seed in range(3)]
    runs = side_by_side(in_parts, calls)
    print("  NashConv, unbroken and in parts:", *(f"{run.nash_conv():.3f}" for run in runs))
    whole, broken = (mean(run.nash_conv() for run in some) for some in (runs[:3], runs[3:]))
    yield judge("Leduc, NashConv in parts / unbroken", broken / whole, at_most=1.15)
    yield judge("Leduc, highest rise in parts", max(map(highest_rise, runs[3:])), at_most=4 / 3)
    calls = [("connect_four", 1_800_000, parts, seed) for parts in (1, 6) for seed in range(2)]
    runs = side_by_side(in_parts, calls)
    scores = [head_to_head(runs[2 + i], runs[i], "--openings", 4)["score"] for i in range(2)]
    yield judge("Connect Four, score in parts against unbroken", mean(scores), at_least=0.45)


def cores() -> Iterator[bool]:
    """The steps of 30 s with all of the machine's cores, against those with one."""
    for game in (CONNECT_FOUR, OH_HELL, PETTINGZOO):
        one = Folder(Path(train(game, 30, 0, Path(), *NO_AUDIT))).read().state.counters.steps
        with trained(game, "--time", 30, *NO_AUDIT) as run:
            print(f"  on all cores: {run.summary['steps']:,} steps")
            yield judge(f"{game}, steps against one core's", run.summary["steps"] / one, 1.7)


def lag() -> Iterator[bool]:
    """Players that trained with actors, against those that trained without, at equal steps."""
    for game, steps, *how in (
        (CONNECT_FOUR, 1_600_000, "--openings", 4),
        (OH_HELL, 800_000),
        (PETTINGZOO, 400_000, "--openings", 4),
    ):
        calls = [(game, steps, 1, 0, "--set", f"machine.actors={count}") for count in (2, 0)]
        score = head_to_head(*side_by_side(in_parts, calls), *how)["score"]
        yield judge(f"{game}, score with actors against without", score, at_least=0.45)


def wrong_moves() -> Iterator[bool]:
    with trained(CONNECT_FOUR, "--time", 600, *NO_AUDIT) as run:
        print(f"  {run.summary['steps']:,} steps")
        yield judge("Connect Four, 600 s, wrong moves", solver.wrong_moves(run.league), at_most=0.1)


if __name__ == "__main__":
    parts = extending, cores, lag, wrong_moves
    run_parts(__doc__, {part.__name__: part for part in parts})
