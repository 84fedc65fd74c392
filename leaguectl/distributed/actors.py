"""From the `[ray]` settings to actors that are placed, started and loaded."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import ray
from ray import ObjectRef

from leaguectl.config.settings import RayLearnerSettings, Settings
from leaguectl.core.errors import LeagueError, UsageError, WorkerLostError, unknown
from leaguectl.core.threads import usable_cores
from leaguectl.distributed import code_upload
from leaguectl.distributed.connection import connect
from leaguectl.distributed.inference_actor import InferenceActor
from leaguectl.distributed.learner_actor import LearnerSpec
from leaguectl.distributed.learner_group import LearnerGroup
from leaguectl.distributed.object_store import receive
from leaguectl.distributed.placement import PlacedActor, Resources, await_placement
from leaguectl.distributed.publisher import WeightPublisher, known_sources
from leaguectl.distributed.rollout_actor import RolloutActor
from leaguectl.distributed.rollout_pool import RolloutPool
from leaguectl.learning.ppo.actor_critic import privileged_sizes
from leaguectl.training.context import TrainingContext


class ActorSet:
    """All of a league's actors. They are asked for together, so that they start side by side."""

    def __init__(self, context: TrainingContext, publisher: WeightPublisher) -> None:
        self._context, self._settings, self.publisher = context, context.settings, publisher
        for name in (*context.settings.players, "initial"):
            context.policies.model(context.league.state.roster[name])  # Nodes trust what they get.
        own = context.settings.ray
        self.learners = {name: self._learner_group(name) for name in context.settings.players}
        revived = {"max_restarts": -1, "max_task_retries": -1, "max_concurrency": 100_000}
        resources = _inference_resources(context.settings)
        self.servers = [
            PlacedActor(InferenceActor, resources, context.settings, **revived)
            for _ in range(own.inference_actors)
        ]
        self.pool = RolloutPool(self._create, own.actors)
        learners = [placed for group in self.learners.values() for placed in group.members]
        workers = [worker.placed for worker in self.pool.workers]
        await_placement([*learners, *self.servers, *workers], own.patience)
        self._start()

    def _start(self) -> None:
        checkpoint, store = self._context.checkpoint, self._context.store
        states = {name: store.weights(key) for name, key in checkpoint.learners.items()}
        for name, group in self.learners.items():
            group.load(store.weights(checkpoint.state.roster[name].model_key), states.get(name))
        try:
            for server in self.servers:
                receive(server.actor.ping.remote())
        except WorkerLostError as error:
            raise LeagueError(f"An inference actor did not start. {error}") from error
        while self.pool.alive < len(self.pool.workers):
            for ref in ray.wait(list(self.pool.calls), timeout=1)[0]:
                self.pool.settle(ref)
            self.pool.check_alive(self._settings.ray.patience)
            if not any(
                worker.placed.is_placed() for worker in self.pool.workers if not worker.started
            ):
                break  # A node was lost meanwhile. Its actors join when there is room again.

    def _learner_group(self, name: str) -> LearnerGroup:
        settings = self._settings
        spec = LearnerSpec(
            settings.learner_of(name),
            _place(settings, name),
            privileged_sizes(self._context.game, settings.network.critic),
            settings,
        )
        resources = _learner_resources(settings, name)
        return LearnerGroup(
            spec, resources, settings.ray.patience, lambda: self.pool.free_resources()
        )

    def _create(self, index: int) -> tuple[PlacedActor, ObjectRef]:
        """Each rollout actor asks another inference actor first."""
        servers = [server.actor for server in self.servers]
        turn = index % max(1, len(servers))
        placed = PlacedActor(RolloutActor, _rollout_resources(self._settings))
        rotation = servers[turn:] + servers[:turn]
        return placed, placed.actor.start.remote(self._settings, rotation)


@contextmanager
def open_actors(address: str, context: TrainingContext) -> Iterator[ActorSet]:
    """Ray ends the actors and frees their places when the driver leaves."""
    own, sources = context.settings.ray, known_sources(context)
    requests = _requests(context.settings)
    largest, cores = max(requests, key=lambda resources: resources.cpus), usable_cores()
    if address == "local" and largest.cpus > cores:
        raise UsageError(
            f"This machine has {cores} cores, too few for {largest}. Lower {largest.setting}."
        )
    cpus = sum(math.ceil(resources.cpus) for resources in requests)
    with TemporaryDirectory(prefix="leaguectl-") as scratch:
        environment = code_upload.runtime_env(
            code_upload.gather(sources, own.include), Path(scratch)
        )
        with connect(address, cpus, environment, own.patience):
            if address == "local":
                _check_gpus(requests)
            yield ActorSet(context, WeightPublisher(context, sources))


def _check_gpus(requests: list[Resources]) -> None:
    """No more will come to a local Ray, so there is nothing to wait for."""
    wanted = sum(resources.gpus for resources in requests)
    there = ray.cluster_resources().get("GPU", 0)
    if wanted > there + 1e-9:
        setting = max(requests, key=lambda resources: resources.gpus).setting
        raise UsageError(
            f"This league asks for {wanted:g} GPU, and Ray finds {there:g} here. Lower {setting}."
        )


def _requests(settings: Settings) -> list[Resources]:
    own = settings.ray
    if strangers := own.learners.keys() - settings.players.keys():
        raise unknown("player in ray.learners:", min(strangers), settings.players)
    requests = [_rollout_resources(settings)] * own.actors
    requests += [_inference_resources(settings)] * own.inference_actors
    for name in settings.players:
        requests += [_learner_resources(settings, name)] * _place(settings, name).processes
    return requests


def _place(settings: Settings, name: str) -> RayLearnerSettings:
    return settings.ray.learners.get(name, RayLearnerSettings())


def _learner_resources(settings: Settings, name: str) -> Resources:
    place = _place(settings, name)
    return Resources(
        f"the learner of {name}", place.cpus, place.gpus, f"the numbers in ray.learners.{name}"
    )


def _rollout_resources(settings: Settings) -> Resources:
    return Resources("a rollout actor", settings.ray.actor_cpus, 0, "ray.actors or ray.actor_cpus")


def _inference_resources(settings: Settings) -> Resources:
    own, setting = settings.ray, "ray.inference_actors, ray.inference_cpus or ray.inference_gpus"
    return Resources("an inference actor", own.inference_cpus, own.inference_gpus, setting)
