"""Stepping a slow game in worker processes, while the trainer's process runs the networks."""

from leaguectl.games.workers.game import WorkerGame, make_parallel_game

__all__ = ["WorkerGame", "make_parallel_game"]
