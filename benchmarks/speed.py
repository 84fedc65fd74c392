"""Speed and memory, beside the peers. Run: make bench, or python -m benchmarks.speed [PART]...

PEERS_PYTHON names an interpreter that has peers/requirements.txt installed.
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from unittest.mock import patch

import numpy as np

import leaguectl
from benchmarks.harness import judge, run_json, run_parts, train_in, trained
from leaguectl.core.policy import Turn
from leaguectl.core.records import Job, Match
from leaguectl.networks.network import Network
from leaguectl.policies.neural import NeuralPolicy
from leaguectl.rollout.episodes import EpisodeBatch, Observer
from leaguectl.session.open_league import open_league
from leaguectl.store.folder import Folder

HERE = Path(__file__).parent
REFERENCE = "-c", HERE / "reference.toml"
SECONDS, ROUNDS = 15, 3


def peer(script: str, *arguments: object) -> float:
    python = os.environ.get("PEERS_PYTHON", sys.executable)
    return run_json(python, HERE / "peers" / script, *arguments)[0]["steps_per_second"]


def ours(*arguments: object, updates: int = 100) -> float:
    """A budget in time would cut a slow game's batches, and the workloads would differ."""
    with trained(*arguments, *REFERENCE, "--iterations", updates) as run:
        return run.steady_rate()


def against_jax() -> Iterator[bool]:
    """The peer gets its best number of environments. We then take turns, since machines drift."""
    envs = max((256, 1024, 4096), key=lambda n: peer("pgx_ppo.py", "--envs", n, "--seconds", 3))
    rounds = []
    for _ in range(ROUNDS):
        theirs = peer("pgx_ppo.py", "--envs", envs, "--seconds", SECONDS)
        rounds.append((theirs, ours(), ours("openspiel:connect_four")))
        print(
            "  pgx {:,.0f}, built-in {:,.0f}, OpenSpiel's {:,.0f} steps/s".format(*rounds[-1]),
            flush=True,
        )
    yield judge("built-in / pgx", median(r[1] / r[0] for r in rounds), at_least=1.6)
    yield judge("OpenSpiel's / built-in", median(r[2] / r[1] for r in rounds), at_least=0.5)


def against_sb3() -> Iterator[bool]:
    game = "pettingzoo:classic/connect_four-v3"
    theirs, mine = peer("sb3_ppo.py", "--seconds", SECONDS), ours(game, updates=16)
    both = ours(game, "--workers", 2, updates=16)
    print(f"  MaskablePPO {theirs:,.0f}, ours {mine:,.0f}, with two workers {both:,.0f} steps/s")
    yield judge("PettingZoo's game / MaskablePPO", mine / theirs, at_least=1.5)


def against_torch() -> Iterator[bool]:
    """What the NumPy path gains. Both sides have one thread, and the fused loss."""

    def rate(game: str) -> float:
        with tempfile.TemporaryDirectory() as folder:
            config = {"machine": {"threads": 1, "precision": "float32"}, "eval": {"games": 8}}
            summary = leaguectl.train(game, league=folder, steps=300_000, config=config)
        return summary["steps_per_second"]

    for game in ("leduc_poker", "connect_four", "openspiel:breakthrough"):
        mine = rate(game)
        with patch.object(Network, "dense", return_value=None):
            yield judge(f"{game}, NumPy / torch", mine / rate(game), at_least=1.3)


def overhead() -> Iterator[bool]:
    with trained("kuhn_poker", "--time", SECONDS) as run:
        share = run.share_of_time("bookkeeping")
    yield judge("kuhn_poker, share of bookkeeping, evaluation included", share, at_most=0.1)


def snapshots() -> Iterator[bool]:
    """Two leagues grow their histories with tiny jobs, then run ordinary ones against them."""
    seconds, megabytes = [], []
    for count in (10, 1000):
        with tempfile.TemporaryDirectory() as folder:
            league, main = Path(folder), "players.main"
            growth = ("learner.batch=64", f"{main}.snapshot_every=1", "eval.games=16")
            train_in(
                league,
                "connect_four",
                "--preset",
                "selfplay",
                "--iterations",
                count,
                *_sets(growth),
            )
            usual = ("learner.batch=16384", f"{main}.snapshot_every=", "eval.games=")
            rules = (f"{main}.opponents.pfsp=1", f"{main}.opponents.beaters=0.2")
            before = Folder(league).read().state.counters
            run = train_in(league, "--iterations", count + 100, *_sets(usual + rules))
            seconds.append((run.summary["seconds"] - before.seconds) / 100)
            megabytes.append(run.peak_megabytes)
        print(
            f"  {count} snapshots: {1000 * seconds[-1]:.0f} ms a job, {megabytes[-1]:.0f} MB",
            flush=True,
        )
    yield judge("time per job, 1,000 snapshots / 10", seconds[1] / seconds[0], at_most=1.15)
    yield judge("extra megabytes", megabytes[1] - megabytes[0], at_most=100)


class HalfPrecisionGap(Observer):
    """How far bfloat16 moves a network's probabilities, over the positions that it meets."""

    def __init__(self, policy: NeuralPolicy) -> None:
        self.policy, self.gaps = policy, []

    def acted(self, batch: EpisodeBatch, player: str, turn: Turn, actions: np.ndarray) -> None:
        full = self.policy.probabilities(turn)
        self.policy.model.use_precision("bfloat16")
        self.gaps.extend(np.abs(self.policy.probabilities(turn) - full).max(axis=1))
        self.policy.model.use_precision("float32")


def memory() -> Iterator[bool]:
    with trained("connect_four", "--time", SECONDS) as run, open_league(run.league) as league:
        gap = HalfPrecisionGap(NeuralPolicy(league.policies.model(league.state.main)))
        league.play(Job(0, "main", (Match("main", 200),), 0), {"main": gap.policy}, [gap])
    print(
        f"  bfloat16's gap in probability: mean {np.mean(gap.gaps):.4f}, most {max(gap.gaps):.4f}"
    )
    yield judge("connect_four, peak megabytes", run.peak_megabytes, at_most=1000)


def _sets(assignments: tuple[str, ...]) -> list[str]:
    return [word for assignment in assignments for word in ("--set", assignment)]


PARTS = {
    "jax": against_jax,
    "sb3": against_sb3,
    "torch": against_torch,
    "overhead": overhead,
    "snapshots": snapshots,
    "memory": memory,
}

if __name__ == "__main__":
    run_parts(__doc__, PARTS)
