"""An AEC game pays in two places: `env.rewards` after each step, and `last()` before each turn.

They should agree, and many games fill only one of them.
"""

import math
from collections import defaultdict
from typing import Any

Agent = Any


class RewardLedger:
    """One episode's rewards. `env.rewards` count at once, and `last()` adds what they miss."""

    def __init__(self) -> None:
        self.conflict: str | None = None
        """Set if the two disagree, and neither is plainly empty."""
        self._due: list[tuple[Agent, float]] = []
        self._since_turn: dict[Agent, float] = defaultdict(float)
        self._in_all: dict[Agent, float] = defaultdict(float)
        self._paid_by_last: set[Agent] = set()
        self._zeroed: set[Agent] = set()

    def stepped(self, rewards: dict[Agent, float]) -> None:
        for agent, reward in rewards.items():
            if reward != 0:
                self._due.append((agent, reward))
                self._since_turn[agent] += reward
                self._in_all[agent] += reward

    def turn(self, agent: Agent, last: float) -> None:
        """`last` is what `last()` pays `agent` as its turn comes."""
        if last == 0 and agent not in self._paid_by_last:
            return
        self._paid_by_last.add(agent)
        owed = self._since_turn.pop(agent, 0)
        # A game that never zeroes `_cumulative_rewards` shows a running total, at every turn.
        if not _equal(last, self._in_all[agent]):
            self._zeroed.add(agent)
        if _equal(last, owed) or agent not in self._zeroed:
            return
        if owed == 0:
            self._due.append((agent, last))
        elif self.conflict is None:
            self.conflict = (
                f"env.rewards gave {agent} {owed} since its last turn, and last() {last}"
            )

    def take(self) -> list[tuple[Agent, float]]:
        due, self._due = self._due, []
        return due


def _equal(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=1e-5, abs_tol=1e-6)
