"""Whether a game moves in many small steps, as a real-time game does, and how small they are."""

from collections import defaultdict

import numpy as np

from leaguectl.core.policy import Turn
from leaguectl.core.spaces import flatten
from leaguectl.rollout.episodes import EpisodeBatch, Observer

LEAST_MOVES = 40
_MOST_EPISODES, _MOST_NUMBERS = 8, 4096
_LEAST_VALUES = 16
_MOST_CHANGE = 0.2
_LONGEST_HOLD, _LEAST_DECISIONS = 3, 100
"""A game that is over in a hundred ticks has coarse ticks, however smooth they look."""


class Motion(Observer):
    """Follows what each seat sees in the first few episodes of each batch."""

    def __init__(self) -> None:
        self._tracks: dict[tuple[int, int, int], list[np.ndarray]] = defaultdict(list)
        """By seat, batch and episode."""
        self._batches, self._is_at_once, self._has_masks = 0, False, False

    def started(self, batch: EpisodeBatch) -> None:
        self._batches += 1

    def acted(self, batch: EpisodeBatch, player: str, turn: Turn, actions: np.ndarray) -> None:
        assert turn.episodes is not None
        self._is_at_once |= bool(batch.acting.sum(axis=1).max() > 1)
        self._has_masks |= turn.masks is not None and not turn.masks.all()
        if self._could_be_real_time:
            seen = flatten(batch.game.seats[turn.seat].observation_space, turn.observations)
            seen = seen[:_MOST_EPISODES, :: 1 + seen.shape[1] // _MOST_NUMBERS].astype(np.float32)
            for episode, row in zip(turn.episodes.tolist(), seen, strict=False):
                if episode < _MOST_EPISODES:
                    self._tracks[turn.seat, self._batches, episode].append(row)

    def hold(self) -> int | None:
        """The most moves over which the game changes little; None if it is not real-time.

        It looks at the numbers that take many values and go both up and down, such as positions.
        One's change is its mean squared difference, as a share of that between any two moments.
        """
        long = {key: track for key, track in self._tracks.items() if len(track) >= LEAST_MOVES}
        if not long or not self._could_be_real_time:
            return None
        tracks = [np.array(track) for key, track in long.items() if key[0] == min(long)[0]]
        rows, steps = np.concatenate(tracks), _differences(tracks, 1)
        values = 1 + np.count_nonzero(np.diff(np.sort(rows, axis=0), axis=0), axis=0)
        moving = (values >= _LEAST_VALUES) & (steps > 0).any(axis=0) & (steps < 0).any(axis=0)
        if moving.sum() < 2 or not _have_momentum(tracks, moving).any():
            return None
        spread = 2 * rows[:, moving].var(axis=0)
        hold = None
        longest = np.clip(np.mean(list(map(len, tracks))) // _LEAST_DECISIONS, 1, _LONGEST_HOLD)
        for lag in range(1, int(longest) + 1):
            change = np.mean(_differences(tracks, lag)[:, moving] ** 2, axis=0) / spread
            if np.median(change) > _MOST_CHANGE:
                break
            hold = lag
        return hold

    @property
    def _could_be_real_time(self) -> bool:
        """Seats move at once, or in turn without masks, as in a parallel game's AEC form."""
        return self._is_at_once or not self._has_masks


def _have_momentum(tracks: list[np.ndarray], columns: np.ndarray) -> np.ndarray:
    """Whether each column's step is mostly like its last, as a ball's is and a score's is not.

    Medians leave out bounces and new serves.
    """
    steps = [np.diff(track[:, columns], axis=0) for track in tracks]
    joined = np.concatenate(steps)
    spread = np.median(abs(joined - np.median(joined, axis=0)), axis=0)
    return np.median(abs(_differences(steps, 1)), axis=0) < spread / 2


def _differences(tracks: list[np.ndarray], lag: int) -> np.ndarray:
    return np.concatenate([track[lag:] - track[:-lag] for track in tracks])
