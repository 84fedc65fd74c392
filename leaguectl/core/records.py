"""What the league hands out, and what comes back."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from leaguectl.core.errors import UsageError
from leaguectl.core.places import Placings, places_of


@dataclass(frozen=True)
class Match:
    """Some episodes against one opponent. The job's own player as the opponent is self-play."""

    opponent: str
    episodes: int


@dataclass(frozen=True)
class Job:
    """Episodes for one player, in the order of its matches.

    Among three or more sides a pair still has two seatings: 0, where the player has one side and
    its opponent all the others, and 1, the reverse. `side` and `sides` then mean those.
    """

    number: int
    player: str
    matches: tuple[Match, ...]
    seed: int
    side: int | None = None
    """The player's side in every episode; None alternates, starting with side 0."""
    learn: bool = True
    """Whether the player trains on it, or is only measured."""
    lone: int | None = None
    """Among three or more sides, the lone one in the first episode. By the seed if unset."""
    openings: int = 0
    """Random moves that begin each episode. Episodes 2i and 2i + 1 then share them, and a seed."""
    random_start: int = 0
    """Each episode of self-play begins with up to so many random moves, to explore."""

    @property
    def episodes(self) -> int:
        return sum(match.episodes for match in self.matches)

    @property
    def players(self) -> list[str]:
        """The names of all who play in it, once each. Its own player is first."""
        return list(dict.fromkeys([self.player, *(match.opponent for match in self.matches)]))

    @cached_property
    def spans(self) -> list[tuple[str, slice]]:
        """Each opponent's name, with the slice of the episodes that it plays."""
        ends = np.cumsum([match.episodes for match in self.matches]).tolist()
        return [
            (match.opponent, slice(end - match.episodes, end))
            for match, end in zip(self.matches, ends, strict=True)
        ]

    @cached_property
    def sides(self) -> np.ndarray:
        """[episodes]: the player's side."""
        if self.side is None:
            return np.arange(self.episodes) & 1
        return np.full(self.episodes, self.side)

    def lone_sides(self, count: int) -> np.ndarray:
        """[episodes]: which of `count` sides is alone. It moves on when both have had it."""
        if count == 2:
            return np.zeros(self.episodes, int)
        first = (self.seed if self.lone is None else self.lone) % count
        return (first + np.arange(self.episodes) // (2 if self.side is None else 1)) % count

    def holds(self, count: int) -> np.ndarray:
        """[episodes, count] bool: the player's sides. The others are its opponent's."""
        is_lone = self.lone_sides(count) == np.arange(count)[:, None]
        return (is_lone == (self.sides == 0)).T


@dataclass(frozen=True)
class Outcomes:
    """How a job's episodes ended, in the job's order and from its player's view."""

    returns: np.ndarray
    """[episodes, 2]: the player's return, then the opponent's."""
    stated: np.ndarray | None = None
    """[episodes]: 1, 0 or -1 where the game says who won; NaN where the returns decide."""
    steps: int | None = None
    """Moves by the learner. One an episode if unset."""
    truncated: int = 0
    """Episodes that were cut short."""
    dropped: int = 0
    """Episodes that a game's or a bot's fault spoiled. Fresh ones took their place."""
    placings: Placings | None = None
    """Among three or more sides. `returns` are then means over each player's sides."""
    weights: np.ndarray | None = None
    """[episodes]: how many games each counts as in the league. One if unset."""

    @classmethod
    def of_sides(
        cls,
        job: Job,
        returns: ArrayLike,
        places: ArrayLike | None = None,
        steps: int | None = None,
    ) -> Self:
        """From every side's returns, [episodes, sides], in the episodes that `job.holds` seats.

        `places` has the same shape. Lower is better, and a NaN lets that episode's returns decide.
        """
        returns = np.asarray(returns, float)
        places = np.full_like(returns, np.nan) if places is None else np.asarray(places, float)
        if returns.shape[:-1] != (job.episodes,) or returns.shape[1] < 2:
            raise UsageError(f"Job {job.number} needs returns of shape ({job.episodes}, sides).")
        if places.shape != returns.shape:
            raise UsageError(f"Job {job.number} needs places of shape {returns.shape}, or None.")
        count, is_alone = returns.shape[1], job.sides == 0
        lone = job.lone_sides(count)
        if count == 2:
            (one, rest), placings = returns.T, None
            stated = np.sign(places[:, 1] - places[:, 0]) * np.where(is_alone, 1, -1)
        else:
            one = returns[np.arange(job.episodes), lone]
            rest = (returns.sum(axis=1) - one) / (count - 1)
            placings = Placings(places_of(returns, places), lone, is_alone)
            stated = np.where(np.isnan(places).any(axis=1), np.nan, placings.results())
        pair = np.where(is_alone, one, rest), np.where(is_alone, rest, one)
        return cls(np.stack(pair, axis=1), stated, steps, placings=placings)

    def results(self, paired: bool = False) -> np.ndarray:
        """[episodes]: 1, 0 or -1. With `paired`, episodes 2i and 2i + 1 share one result.

        Among three or more sides a result lies between those: see `Placings.results`.
        """
        if self.placings is not None:
            return _by_pair(self.placings.results(), paired)
        margins = _by_pair(self.returns[:, 0] - self.returns[:, 1], paired)
        stated = np.full(len(margins), np.nan) if self.stated is None else self.stated
        if paired:
            stated = _by_pair(stated, paired)
            stated = np.where(stated == 0, np.nan, stated)
        return np.sign(np.where(np.isnan(stated), margins, stated)).astype(np.int64)

    def ties(self, paired: bool = False) -> np.ndarray:
        """[episodes]: how much of each result is a draw."""
        if self.placings is None:
            return self.results(paired) == 0
        return _by_pair(self.placings.ties(), paired)

    def follow_returns(self, paired: bool = False) -> bool:
        """Whether no outcome or place that the game has stated overrules the returns."""
        if self.placings is not None:
            return self.stated is None or bool(np.isnan(self.stated).all())
        margins = _by_pair(self.returns[:, 0] - self.returns[:, 1], paired)
        return bool((np.sign(margins) == self.results(paired)).all())

    def counts(
        self, paired: bool = False, rows: np.ndarray | slice = slice(None)
    ) -> tuple[float, float, float]:
        """Wins, draws and losses, a pair as one game. Between two sides they are integers."""
        step = 2 if paired else 1
        results, draws = self.results(paired)[rows][::step], self.ties(paired)[rows][::step].sum()
        wins, losses = ((len(results) - draws + sign * results.sum()) / 2 for sign in (1, -1))
        if self.placings is None:
            return int(wins), int(draws), int(losses)
        return round(abs(float(wins)), 9), round(float(draws), 9), round(abs(float(losses)), 9)


def pair_means(values: np.ndarray) -> np.ndarray:
    """A row for each pair of episodes, 2i and 2i + 1, in which the players swap sides."""
    return (values[0::2] + values[1::2]) / 2


def _by_pair(values: np.ndarray, paired: bool) -> np.ndarray:
    return np.repeat(pair_means(values), 2) if paired else values


def split_job(job: Job, parts: int) -> list[Job]:
    """Up to `parts` runs of the job's episodes, in order, with every episode on its own side.

    The first has the job's seed, so that one actor plays what a local run would.
    """
    unit = 2 if job.side is None else 1
    units = math.ceil(job.episodes / unit)
    parts = min(parts, units)
    shards = []
    for part in range(parts):
        start, end = (unit * (units * i // parts) for i in (part, part + 1))
        counts = ((name, min(end, span.stop) - max(start, span.start)) for name, span in job.spans)
        matches = tuple(Match(name, count) for name, count in counts if count > 0)
        seed = int(np.random.default_rng([job.seed, 2, part]).integers(2**63)) if part else job.seed
        lone = (job.seed if job.lone is None else job.lone) + start // unit
        shards.append(replace(job, matches=matches, seed=seed, lone=lone))
    return shards


def join_outcomes(parts: Sequence[Outcomes]) -> Outcomes:
    """Joins the outcomes of a job that was played in parts. Each part must have `stated`."""
    placings = [vars(part.placings).values() for part in parts if part.placings]
    return Outcomes(
        returns=np.concatenate([part.returns for part in parts]),
        stated=np.concatenate([part.stated for part in parts]),
        steps=sum(part.steps or 0 for part in parts),
        truncated=sum(part.truncated for part in parts),
        dropped=sum(part.dropped for part in parts),
        placings=Placings(*map(np.concatenate, zip(*placings, strict=True))) if placings else None,
    )
