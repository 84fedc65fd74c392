"""Collecting experience: a job is played, and its player's moves come out as unrolls."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from gymnasium import Space

from leaguectl.config.settings import GameSettings, LearnerSettings
from leaguectl.core.game import Game, Step
from leaguectl.core.policy import Policy, Turn
from leaguectl.core.records import Job, Outcomes
from leaguectl.core.spaces import Batch, flat_dtype, flatten
from leaguectl.core.stopwatch import Stopwatch
from leaguectl.networks.fast.distinct import narrowed
from leaguectl.policies.neural import NeuralPolicy
from leaguectl.rollout.episodes import EpisodeBatch, Observer
from leaguectl.rollout.play import EnvironmentLoop
from leaguectl.rollout.trajectory import Trajectory, TrajectoryBuilder

Unroll = dict[int, Trajectory]
"""What was collected between two updates, by the index of the network that played it."""


class Rollout:
    """Plays a job, and yields its player's moves: all at the end, or every `settings.unroll` moves.

    Play waits at each yield, and goes on with whatever weights the player's policy has by then.
    """

    def __init__(
        self,
        game: Game,
        rules: GameSettings,
        job: Job,
        policies: Mapping[str, Policy],
        settings: LearnerSettings,
        teacher: NeuralPolicy | None = None,
        stopwatch: Stopwatch | None = None,
        observers: Sequence[Observer] = (),
    ) -> None:
        policy = policies[job.player]
        assert isinstance(policy, NeuralPolicy)
        self._unroll, self._stopwatch = settings.unroll, stopwatch or Stopwatch()
        self._collector = Collector(policy, settings.gamma, teacher)
        seated = {**policies, job.player: self._collector}
        observers = [self._collector, *observers]
        self._loop = EnvironmentLoop(game, rules, job, seated, observers, self._stopwatch)

    def __iter__(self) -> Iterator[Unroll]:
        fill = 0.0  # The moves since the last cut, for each episode of the batch.
        for batch in self._loop:
            fill += batch.live.mean() if self._unroll else 0
            # The last few episodes of a batch wait for half an unroll's worth of moves.
            is_due = self._unroll and batch.tick % self._unroll == 0 and fill >= self._unroll / 2
            if is_due and batch.live.any():
                fill = 0
                self._collector.bootstrap(batch.acting)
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
        unroll = self._collector.cut()
        self._stopwatch.charge("learner_inference")
        if unroll:
            yield unroll
        self._stopwatch.charge("update")


class Collector(NeuralPolicy, Observer):
    """Acts as `policy` does, and records each move with the rewards that follow it.

    A `teacher` follows the same episodes with a memory of its own, kept beside the student's.
    """

    def __init__(self, policy: NeuralPolicy, gamma: float, teacher: NeuralPolicy | None) -> None:
        super().__init__(policy.model)
        self._policy, self._teacher = policy, teacher
        self._builders = [TrajectoryBuilder(group, gamma) for group in self.model.groups]

    def initial_state(self, seat: int, episodes: int) -> np.ndarray | None:
        theirs = self._teacher.initial_state(seat, episodes) if self._teacher else None
        return _side_by_side(self._policy.initial_state(seat, episodes), theirs)

    def act(self, turn: Turn, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray | None]:
        return self._record(turn, rng, loss_mask=True)

    def started(self, batch: EpisodeBatch) -> None:
        self._batch = batch
        for builder in self._builders:
            builder.start(len(batch.seeds))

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
                turn = self._batch.turn(0, seat, episodes)
                masks = None if turn.masks is None else np.ones_like(turn.masks)
                self._record(replace(turn, masks=masks), np.random.default_rng(0), loss_mask=False)

    def _record(
        self, turn: Turn, rng: np.random.Generator, loss_mask: bool
    ) -> tuple[np.ndarray, np.ndarray | None]:
        assert turn.episodes is not None
        group = self.model.group_of[turn.seat]
        mine = theirs = teacher_logits = None
        if turn.state is not None:
            size = self.model.networks[group].state_size
            mine = turn.state[:, :size] if size else None
            theirs = turn.state[:, size:] if size < turn.state.shape[1] else None
        decision = self._policy.decide(turn if theirs is None else replace(turn, state=mine), rng)
        if self._teacher is not None:
            _, teacher_logits, theirs = self._teacher.forward(replace(turn, state=theirs))
        columns = {
            "inputs": decision.inputs,
            "moves": decision.moves,
            "log_probs": decision.log_probs,
            "values": decision.outputs[:, -1].copy(),
            "masks": turn.masks,
            "states": mine,
            "context": self._critic_input(turn.seat, turn.episodes, decision.inputs, mine),
            "teacher_logits": teacher_logits,
        }
        kept = {name: column for name, column in columns.items() if column is not None}
        self._builders[group].append(turn.seat, turn.episodes, loss_mask, **kept)
        return decision.actions, _side_by_side(decision.state, theirs)

    def _critic_input(
        self, seat: int, episodes: np.ndarray, inputs: np.ndarray, state: np.ndarray | None
    ) -> np.ndarray | None:
        """The critic's input: the player's own, its memory, and what the player cannot see."""
        game, critic = self._batch.game, self.model.settings.critic
        if critic == "state" and game.state_space is not None:
            return _side_by_side(inputs, state, _compact(game.state_space, game.state(episodes)))
        if critic != "opponent":
            return None
        privileged = [
            _compact(other.observation_space, self._batch.observe(index, episodes)[0])
            for index, other in enumerate(game.seats)
            if index != seat
        ]
        return _side_by_side(inputs, state, *privileged)


def _compact(space: Space, batch: Batch) -> np.ndarray:
    return narrowed(flatten(space, batch).astype(flat_dtype(space), copy=False)).copy()


def _side_by_side(*arrays: np.ndarray | None) -> np.ndarray | None:
    present = [array for array in arrays if array is not None]
    return np.concatenate(present, axis=1) if present else None
