"""An actor with the resources reserved for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from time import monotonic
from typing import Any

import ray
from ray.util.placement_group import placement_group, remove_placement_group
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

from leaguectl.core.errors import UsageError


@dataclass(frozen=True)
class Resources:
    """What one process asks for, and the setting that says so."""

    who: str
    cpus: float
    gpus: float
    setting: str

    def __str__(self) -> str:
        gpus = f", {self.gpus:g} GPU" if self.gpus else ""
        return f"{self.who} ({self.cpus:g} CPU{gpus})"


class PlacedActor:
    """An actor in a placement group of its own, which tells "no room" from "slow to start"."""

    def __init__(self, kind: type, resources: Resources, *arguments: Any, **options: Any) -> None:
        self.resources = resources
        self._group = placement_group([{"CPU": resources.cpus, "GPU": resources.gpus}])
        options |= {"num_cpus": resources.cpus, "num_gpus": resources.gpus}
        options["scheduling_strategy"] = PlacementGroupSchedulingStrategy(self._group)
        self.actor: Any = ray.remote(kind).options(**options).remote(*arguments)

    def is_placed(self, wait: float = 0) -> bool:
        if wait:
            return self._group.wait(wait)
        return ray.util.placement_group_table(self._group).get("state") == "CREATED"

    def close(self) -> None:
        ray.kill(self.actor)
        remove_placement_group(self._group)


def await_placement(members: Sequence[PlacedActor], patience: float) -> None:
    """Returns once all are placed. An autoscaler has `patience` seconds to add nodes."""
    deadline = monotonic() + patience
    for placed in members:
        while not placed.is_placed(wait=1):
            if monotonic() > deadline:
                raise UsageError(
                    unplaced_message(placed.resources, patience, [p.resources for p in members])
                )


def unplaced_message(
    resources: Resources, patience: float, everything: Sequence[Resources] = ()
) -> str:
    has = ray.cluster_resources()
    cpus, gpus = sum(each.cpus for each in everything), sum(each.gpus for each in everything)
    asked = f", and this league asks for {cpus:g} and {gpus:g}" if everything else ""
    return (
        f"In {patience:g} s, no node had room for {resources}. The cluster has "
        f"{has.get('CPU', 0):g} CPU and {has.get('GPU', 0):g} GPU in all{asked}. "
        f"Lower {resources.setting}, add nodes, or raise ray.patience if they are on their way."
    )
