"""Strength against time, over one long run. Run: python -m benchmarks.curves [PART]...

Each part is `train GAME --time 3600` on one core. Connect Four needs `pip install bitbully`.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import leaguectl
from benchmarks import solver, tabletop
from benchmarks.harness import judge, run_parts
from benchmarks.one_core import train
from benchmarks.stock_bots import simple_gin
from leaguectl.store.folder import Folder

HOUR = 3600
MOMENTS = 60, 150, 300, 600, 1200, 2400, HOUR


def snapshots(league: str) -> Iterator[str]:
    """The main's snapshot that is nearest to each of the moments."""
    folder = Folder(Path(league))
    names = {player.name for player in folder.read().state.roster}
    entries = [entry for entry in folder.history() if f"main@{entry.iterations}" in names]
    for moment in MOMENTS:
        entry = min(entries, key=lambda entry: abs(entry.seconds - moment))
        print(f"  after {entry.seconds:,.0f} s and {entry.steps:,} steps:", flush=True)
        yield f"main@{entry.iterations}"


def connect_four() -> Iterator[bool]:
    league, shares = train("openspiel:connect_four", HOUR, 0), []
    for snapshot in snapshots(league):
        shares.append(solver.wrong_moves(league, snapshot))
        print(f"  {shares[-1]:.1%} wrong moves", flush=True)
    gain = shares[MOMENTS.index(600)] - shares[-1]
    yield judge("Connect Four, fall in wrong moves from 600 s to an hour", gain, at_least=0.02)


def gin() -> Iterator[bool]:
    league, points = train("openspiel:gin_rummy", HOUR, 0), []
    for snapshot in snapshots(league):
        ours = partial(leaguectl.load_player(league, snapshot, seed=0).act_in, greedy=True)
        points.append(tabletop.mean(tabletop.margins("gin_rummy", ours, simple_gin, 1000) / 2))
    gain = points[-1] - points[MOMENTS.index(600)]
    yield judge("Gin rummy, rise in points a hand from 600 s to an hour", gain, at_least=2)


if __name__ == "__main__":
    run_parts(__doc__, {part.__name__: part for part in (connect_four, gin)})
