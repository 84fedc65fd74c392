"""The learner actor: one process of one active player's learner."""

from collections.abc import Sequence
from dataclasses import dataclass
from time import perf_counter

import numpy as np
import ray
from ray import ObjectRef

from leaguectl.config.settings import LearnerSettings, RayLearnerSettings, Settings
from leaguectl.core.metrics import UpdateMetrics
from leaguectl.distributed import data_parallel
from leaguectl.distributed.node import set_up_process
from leaguectl.distributed.object_store import unpack
from leaguectl.learning.device import find_device, learner_precision, runs_in_numpy
from leaguectl.learning.learner import Learner
from leaguectl.networks.model_file import decode_model, encode_model
from leaguectl.rollout.collector import join_unrolls


@dataclass(frozen=True)
class LearnerSpec:
    """What makes a player's Learner, apart from its weights."""

    settings: LearnerSettings
    place: RayLearnerSettings
    privileged: Sequence[int]
    league: Settings


@dataclass(frozen=True)
class LearnerCheckpoint:
    """A learner between two updates. The driver keeps the last, so no node's loss can undo it."""

    state: bytes
    online: bytes
    ema: bytes


@dataclass(frozen=True)
class Update:
    """The result of an update."""

    checkpoint: LearnerCheckpoint
    metrics: UpdateMetrics
    seconds: float


class LearnerActor:
    """One process of a learner. All get the same calls, and only rank 0 sends results back."""

    def __init__(self, spec: LearnerSpec, rank: int) -> None:
        self._spec, self._rank, self._processes = spec, rank, spec.place.processes

    def host(self) -> tuple[str, int]:
        """Opens the rendezvous for the others, and returns its address."""
        self._store = data_parallel.open_store(ray.util.get_node_ip_address(), self._processes)
        return self._store.host, self._store.port

    def start(self, rendezvous: tuple[str, int] | None) -> None:
        place = self._spec.place
        self._device = find_device("cuda" if place.gpus else "cpu")
        self._precision = learner_precision(self._spec.league, self._device)
        in_numpy = runs_in_numpy(self._spec.league, self._device, self._precision)
        self._threads = set_up_process(place.cpus, in_numpy and self._processes == 1)
        if rendezvous is not None:
            if self._rank:
                self._store = data_parallel.find_store(*rendezvous, self._processes)
            host = ray.util.get_node_ip_address()
            data_parallel.join_group(self._store, self._rank, self._processes, host, place.gpus)

    def load(self, model: bytes, state: bytes | None) -> LearnerCheckpoint | None:
        """Starts afresh from `model`, or goes on from `state`."""
        spec, is_shared = self._spec, self._processes > 1
        self._learner = Learner(
            decode_model(model, "The learner's model", trust=True).to(self._device),
            spec.settings,
            spec.privileged,
            spec.league.seed,
            self._precision,
            data_parallel.parallel_algorithm(spec.settings.algorithm) if is_shared else None,
        )
        if state is not None:
            self._learner.load(state)
        return None if self._rank else self._checkpoint()

    def update(
        self, unroll_refs: list[ObjectRef], progress: float, seed: Sequence[int], staleness: int
    ) -> Update | None:
        """One update on the shards' unrolls, joined in the order given."""
        is_compressed = self._spec.league.ray.compress
        shards = [unpack(packed, is_compressed) for packed in ray.get(unroll_refs)]
        if not (unroll := join_unrolls(shards)):
            return None
        start = perf_counter()
        metrics = self._learner.update(unroll, progress, np.random.default_rng(seed), staleness)
        seconds = perf_counter() - start
        return None if self._rank else Update(self._checkpoint(), metrics, seconds)

    def _checkpoint(self) -> LearnerCheckpoint:
        learner = self._learner
        return LearnerCheckpoint(
            learner.save(), encode_model(learner.online), encode_model(learner.ema)
        )
