"""Whether a run should have actors or workers, when the user has not said."""

from time import perf_counter

from leaguectl.config.settings import Budget, Settings
from leaguectl.core.game import Game
from leaguectl.core.records import Job, Match
from leaguectl.core.stopwatch import Stopwatch
from leaguectl.core.threads import usable_cores
from leaguectl.games.uniform import Uniform
from leaguectl.rollout.play import EnvironmentLoop

_LEAST_BUDGET = 30
"""Seconds of training that repay starting the workers."""
_SLOW_MOVE = 30e-6
"""Seconds a move, above which the game's time outweighs that of waking them."""
_VERY_SLOW_MOVE = 1e-3
_TRIAL_SECONDS, _TRIAL_EPISODES = 0.1, 32
_MOST_WORKERS, _MOST_ACTORS = 8, 16
_LEAST_ITERATIONS = 100


def obstacle_to_actors(settings: Settings) -> str | None:
    """Why actors cannot play this league's jobs, if they cannot."""
    if settings.game.name.startswith("__main__:"):
        return f"they cannot import {settings.game.name}. Put the game in a file of its own"
    if settings.has_long_episodes or any(settings.learner_of(p).unroll for p in settings.players):
        return "they play whole episodes. Leave out learner.episodes and learner.unroll"
    return "each steps the game itself. Leave out workers" if settings.machine.workers else None


def paying_actors(settings: Settings, is_enumerated: bool) -> int:
    """How many actors are worth starting. It reads no clock, so that a run repeats.

    In a game small enough to enumerate, play is cheap, and a lag would feed its cycles.
    """
    machine, steps = settings.machine, _LEAST_ITERATIONS * settings.learner.batch
    least = Budget(iterations=_LEAST_ITERATIONS, steps=min(steps, 2**62), time=_LEAST_BUDGET)
    suits = settings.network.runs_in_numpy and machine.workers is None and not is_enumerated
    if settings.budget.is_below(least) or not suits or obstacle_to_actors(settings):
        return 0
    return min(machine.threads or usable_cores(), _MOST_ACTORS) // 2 * 2


def paying_workers(settings: Settings, game: Game, seconds_trained: float) -> int:
    """How many workers are worth starting. It is 0 without a time budget, as it uses a clock."""
    cores = min(usable_cores(), game.max_episodes, _MOST_WORKERS)
    is_long = (settings.budget.time or 0) - seconds_trained >= _LEAST_BUDGET
    must_stay = settings.game.name.startswith("__main__:") or settings.network.values_afterstates
    if cores < 2 or not is_long or must_stay:
        return 0
    # One episode first: a batch of a very slow game would take long to make a single move.
    trials = (1, _VERY_SLOW_MOVE), (_TRIAL_EPISODES, _SLOW_MOVE)
    return cores * any(move_seconds(settings, game, count) > slow for count, slow in trials)


def move_seconds(settings: Settings, game: Game, episodes: int) -> float:
    """The game's own time for a random move, with its share of the reset left out."""
    job, stopwatch = Job(-1, "uniform", (Match("uniform", episodes),), seed=0), Stopwatch()
    policies = {"uniform": Uniform(game.seats)}
    start, moves, running, first = perf_counter(), 0, 0, 0.0
    for batch in EnvironmentLoop(game, settings.game, job, policies, stopwatch=stopwatch):
        first = first or stopwatch.seconds["game"]
        moves, running = moves + running, int(batch.live.sum())
        if not running or (moves and perf_counter() - start > _TRIAL_SECONDS):
            break
    return max(stopwatch.seconds["game"] - first, 1e-9) / max(moves, 1)
