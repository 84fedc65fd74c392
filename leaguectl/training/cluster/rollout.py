"""The rollout actor: it plays shards, and hands over their unrolls when asked."""

import queue
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import ray
from ray import ObjectRef
from ray.actor import ActorHandle

from leaguectl.core.errors import WorkerLostError
from leaguectl.core.policy import Policy
from leaguectl.core.records import Job, Outcomes
from leaguectl.core.settings import Settings
from leaguectl.core.stopwatch import Stopwatch
from leaguectl.games.loading import make_game
from leaguectl.league.roster import Player
from leaguectl.policies.cache import PolicyCache
from leaguectl.policies.model import Model
from leaguectl.policies.neural import NeuralPolicy
from leaguectl.rollout.collector import Unroll
from leaguectl.rollout.play import play
from leaguectl.training.cluster import shipping
from leaguectl.training.cluster.cargo import Stock, Weights, pack
from leaguectl.training.cluster.inference import Client, RemotePolicy
from leaguectl.training.cluster.node import settle_in
from leaguectl.training.crew import collect


@dataclass(frozen=True)
class Part:
    """One name in a job: a network's `weights`, or else a bot, with `code` if it came late."""

    player: Player
    weights: Weights | None = None
    code: ObjectRef | None = None


@dataclass(frozen=True)
class Order:
    """A shard to play. For a job that learns, its player's part has the learner's live weights."""

    job: Job
    cast: Mapping[str, Part]
    teacher: Weights | None = None
    moves: int | None = None
    """In place of `game.max_moves`."""


@dataclass(frozen=True)
class Leg:
    """What the driver hears of a stretch of play. The unroll itself goes straight to a learner."""

    outcomes: Outcomes | None
    """None while episodes are still under way."""
    steps: int
    seconds: dict[str, float]


class Desk:
    """A game, and the shard being played on it.

    With `learner.unroll`, `play` runs in a thread that stops at each unroll until the driver asks
    for the next. Only one thread runs at a time, and no unroll is made before it is wanted.
    """

    def __init__(self, settings: Settings) -> None:
        self.game = make_game(settings.game, settings.machine.workers)
        no_models: dict[str, bytes] = {}  # They are in the Stock, which all desks share.
        self.bots = PolicyCache(self.game, no_models.__getitem__, trust=True)
        self.policy: NeuralPolicy
        self.stopwatch = Stopwatch()
        self._unroll: Unroll = {}
        self._paced = False
        self._go: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._stops: queue.SimpleQueue[Outcomes | BaseException | None] = queue.SimpleQueue()

    def begin(self, task: Callable[[], Outcomes], paced: bool) -> Outcomes | None:
        self._paced = paced
        self.stopwatch.charge("idle")
        if not paced:
            return task()
        threading.Thread(target=self._run, args=(task,), daemon=True).start()
        return self._next_stop()

    def resume(self) -> Outcomes | None:
        self._go.put(True)
        return self._next_stop()

    def abandon(self) -> None:
        self._go.put(False)
        self._stops.get()

    def sink(self, unroll: Unroll) -> None:
        self._unroll = unroll
        if self._paced:
            self._stops.put(None)
            if not self._go.get():
                raise GeneratorExit

    def hand_over(self, outcomes: Outcomes | None, compress: bool) -> tuple[Leg, bytes]:
        unroll, self._unroll = self._unroll, {}
        seconds = {k: v for k, v in self.stopwatch.seconds.items() if k not in ("idle", "update")}
        self.stopwatch.seconds.clear()
        steps = sum(int(trajectory.trained.sum()) for trajectory in unroll.values())
        return Leg(outcomes, steps, seconds), pack(unroll, compress)

    def _run(self, task: Callable[[], Outcomes]) -> None:
        try:
            self._stops.put(task())
        except BaseException as error:
            self._stops.put(error)

    def _next_stop(self) -> Outcomes | None:
        if isinstance(stop := self._stops.get(), BaseException):
            raise stop
        return stop


class RolloutActor:
    """A shard that has paused keeps its desk, under the `ticket` that the driver gave it."""

    def start(
        self, settings: Settings, bfloat16: bool, in_numpy: bool, servers: Sequence[ActorHandle]
    ) -> None:
        self._threads = settle_in(settings.ray.actor_cpus, in_numpy)
        self._settings, self._bfloat16 = settings, bfloat16
        self._stock = Stock(settings.machine.cache_megabytes, 2 * len(settings.players))
        self._free = [Desk(settings)]
        self._paused: dict[int, Desk] = {}
        self._remote = None
        if servers:
            shape = Model(self._free[0].game.seats, settings.network)
            self._remote = partial(RemotePolicy, shape, Client(servers, settings.ray))

    def ping(self) -> None:
        pass

    @ray.method(num_returns=2)
    def begin(self, ticket: int, order: Order) -> tuple[Leg, bytes]:
        desk = self._free.pop() if self._free else Desk(self._settings)
        job, rules = order.job, self._settings.game
        rules = rules.model_copy(update={"max_moves": order.moves}) if order.moves else rules
        cast = {name: self._policy(desk, part, job) for name, part in order.cast.items()}
        task, paced = partial(play, desk.game, rules, job, cast), False
        if job.learn:
            learning, policy = self._settings.learner_of(job.player), cast[job.player]
            assert isinstance(policy, NeuralPolicy)
            desk.policy, paced = policy, learning.unroll is not None
            teacher = NeuralPolicy(self._stock.model(order.teacher)) if order.teacher else None
            task = partial(
                collect, desk.game, rules, job, cast, learning, desk.sink, teacher, desk.stopwatch
            )
        return self._advance(ticket, desk, partial(desk.begin, task, paced))

    @ray.method(num_returns=2)
    def resume(self, ticket: int, weights: Weights) -> tuple[Leg, bytes]:
        """Plays on to the next unroll, with newer `weights` for the learner."""
        desk = self._paused.pop(ticket)
        if isinstance(desk.policy, RemotePolicy):
            desk.policy.weights = weights
        else:
            desk.policy.model = self._stock.model(weights, self._bfloat16)
        return self._advance(ticket, desk, desk.resume)

    def abandon(self, ticket: int) -> None:
        if desk := self._paused.pop(ticket, None):
            desk.abandon()
            self._free.append(desk)

    def _advance(
        self, ticket: int, desk: Desk, stretch: Callable[[], Outcomes | None]
    ) -> tuple[Leg, bytes]:
        try:
            outcomes = stretch()
        except WorkerLostError:
            self._free.append(desk)
            raise
        if outcomes is None:
            self._paused[ticket] = desk
        else:
            self._free.append(desk)
        return desk.hand_over(outcomes, self._settings.ray.compress)

    def _policy(self, desk: Desk, part: Part, job: Job) -> Policy:
        if part.weights is None:
            if part.code is not None:
                shipping.deliver(ray.get(part.code))
            return desk.bots.policy(part.player)
        if part.player.name == job.player:
            half = job.learn and self._bfloat16
        else:
            half = job.learn and self._settings.machine.half_opponents
            half = half and part.player.kind != "active"
        # A reference may have a network of another shape than the league's.
        if self._remote is not None and part.player.kind != "reference":
            return self._remote(part.weights, half)
        return NeuralPolicy(self._stock.model(part.weights, half))
