"""What goes through Ray's object store: weights on their way out, and unrolls on their way back."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from typing import Any

import lz4.frame
import numpy as np
import ray
import safetensors.numpy
from ray import ObjectRef
from ray.exceptions import RayError, RayTaskError

from leaguectl.core.errors import WorkerLostError
from leaguectl.core.lru_cache import LRUCache
from leaguectl.distributed import code_upload
from leaguectl.networks.model import Model
from leaguectl.networks.model_file import decode_model
from leaguectl.networks.network import Precision
from leaguectl.rollout.collector import Unroll
from leaguectl.rollout.trajectory import Trajectory
from leaguectl.store.folder import key_of


class ActorLostError(WorkerLostError):
    """The actor that was called is gone, as opposed to something that it needed."""


def receive(ref: ObjectRef, timeout: float | None = None) -> Any:
    """`ray.get`, raising what the actor raised, or a WorkerLostError if Ray lost something."""
    try:
        return ray.get(ref, timeout=timeout)
    except RayTaskError as error:
        if not isinstance(error.cause, RayError):
            raise error.cause from error
        raise WorkerLostError(f"Data was lost with its node ({_gist(error.cause)}).") from error
    except ray.exceptions.GetTimeoutError:
        raise
    except RayError as error:
        raise ActorLostError(f"An actor was lost ({_gist(error)}).") from error


def _gist(error: BaseException) -> str:
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    return f"{type(error).__name__}: {lines[-1] if lines else '':.300}"


@dataclass(frozen=True)
class Weights:
    """One version of a model. Only an actor that lacks `key` fetches `data`."""

    key: str
    data: ObjectRef
    size: int
    transient: bool = False
    """An active player's, which the next update makes obsolete."""
    code: ObjectRef | None = None
    """Its encoder's files, if they are not in the runtime environment."""

    @classmethod
    def publish(cls, data: bytes, transient: bool = False) -> "Weights":
        return cls(key_of(data), ray.put(data), len(data), transient)


class ModelCache:
    """An actor's decoded models. Active players' last `versions` lie apart from the snapshots."""

    def __init__(self, megabytes: float, versions: int, device: str = "cpu") -> None:
        self._frozen: LRUCache[tuple[Model, int]] = LRUCache.of_megabytes(megabytes, lambda m: m[1])
        self._transient: LRUCache[tuple[Model, int]] = LRUCache(versions)
        self._device = device

    def model(self, weights: Weights, precision: Precision = "float32") -> Model:
        """Each precision has its own copy: a paused shard may still be using the other."""
        cache = self._transient if weights.transient else self._frozen
        return cache.get(f"{weights.key} {precision}", partial(self._fetch, weights, precision))[0]

    def _fetch(self, weights: Weights, precision: Precision) -> tuple[Model, int]:
        if weights.code is not None:
            code_upload.add_late_code(ray.get(weights.code))
        # In an inference actor, ray.get warns of blocking the event loop, from whatever thread.
        data = weights.data.future().result()
        model = decode_model(data, f"The model {weights.key}", trust=True)
        model.use_precision(precision)
        return model.to(self._device), weights.size


def pack(unroll: Unroll, compress: bool) -> bytes:
    columns = {
        f"{group}.{name}": np.ascontiguousarray(column)
        for group, trajectory in unroll.items()
        for name, column in trajectory.columns().items()
    }
    data = safetensors.numpy.save(columns)
    return lz4.frame.compress(data) if compress else data


def unpack(data: bytes, compressed: bool) -> Unroll:
    groups: dict[int, dict[str, np.ndarray]] = defaultdict(dict)
    columns = safetensors.numpy.load(lz4.frame.decompress(data) if compressed else data)
    for key, column in columns.items():
        group, _, name = key.partition(".")
        groups[int(group)][name] = column
    return {group: Trajectory(**groups[group]) for group in sorted(groups)}
