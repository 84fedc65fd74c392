"""A tournament's matches: in this process, or in several once they prove slow."""

import multiprocessing
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from time import perf_counter

from leaguectl.core.errors import LeagueError
from leaguectl.core.records import Job
from leaguectl.core.remarks import remarks_to
from leaguectl.core.threads import usable_cores, use_threads
from leaguectl.games.wrappers.workers.lifetime import live_with_parent
from leaguectl.matches.play import GamesPlayed, play_games
from leaguectl.session.open_league import OpenLeague, open_league
from leaguectl.usercode.imports import installed_paths

_SECONDS_TO_PAY = 15
"""Workers start only if this much play remains, since each takes a few seconds to start."""
_MOST_WORKERS = 8


class MatchPool:
    """Plays jobs here or in workers. Each job has its own seed, so the results are the same."""

    def __init__(
        self, opened: OpenLeague, league: Path, move_time: float, workers: int | None
    ) -> None:
        self._opened, self._league, self._move_time = opened, league, move_time
        self._workers = workers
        self._executor: ProcessPoolExecutor | None = None
        self._others = set(multiprocessing.active_children())
        self._seconds, self._episodes = 0.0, 0

    def play(self, jobs: Sequence[Job], episodes_left: int) -> Iterator[GamesPlayed]:
        """Yields the jobs' games in order. `episodes_left` counts these and all later jobs."""
        for index, job in enumerate(jobs):
            if executor := self._start_if_it_pays(episodes_left):
                try:
                    yield from executor.map(_play_in_worker, jobs[index:])
                except BrokenExecutor:
                    raise LeagueError(
                        "A bot or the game crashed in a worker. Earlier rounds are recorded. "
                        "With --workers 0 the message names the file."
                    ) from None
                return
            start = perf_counter()
            played = _play(self._opened, job, self._move_time)
            self._seconds += perf_counter() - start
            self._episodes += job.episodes
            yield played

    def close(self) -> None:
        if self._executor:
            for process in set(multiprocessing.active_children()) - self._others:
                process.kill()
            self._executor.shutdown(cancel_futures=True)

    def _start_if_it_pays(self, episodes_left: int) -> ProcessPoolExecutor | None:
        workers = self._workers
        is_slow = (
            self._seconds > 1 and self._seconds / self._episodes * episodes_left > _SECONDS_TO_PAY
        )
        if workers is None and is_slow and usable_cores() > 1:
            workers = min(usable_cores(), _MOST_WORKERS)
        if workers and not self._executor:
            spawn = multiprocessing.get_context("spawn")
            setup = self._league, self._move_time, installed_paths()
            self._executor = ProcessPoolExecutor(workers, spawn, _open_in_worker, setup)
        return self._executor


def _play(opened: OpenLeague, job: Job, move_time: float) -> GamesPlayed:
    policies = {name: opened.policy(name) for name in (job.player, job.matches[0].opponent)}
    return play_games(opened, job, policies, move_time=move_time)


_lifetime = ExitStack()
_worker: list[tuple[OpenLeague, float]] = []


def _open_in_worker(league: Path, move_time: float, paths: list[str]) -> None:
    """Opens the league in a worker. The parent has checked trust and shown any warnings."""
    live_with_parent()
    sys.path[:] = paths
    _lifetime.enter_context(remarks_to(lambda _: None))
    _worker.append((_lifetime.enter_context(open_league(league, trust=True)), move_time))
    _lifetime.enter_context(use_threads(1))


def _play_in_worker(job: Job) -> GamesPlayed:
    opened, move_time = _worker[0]
    return _play(opened, job, move_time)
