"""What training tells its listeners."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from leaguectl.core.metrics import Audit, Metrics

Kind = Literal["progress", "evaluation", "snapshot", "notice", "commit", "audit"]
StopReason = Literal["budget", "stop_rule", "plateau", "interrupt"]


@dataclass(frozen=True)
class Event:
    kind: Kind
    iterations: int
    steps: int
    seconds: float
    spent: float
    """The share of the budget that is used up."""
    figures: dict[str, float] = field(default_factory=dict)
    """For `progress`, `evaluation` and `audit`: numbers by TensorBoard tag."""
    text: str = ""
    """For `snapshot`, its name. For `notice`, a sentence for the user."""
    metrics: Metrics = field(default_factory=Metrics, repr=False)
    """The records that `figures` were made from. They are not part of the public API."""


Listener = Callable[[Event], None]


@dataclass(frozen=True)
class Summary:
    """How a run ended. The counts are the league's totals; the rate is this run's."""

    league: str
    iterations: int
    steps: int
    games: int
    seconds: float
    steps_per_second: float
    stopped_by: StopReason
    dropped: int
    """Episodes that were dropped for a fault, under `game.max_fault_rate`."""
    audit: Audit | None
    """Of `best`."""
