"""Whether a run should step its game in worker processes, when the user has not said."""

from time import perf_counter

from leaguectl.config.settings import Settings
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
_MOST_WORKERS = 8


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
