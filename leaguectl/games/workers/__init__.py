"""Stepping a slow game in worker processes, while the trainer's process runs the networks."""

from leaguectl.games.workers.game import WorkerGame

__all__ = ["WorkerGame"]
