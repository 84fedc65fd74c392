"""The learner actor: one process of one active player's learner."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from time import perf_counter

import numpy as np
import ray
from ray import ObjectRef

from leaguectl.core.settings import LearnerSettings, RayLearnerSettings
from leaguectl.learning.learner import Learner
from leaguectl.learning.ppo import PPO
from leaguectl.policies.model_file import decode_model, encode_model
from leaguectl.rollout.trajectory import join
from leaguectl.training.cluster import parallel
from leaguectl.training.cluster.cargo import unpack
from leaguectl.training.cluster.node import settle_in
from leaguectl.training.machine import find_device


@dataclass(frozen=True)
class Recipe:
    """What makes a player's Learner, apart from its weights."""

    settings: LearnerSettings
    place: RayLearnerSettings
    hidden: Sequence[int]
    seed: int
    bfloat16: bool
    in_numpy: bool
    compressed: bool


@dataclass(frozen=True)
class Checkpoint:
    """A learner between two updates. The driver keeps the last, so no node's loss can undo it."""

    state: bytes
    live: bytes
    player: bytes


@dataclass(frozen=True)
class Update:
    """The result of an update."""

    checkpoint: Checkpoint
    statistics: dict[str, float]
    seconds: float


class LearnerActor:
    """All of a player's processes get the same calls. Only the first sends results back."""

    def __init__(self, recipe: Recipe, rank: int) -> None:
        self._recipe, self._rank, self._processes = recipe, rank, recipe.place.processes

    def host(self) -> tuple[str, int]:
        """Opens the meeting point for the others, and returns its address."""
        self._store = parallel.open_store(ray.util.get_node_ip_address(), self._processes)
        return self._store.host, self._store.port

    def start(self, meeting: tuple[str, int] | None) -> None:
        place = self._recipe.place
        self._device = find_device("cuda" if place.gpus else "cpu")
        self._threads = settle_in(place.cpus, self._recipe.in_numpy and self._processes == 1)
        if meeting is not None:
            if self._rank:
                self._store = parallel.find_store(*meeting, self._processes)
            parallel.join_group(self._store, self._rank, self._processes, self._device)

    def load(self, model: bytes, state: bytes | None) -> Checkpoint | None:
        """Starts afresh from `model`, or goes on from `state`."""
        recipe = self._recipe
        self._learner = Learner(
            decode_model(model, "The learner's model", trust=True).to(self._device),
            recipe.settings,
            recipe.hidden,
            recipe.seed,
            recipe.bfloat16,
            algorithm=parallel.ParallelPPO if self._processes > 1 else PPO,
        )
        if state is not None:
            self._learner.load(state)
        return None if self._rank else self._checkpoint()

    def update(
        self, parcels: list[ObjectRef], progress: float, seed: Sequence[int], staleness: int
    ) -> Update | None:
        """One update on the shards' unrolls, joined in the order given."""
        parts = defaultdict(list)
        for parcel in ray.get(parcels):
            for group, trajectory in unpack(parcel, self._recipe.compressed).items():
                parts[group].append(trajectory)
        if not (unroll := {group: join(parts[group]) for group in sorted(parts)}):
            return None
        start = perf_counter()
        statistics = self._learner.update(unroll, progress, np.random.default_rng(seed), staleness)
        seconds = perf_counter() - start
        return None if self._rank else Update(self._checkpoint(), statistics, seconds)

    def _checkpoint(self) -> Checkpoint:
        learner = self._learner
        return Checkpoint(learner.save(), encode_model(learner.live), encode_model(learner.player))
