"""The learner at the table: it plays, and hands on what it can learn from."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from gymnasium import Space

from leaguectl.core.game import Batch, Step
from leaguectl.core.policy import Turn
from leaguectl.core.settings import LearnerSettings
from leaguectl.core.spaces import flat_dtype, flatten
from leaguectl.policies.neural import NeuralPolicy
from leaguectl.rollout.table import Observer, Table
from leaguectl.rollout.trajectory import Tape, Trajectory

Unroll = dict[int, Trajectory]
"""What was collected between two updates, by the index of the network that played it."""


class Collector(NeuralPolicy, Observer):
    """Pass it to `play` both as the job's player and as an observer, then call `flush`.

    `sink` gets each unroll, and may change the policy's weights. A `teacher` follows the same
    episodes with a memory of its own, kept beside the student's.
    """

    def __init__(
        self,
        policy: NeuralPolicy,
        settings: LearnerSettings,
        sink: Callable[[Unroll], None],
        teacher: NeuralPolicy | None = None,
    ) -> None:
        super().__init__(policy.model)
        self._policy, self._teacher, self._sink = policy, teacher, sink
        self._unroll = settings.unroll
        self._tapes = [Tape(group, settings.gamma) for group in self.model.groups]

    def initial_state(self, seat: int, episodes: int) -> np.ndarray | None:
        theirs = self._teacher.initial_state(seat, episodes) if self._teacher else None
        return _side_by_side(self._policy.initial_state(seat, episodes), theirs)

    def act(self, turn: Turn, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray | None]:
        return self._record(turn, rng, trained=True)

    def started(self, table: Table) -> None:
        self._table = table
        for tape in self._tapes:
            tape.start(len(table.seeds))

    def stepped(self, table: Table, step: Step) -> None:
        for tape in self._tapes:
            tape.credit(step)
        if step.truncated is not None and step.truncated.any():
            self._bootstrap(np.broadcast_to(step.truncated[:, None], table.acting.shape))
        table.stopwatch.charge("learner_inference")
        if self._unroll and table.tick % self._unroll == 0 and table.live.any():
            self._bootstrap(table.acting)
            self.flush()

    def flush(self) -> None:
        cuts = {index: tape.cut() for index, tape in enumerate(self._tapes)}
        self._table.stopwatch.charge("learner_inference")
        if unroll := {index: cut for index, cut in cuts.items() if cut is not None}:
            self._sink(unroll)
        self._table.stopwatch.charge("update")

    def _bootstrap(self, lanes: np.ndarray) -> None:
        """Ends these [episodes, seats] with a row that holds the value of where they stand."""
        for seat, group in self.model.group_of.items():
            if len(
                episodes := np.flatnonzero(lanes[:, seat] & self._tapes[group].open_lanes(seat))
            ):
                turn = self._table.turn(0, seat, episodes)
                masks = None if turn.masks is None else np.ones_like(turn.masks)
                self._record(replace(turn, masks=masks), np.random.default_rng(0), trained=False)

    def _record(
        self, turn: Turn, rng: np.random.Generator, trained: bool
    ) -> tuple[np.ndarray, np.ndarray | None]:
        assert turn.episodes is not None
        group = self.model.group_of[turn.seat]
        mine = theirs = advice = None
        if turn.state is not None:
            size = self.model.networks[group].state_size
            mine, theirs = (part if part.size else None for part in np.hsplit(turn.state, [size]))
        decision = self._policy.decide(turn if theirs is None else replace(turn, state=mine), rng)
        if self._teacher is not None:
            _, advice, theirs = self._teacher.think(replace(turn, state=theirs))
        columns = {
            "inputs": decision.inputs,
            "moves": decision.moves,
            "log_probs": decision.log_probs,
            "values": decision.outputs[:, -1].copy(),
            "masks": turn.masks,
            "states": mine,
            "context": self._context(turn.seat, turn.episodes, decision.inputs, mine),
            "advice": advice,
        }
        kept = {name: column for name, column in columns.items() if column is not None}
        self._tapes[group].append(turn.seat, turn.episodes, trained, **kept)
        return decision.actions, _side_by_side(decision.state, theirs)

    def _context(
        self, seat: int, episodes: np.ndarray, inputs: np.ndarray, state: np.ndarray | None
    ) -> np.ndarray | None:
        """The critic's input: the player's own, its memory, and what the player cannot see."""
        game, critic = self._table.game, self.model.settings.critic
        if critic == "state" and game.state_space is not None:
            return _side_by_side(inputs, state, _compact(game.state_space, game.state(episodes)))
        if critic != "opponent":
            return None
        hidden = [
            _compact(other.observation_space, self._table.observe(index, episodes)[0])
            for index, other in enumerate(game.seats)
            if index != seat
        ]
        return _side_by_side(inputs, state, *hidden)


def _compact(space: Space, batch: Batch) -> np.ndarray:
    return flatten(space, batch).astype(flat_dtype(space))


def _side_by_side(*arrays: np.ndarray | None) -> np.ndarray | None:
    present = [array for array in arrays if array is not None]
    return np.concatenate(present, axis=1) if present else None
