"""MaskablePPO through a league's environment. Run: python -m benchmarks.own_trainer [PART]..."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter

from stable_baselines3.common.vec_env import VecEnvWrapper

import leaguectl
from benchmarks.harness import judge, run_parts
from benchmarks.peers import sb3_ppo

ENVIRONMENTS, SECONDS = 256, 15


class Timed(VecEnvWrapper):
    """Adds up the time within the environment, its opponents' networks included."""

    seconds = 0.0

    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        return self._timed(self.venv.step_wait)

    def env_method(self, *arguments, **options):
        return self._timed(self.venv.env_method, *arguments, **options)

    def _timed(self, call, *arguments, **options):
        start = perf_counter()
        result = call(*arguments, **options)
        self.seconds += perf_counter() - start
        return result


def through_a_league(game: str) -> tuple[float, float]:
    """Steps a second against a frozen copy, as in the peer; and the environment's share."""
    with tempfile.TemporaryDirectory() as folder, leaguectl.open_league(folder, game) as league:
        model = sb3_ppo.make_model(env := Timed(league.sb3_env(ENVIRONMENTS)))
        model.save(file := Path(folder, "first.zip"))
        league.snapshot(file)
        model.learn(sb3_ppo.BATCH)
        env.seconds, start = 0.0, perf_counter()
        return sb3_ppo.steps_per_second(model, SECONDS), env.seconds / (perf_counter() - start)


def speed() -> Iterator[bool]:
    theirs = sb3_ppo.measure(ENVIRONMENTS, SECONDS)["steps_per_second"]
    ours = through_a_league("pettingzoo:classic/connect_four-v3")[0]
    built_in, share = through_a_league("connect_four")
    print(f"  wrapper {theirs:,.0f}, league {ours:,.0f}, built-in game {built_in:,.0f} steps/s")
    yield judge("PettingZoo's game, league / hand-written wrapper", ours / theirs, at_least=1)
    yield judge("built-in game, the environment's share of the time", share, at_most=0.2)


def example() -> Iterator[bool]:
    script = Path(__file__).parents[1] / "players" / "sb3_league.py"
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(2):
            subprocess.run([sys.executable, script, "--league", folder], check=True)
        (match,) = leaguectl.evaluate(folder, against="uniform")["results"]
    yield judge("two runs of 100,000 steps, score against uniform", match["score"], at_least=0.7)


if __name__ == "__main__":
    run_parts(__doc__, {"speed": speed, "example": example})
