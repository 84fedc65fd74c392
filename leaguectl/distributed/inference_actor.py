"""Inference actors: they run the networks for many rollout actors, a batch at a time."""

import asyncio
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import ray
import torch
from ray.actor import ActorHandle

from leaguectl.config.settings import RaySettings, Settings
from leaguectl.core.errors import LeagueError, WorkerLostError
from leaguectl.core.policy import Turn
from leaguectl.distributed import code_upload, sharding
from leaguectl.distributed.object_store import ModelCache, Weights, receive
from leaguectl.networks.heads import Outputs
from leaguectl.networks.model import Model, Prediction
from leaguectl.networks.network import Precision
from leaguectl.policies.neural import NeuralPolicy

InferenceReply = tuple[Outputs[np.ndarray], np.ndarray | None]
"""A network's outputs, and its next state."""


@dataclass(frozen=True)
class InferenceRequest:
    weights: Weights
    precision: Precision
    group: int
    inputs: np.ndarray
    state: np.ndarray | None


@dataclass
class _Batch:
    """Requests for one network, and the callers that wait for the replies."""

    timer: asyncio.TimerHandle
    requests: list[InferenceRequest] = field(default_factory=list)
    futures: list[asyncio.Future[InferenceReply]] = field(default_factory=list)
    rows: int = 0


class InferenceActor:
    """Batches requests by network. It holds only a cache, so Ray can restart it by itself."""

    def __init__(self, settings: Settings) -> None:
        code_upload.use_uploaded_code()
        self._settings = own = settings.ray
        versions = 2 * len(settings.players) * (sharding.staleness_bound(own) + 1)
        device = "cuda" if own.inference_gpus else "cpu"
        self._models = ModelCache(settings.machine.cache_megabytes, versions, device)
        self._batches: dict[tuple[str, Precision, int], _Batch] = {}
        threads = max(1, int(own.inference_cpus))
        self._worker = ThreadPoolExecutor(1, initializer=partial(torch.set_num_threads, threads))

    async def ping(self) -> None:
        pass

    async def answer(self, request: InferenceRequest) -> InferenceReply:
        loop = asyncio.get_running_loop()
        key = request.weights.key, request.precision, request.group
        if key not in self._batches:
            timer = loop.call_later(self._settings.inference_wait, self._run, key)
            self._batches[key] = _Batch(timer)
        batch = self._batches[key]
        batch.requests.append(request)
        batch.futures.append(future := loop.create_future())
        batch.rows += len(request.inputs)
        if batch.rows >= self._settings.inference_batch:
            self._run(key)
        return await future

    def _run(self, key: tuple[str, Precision, int]) -> None:
        batch = self._batches.pop(key)
        batch.timer.cancel()
        # In a thread, so that the next batch gathers meanwhile.
        work = asyncio.get_running_loop().run_in_executor(
            self._worker, self._forward, batch.requests
        )
        work.add_done_callback(partial(_distribute, batch.futures))

    def _forward(self, requests: Sequence[InferenceRequest]) -> list[InferenceReply]:
        first = requests[0]
        network = self._models.model(first.weights, first.precision).networks[first.group]
        inputs = network.tensor(np.concatenate([request.inputs for request in requests]))
        states = [request.state for request in requests if request.state is not None]
        with torch.inference_mode():
            outputs, state = network(inputs, network.tensor(np.vstack(states)) if states else None)
        cuts = np.cumsum([len(request.inputs) for request in requests[:-1]], dtype=int)
        after = [None] * len(requests) if state is None else np.split(state.cpu().numpy(), cuts)
        parts = map(Outputs, *(np.split(each.cpu().numpy(), cuts) for each in outputs))
        return list(zip(parts, after, strict=True))


def _distribute(
    futures: Sequence[asyncio.Future[InferenceReply]], work: asyncio.Future[list[InferenceReply]]
) -> None:
    for index, future in enumerate(futures):
        if error := work.exception():
            future.set_exception(error)
        else:
            future.set_result(work.result()[index])


class Client:
    """A rollout actor's client of the inference actors. It stays with one while that answers."""

    def __init__(self, servers: Sequence[ActorHandle], settings: RaySettings) -> None:
        self._servers, self._settings = deque(servers), settings

    def ask(self, request: InferenceRequest) -> InferenceReply:
        timeout, attempts = self._settings.inference_timeout, self._settings.inference_retries + 1
        for _ in range(attempts):
            try:
                outputs, state = receive(self._servers[0].answer.remote(request), timeout)
            except (ray.exceptions.GetTimeoutError, WorkerLostError):
                self._servers.rotate(-1)
            else:
                # Ray's arrays are read-only, which torch refuses.
                return Outputs(*map(np.array, outputs)), state
        raise LeagueError(
            f"No inference actor answered in {attempts} tries of {timeout:g} s. Raise "
            "ray.inference_timeout, or give them more with ray.inference_actors."
        )


class RemotePolicy(NeuralPolicy):
    """Draws its moves here, from outputs computed elsewhere. `shape` lends only its layout."""

    def __init__(
        self, shape: Model, client: Client, weights: Weights, precision: Precision
    ) -> None:
        super().__init__(shape)
        self.weights, self._client, self._precision = weights, client, precision

    def forward(self, turn: Turn) -> Prediction:
        inputs = self.model.inputs(turn.seat, turn.observations)
        group = self.model.group_of[turn.seat]
        request = InferenceRequest(self.weights, self._precision, group, inputs, turn.state)
        return Prediction(inputs, *self._client.ask(request))
