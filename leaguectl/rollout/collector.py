"""Collecting experience: a job is played, and its player's moves come out as unrolls."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from leaguectl.config.settings import GameSettings
from leaguectl.core.game import Game, Step
from leaguectl.core.policy import Policy, Turn
from leaguectl.core.records import Job, Outcomes
from leaguectl.core.stopwatch import Stopwatch
from leaguectl.policies.neural import NeuralPolicy
from leaguectl.rollout.episodes import EpisodeBatch, Observer
from leaguectl.rollout.play import EnvironmentLoop
from leaguectl.rollout.trajectory import Trajectory, TrajectoryBuilder, join

Unroll = dict[int, Trajectory]
"""What was collected between two updates, by the index of the network that played it."""


def join_unrolls(shards: Sequence[Unroll]) -> Unroll:
    """The unrolls of a job's shards as one, in the order given."""
    groups = sorted({group for shard in shards for group in shard})
    return {group: join([shard[group] for shard in shards if group in shard]) for group in groups}


class Rollout:
    """Plays a job, and yields its player's moves: all at the end, or every `unroll` moves.

    The player's policy must be an Actor. Play waits at each yield, and goes on with whatever
    weights that actor's policy has by then.
    """

    def __init__(
        self,
        game: Game,
        rules: GameSettings,
        job: Job,
        policies: Mapping[str, Policy],
        unroll: int | None = None,
        stopwatch: Stopwatch | None = None,
        observers: Sequence[Observer] = (),
    ) -> None:
        actor = policies[job.player]
        assert isinstance(actor, Actor)
        self._actor, self._unroll, self._stopwatch = actor, unroll, stopwatch or Stopwatch()
        observers = [actor, *observers]
        self._loop = EnvironmentLoop(game, rules, job, policies, observers, self._stopwatch)

    def __iter__(self) -> Iterator[Unroll]:
        fill = 0.0  # The moves since the last cut, for each episode of the batch.
        for batch in self._loop:
            fill += batch.live.mean() if self._unroll else 0
            # The last few episodes of a batch wait for half an unroll's worth of moves.
            is_due = self._unroll and batch.tick % self._unroll == 0 and fill >= self._unroll / 2
            if is_due and batch.live.any():
                fill = 0
                self._actor.bootstrap(batch.acting)
                yield from self._cut()
        yield from self._cut()

    @property
    def is_over(self) -> bool:
        """Whether every episode has ended, which is known by the last yield."""
        return self._loop.outcomes is not None

    @property
    def outcomes(self) -> Outcomes:
        assert self._loop.outcomes is not None
        return self._loop.outcomes

    def _cut(self) -> Iterator[Unroll]:
        unroll = self._actor.cut()
        self._stopwatch.charge("learner_inference")
        if unroll:
            yield unroll
        self._stopwatch.charge("update")


class Choice(NamedTuple):
    """An actor's answer to a turn."""

    actions: np.ndarray
    state: np.ndarray | None
    columns: dict[str, np.ndarray | None]
    """What to record in the Trajectory, with a row for each action. None is left out."""


class Actor(NeuralPolicy, Observer):
    """Acts as `policy` does, and records each move with the rewards that follow it.

    To act otherwise, or to record other columns, an algorithm overrides `choose`.
    """

    def __init__(self, policy: NeuralPolicy, gamma: float) -> None:
        super().__init__(policy.model)
        self.policy = policy
        self._builders = [TrajectoryBuilder(group, gamma) for group in self.model.groups]

    def choose(self, turn: Turn, rng: np.random.Generator) -> Choice:
        (inputs, outputs, state), moves, log_probs, actions = self.policy.decide(turn, rng)
        columns = {
            "inputs": inputs,
            "moves": moves,
            "log_probs": log_probs,
            "values": outputs.value.copy(),
            "masks": turn.masks,
            "states": turn.state,
        }
        return Choice(actions, state, columns)

    def stand_in(self, turn: Turn) -> Choice:
        """The row that ends a lane which is cut short. Its seat may not be to move."""
        masks = None if turn.masks is None else np.ones_like(turn.masks)
        return self.choose(replace(turn, masks=masks), np.random.default_rng(0))

    def act(self, turn: Turn, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray | None]:
        choice = self.choose(turn, rng)
        self._record(turn, choice, loss_mask=True)
        return choice.actions, choice.state

    def started(self, batch: EpisodeBatch) -> None:
        self.batch = batch
        for builder in self._builders:
            builder.start(len(batch.seeds))

    def restarted(self, batch: EpisodeBatch) -> None:
        for builder in self._builders:
            builder.close_ended()

    def stepped(self, batch: EpisodeBatch, step: Step) -> None:
        for builder in self._builders:
            builder.credit(step)
        if step.truncated is not None and step.truncated.any():
            self.bootstrap(np.broadcast_to(step.truncated[:, None], batch.acting.shape))
        if step.seats_truncated is not None:
            self.bootstrap(step.seats_truncated)
        batch.stopwatch.charge("learner_inference")

    def dropped(self, batch: EpisodeBatch) -> None:
        for builder in self._builders:
            builder.drop()

    def cut(self) -> Unroll:
        """The moves since the last cut. It is empty if none of them can be learned from yet."""
        cuts = {index: builder.cut() for index, builder in enumerate(self._builders)}
        return {index: cut for index, cut in cuts.items() if cut is not None}

    def bootstrap(self, lanes: np.ndarray) -> None:
        """Ends these [episodes, seats] with a row that holds the value of where they stand."""
        for seat, group in self.model.group_of.items():
            episodes = np.flatnonzero(lanes[:, seat] & self._builders[group].open_lanes(seat))
            if len(episodes):
                turn = self.batch.turn(0, seat, episodes)
                self._record(turn, self.stand_in(turn), loss_mask=False)

    def _record(self, turn: Turn, choice: Choice, loss_mask: bool) -> None:
        assert turn.episodes is not None
        kept = {name: column for name, column in choice.columns.items() if column is not None}
        builder = self._builders[self.model.group_of[turn.seat]]
        builder.append(turn.seat, turn.episodes, loss_mask, **kept)
