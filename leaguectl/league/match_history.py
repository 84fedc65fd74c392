"""What a league remembers of its matches, beyond their results."""

from dataclasses import dataclass, field

import numpy as np

_MOST_STARTS = 4096
"""Remembered for one pair. Where there are more, they seldom come up twice."""


@dataclass
class MatchHistory:
    """The names of its fields are stored, and its keys are text, as JSON's are."""

    digests: dict[str, str] = field(default_factory=dict)
    """By a bot's id: the hash of its file when it joined."""
    games: dict[str, dict[str, int] | None] = field(default_factory=dict)
    """By pair: the fingerprint of the game that follows each start. None if those vary."""
    pair_scores: dict[str, dict[str, int]] = field(default_factory=dict)
    """By match that `eval` has recorded: how many pairs of games had each score."""

    def fresh(self, pair: str, starts: np.ndarray, fingerprints: np.ndarray) -> np.ndarray:
        """[games] bool: those that are no mere replay. A start is a seating and an opening.

        Once one start has led to two different games, the pair's play is random. Games that then
        coincide are independent draws, as they must be in a matrix game, and all of them count.
        """
        is_fresh = np.ones(len(starts), bool)
        if (known := self.games.setdefault(pair, {})) is None:
            return is_fresh
        short = (fingerprints >> np.uint64(32)).tolist()
        for row, start in enumerate(f"{start:x}" for start in starts.tolist()):
            if not fingerprints[row]:  # It says nothing of the players' moves.
                continue
            if known.get(start, short[row]) != short[row]:
                self.games[pair] = None
                return np.ones_like(is_fresh)
            is_fresh[row] = start not in known
            if len(known) < _MOST_STARTS:
                known[start] = short[row]
        return is_fresh
