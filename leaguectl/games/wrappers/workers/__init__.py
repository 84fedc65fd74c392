"""Stepping a slow game in worker processes, while the trainer's process runs the networks."""

from leaguectl.games.wrappers.workers.game import WorkerGame, local_game, make_parallel_game

__all__ = ["WorkerGame", "local_game", "make_parallel_game"]
