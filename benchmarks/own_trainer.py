"""MaskablePPO through a league's environment. Run: python -m benchmarks.own_trainer [PART]..."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from time import perf_counter
from unittest.mock import patch

import leaguectl
from benchmarks.harness import judge, run_parts
from benchmarks.peers import sb3_ppo
from leaguectl.external.sb3_env import Sb3Env
from leaguectl.policies.foreign.sb3 import Sb3Policy

ENVIRONMENTS, SECONDS = 256, 15


class Clock:
    seconds = 0.0

    def timing(self, owner: type, method: str) -> AbstractContextManager:
        """Within the block, it adds up the time in that method."""
        call = getattr(owner, method)

        def timed(*arguments, **options):
            start = perf_counter()
            result = call(*arguments, **options)
            self.seconds += perf_counter() - start
            return result

        return patch.object(owner, method, timed)


def through_a_league(
    game: str, workers: int = 0, epochs: int | None = None
) -> tuple[float, float, float]:
    """Steps a second against a frozen copy, as in the peer.

    Then the environment's share of the time, without the opponent's SB3 policy and with it.
    """
    with tempfile.TemporaryDirectory() as folder, leaguectl.open_league(folder, game) as league:
        model = sb3_ppo.make_model(league.sb3_env(ENVIRONMENTS, workers))
        model.n_epochs = epochs or model.n_epochs
        model.save(file := Path(folder, "first.zip"))
        league.snapshot(file)
        model.learn(sb3_ppo.BATCH)
        env, opponent, start = Clock(), Clock(), perf_counter()
        with (
            env.timing(Sb3Env, "step_wait"),
            env.timing(Sb3Env, "env_method"),
            opponent.timing(Sb3Policy, "act"),
        ):
            rate = sb3_ppo.steps_per_second(model, SECONDS)
        seconds = perf_counter() - start
    return rate, (env.seconds - opponent.seconds) / seconds, env.seconds / seconds


def speed() -> Iterator[bool]:
    game = "pettingzoo:classic/connect_four-v3"
    theirs = sb3_ppo.measure(ENVIRONMENTS, SECONDS)["steps_per_second"]
    ours, with_workers = (through_a_league(game, workers)[0] for workers in (0, 2))
    print(
        f"  wrapper {theirs:,.0f}, league {ours:,.0f}, with two workers {with_workers:,.0f} steps/s"
    )
    yield judge("PettingZoo's game, league / hand-written wrapper", ours / theirs, at_least=1)


def share() -> Iterator[bool]:
    """With the reference workload's 2 epochs, and with SB3's usual 10."""
    for epochs in (2, 10):
        rate, ours, with_opponent = through_a_league("connect_four", epochs=epochs)
        print(f"  {rate:,.0f} steps/s; the share with the opponent's policy: {with_opponent:.2f}")
        yield judge(f"built-in game, {epochs} epochs, our share of the time", ours, at_most=0.2)


def example() -> Iterator[bool]:
    script = Path(__file__).parents[1] / "players" / "sb3_league.py"
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(2):
            subprocess.run([sys.executable, script, "--league", folder], check=True)
        (match,) = leaguectl.evaluate(folder, against="uniform")["results"]
    yield judge("two runs of 100,000 steps, score against uniform", match["score"], at_least=0.7)


if __name__ == "__main__":
    run_parts(__doc__, {"speed": speed, "share": share, "example": example})
