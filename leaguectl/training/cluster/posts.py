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
class Need:
    """What one process asks for, and the setting that says so."""

    who: str
    cpus: float
    gpus: float
    setting: str

    def __str__(self) -> str:
        return f"{self.who} ({self.cpus:g} CPU" + f", {self.gpus:g} GPU" * bool(self.gpus) + ")"


class Post:
    """The reservation is a placement group, which tells "no room" from "slow to start"."""

    def __init__(self, kind: type, need: Need, *arguments: Any, **options: Any) -> None:
        self.need = need
        self._group = placement_group([{"CPU": need.cpus, "GPU": need.gpus}])
        self.actor: Any = (
            ray.remote(kind)
            .options(
                num_cpus=need.cpus,
                num_gpus=need.gpus,
                scheduling_strategy=PlacementGroupSchedulingStrategy(self._group),
                **options,
            )
            .remote(*arguments)
        )

    def is_placed(self, wait: float = 0) -> bool:
        return self._group.wait(wait) if wait else _state(self._group) == "CREATED"

    def close(self) -> None:
        ray.kill(self.actor)
        remove_placement_group(self._group)


def _state(group: Any) -> str:
    return ray.util.placement_group_table(group).get("state", "")


def await_room(posts: Sequence[Post], patience: float) -> None:
    """Returns once all are placed. An autoscaler has `patience` seconds to add nodes."""
    deadline = monotonic() + patience
    for post in posts:
        while not post.is_placed(wait=1):
            if monotonic() > deadline:
                raise UsageError(no_room(post.need, patience, [p.need for p in posts]))


def no_room(need: Need, patience: float, everything: Sequence[Need] = ()) -> str:
    has = ray.cluster_resources()
    cpus, gpus = sum(n.cpus for n in everything), sum(n.gpus for n in everything)
    return (
        f"In {patience:g} s, no node had room for {need}. The cluster has "
        f"{has.get('CPU', 0):g} CPU and {has.get('GPU', 0):g} GPU in all"
        + f", and this league asks for {cpus:g} and {gpus:g}" * bool(everything)
        + f". Lower {need.setting}, add nodes, or raise ray.patience if they are on their way."
    )
