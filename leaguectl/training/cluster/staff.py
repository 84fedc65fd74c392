"""From the `[ray]` settings to actors that are placed, started and loaded."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import ray
from ray import ObjectRef

from leaguectl.core.errors import LeagueError, UsageError, WorkerLostError, unknown
from leaguectl.core.settings import RayLearnerSettings, Settings
from leaguectl.learning.actor_critic import hidden_sizes
from leaguectl.training.cluster import shipping
from leaguectl.training.cluster.cargo import receive
from leaguectl.training.cluster.connection import connect
from leaguectl.training.cluster.depot import Depot, known_sources
from leaguectl.training.cluster.inference import InferenceActor
from leaguectl.training.cluster.learner import Recipe
from leaguectl.training.cluster.pool import Pool
from leaguectl.training.cluster.posts import Need, Post, await_room
from leaguectl.training.cluster.rollout import RolloutActor
from leaguectl.training.cluster.team import Team
from leaguectl.training.machine import runs_in_numpy
from leaguectl.training.setup import Venue


class Staff:
    """All of a league's actors. They are asked for together, so that they start side by side."""

    def __init__(self, venue: Venue, depot: Depot) -> None:
        self._venue, self._settings, self.depot = venue, venue.settings, depot
        self._bfloat16 = venue.choices.precision == "bfloat16"
        self._in_numpy = runs_in_numpy(venue.settings, venue.choices)
        for name in (*venue.settings.players, "initial"):
            venue.policies.model(venue.league.ledger.roster[name])  # Nodes trust what they get.
        own = venue.settings.ray
        self.teams = {name: self._team(name) for name in venue.settings.players}
        revived = {"max_restarts": -1, "max_task_retries": -1, "max_concurrency": 100_000}
        self.servers = [
            Post(InferenceActor, _inference_need(venue.settings), venue.settings, **revived)
            for _ in range(own.inference_actors)
        ]
        self.pool = Pool(self._hire, own.actors)
        learners = [post for team in self.teams.values() for post in team.posts]
        await_room([*learners, *self.servers, *(h.post for h in self.pool.hands)], own.patience)
        self._start()

    def _start(self) -> None:
        roster, store = self._venue.league.ledger.roster, self._venue.store
        states = {name: store.weights(key) for name, key in self._venue.saved.learners.items()}
        for name, team in self.teams.items():
            team.load(store.weights(roster[name].model_key), states.get(name))
        try:
            for server in self.servers:
                receive(server.actor.ping.remote())
        except WorkerLostError as error:
            raise LeagueError(f"An inference actor did not start. {error}") from error
        while self.pool.alive < len(self.pool.hands):
            for ref in ray.wait(list(self.pool.calls), timeout=1)[0]:
                self.pool.settle(ref)
            self.pool.check_staffed(self._settings.ray.patience)
            if not any(hand.post.is_placed() for hand in self.pool.hands if not hand.started):
                break  # A node was lost meanwhile. Its actors join when there is room again.

    def _team(self, name: str) -> Team:
        settings = self._settings
        recipe = Recipe(
            settings.learner_of(name),
            _place(settings, name),
            hidden_sizes(self._venue.game, settings.network.critic),
            settings.seed,
            self._bfloat16,
            self._in_numpy,
            settings.ray.compress,
        )
        need = _learner_need(settings, name)
        return Team(recipe, need, settings.ray.patience, lambda: self.pool.make_room())

    def _hire(self, index: int) -> tuple[Post, ObjectRef]:
        """Each rollout actor asks another inference actor first."""
        servers = [server.actor for server in self.servers]
        turn = index % max(1, len(servers))
        post = Post(RolloutActor, _rollout_need(self._settings))
        rota = servers[turn:] + servers[:turn]
        return post, post.actor.start.remote(self._settings, self._bfloat16, self._in_numpy, rota)


@contextmanager
def open_staff(address: str, venue: Venue) -> Iterator[Staff]:
    """Ray ends the actors and frees their places when the driver leaves."""
    own, needs, sources = venue.settings.ray, _needs(venue.settings), known_sources(venue)
    largest, cores = max(needs, key=lambda need: need.cpus), os.cpu_count() or 1
    if address == "local" and largest.cpus > cores:
        raise UsageError(
            f"This machine has {cores} cores, too few for {largest}. Lower {largest.setting}."
        )
    cpus = sum(math.ceil(need.cpus) for need in needs)
    with TemporaryDirectory(prefix="leaguectl-") as scratch:
        environment = shipping.runtime_env(shipping.gather(sources, own.include), Path(scratch))
        with connect(address, cpus, environment, own.patience):
            if address == "local":
                _check_gpus(needs)
            yield Staff(venue, Depot(venue, sources))


def _check_gpus(needs: list[Need]) -> None:
    """No more will come to a local Ray, so there is nothing to wait for."""
    wanted, there = sum(need.gpus for need in needs), ray.cluster_resources().get("GPU", 0)
    if wanted > there + 1e-9:
        setting = max(needs, key=lambda need: need.gpus).setting
        raise UsageError(
            f"This league asks for {wanted:g} GPU, and Ray finds {there:g} here. Lower {setting}."
        )


def _needs(settings: Settings) -> list[Need]:
    own = settings.ray
    if strangers := own.learners.keys() - settings.players.keys():
        raise unknown("player in ray.learners:", min(strangers), settings.players)
    needs = [_rollout_need(settings)] * own.actors
    needs += [_inference_need(settings)] * own.inference_actors
    for name in settings.players:
        needs += [_learner_need(settings, name)] * _place(settings, name).processes
    return needs


def _place(settings: Settings, name: str) -> RayLearnerSettings:
    return settings.ray.learners.get(name, RayLearnerSettings())


def _learner_need(settings: Settings, name: str) -> Need:
    place = _place(settings, name)
    return Need(
        f"the learner of {name}", place.cpus, place.gpus, f"the numbers in ray.learners.{name}"
    )


def _rollout_need(settings: Settings) -> Need:
    return Need("a rollout actor", settings.ray.actor_cpus, 0, "ray.actors or ray.actor_cpus")


def _inference_need(settings: Settings) -> Need:
    own, setting = settings.ray, "ray.inference_actors, ray.inference_cpus or ray.inference_gpus"
    return Need("an inference actor", own.inference_cpus, own.inference_gpus, setting)
