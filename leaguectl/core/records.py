"""What the league hands out, and what comes back."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Match:
    """Some episodes against one opponent. The job's own player as the opponent is self-play."""

    opponent: str
    episodes: int


@dataclass(frozen=True)
class Job:
    """Episodes for one player, in the order of its matches."""

    number: int
    player: str
    matches: tuple[Match, ...]
    seed: int
    side: int | None = None
    """The player's side in every episode; None alternates, starting with side 0."""
    learn: bool = True
    """Whether the player trains on it, or is only measured."""

    @property
    def episodes(self) -> int:
        return sum(match.episodes for match in self.matches)

    @cached_property
    def spans(self) -> list[tuple[str, slice]]:
        """Each opponent with its episodes."""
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

    def results(self, paired: bool = False) -> np.ndarray:
        """[episodes]: 1, 0 or -1. With `paired`, episodes 2i and 2i + 1 share one result."""
        margins = self.returns[:, 0] - self.returns[:, 1]
        stated = np.full(len(margins), np.nan) if self.stated is None else self.stated
        if paired:
            margins, stated = (np.repeat(v[0::2] + v[1::2], 2) for v in (margins, stated))
            stated = np.where(stated == 0, np.nan, stated)
        return np.sign(np.where(np.isnan(stated), margins, stated)).astype(np.int64)


def join_outcomes(parts: Sequence[Outcomes]) -> Outcomes:
    """Of a job that was played in parts, each of which has `stated` and `steps`."""
    return Outcomes(
        returns=np.concatenate([part.returns for part in parts]),
        stated=np.concatenate([part.stated for part in parts]),
        steps=sum(part.steps or 0 for part in parts),
        truncated=sum(part.truncated for part in parts),
        dropped=sum(part.dropped for part in parts),
    )
