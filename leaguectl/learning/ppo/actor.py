"""PPO's actor: it also records what the teacher would do, and what the critic may see."""

from dataclasses import replace

import numpy as np
from gymnasium import Space

from leaguectl.config.settings import LearnerSettings
from leaguectl.core.policy import Turn
from leaguectl.core.spaces import Batch, flat_dtype, flatten
from leaguectl.networks.fast.distinct import narrowed
from leaguectl.policies.neural import NeuralPolicy
from leaguectl.rollout.collector import Actor, Choice


class PPOActor(Actor):
    """A `teacher` follows the same episodes with a memory of its own, kept beside the student's."""

    def __init__(
        self, policy: NeuralPolicy, settings: LearnerSettings, teacher: NeuralPolicy | None
    ) -> None:
        super().__init__(policy, settings.gamma)
        self._teacher = teacher

    def initial_state(self, seat: int, episodes: int) -> np.ndarray | None:
        theirs = self._teacher.initial_state(seat, episodes) if self._teacher else None
        return _side_by_side(self.policy.initial_state(seat, episodes), theirs)

    def choose(self, turn: Turn, rng: np.random.Generator) -> Choice:
        mine = theirs = None
        if turn.state is not None:
            size = self.model.network(turn.seat).state_size
            mine = turn.state[:, :size] if size else None
            theirs = turn.state[:, size:] if size < turn.state.shape[1] else None
        actions, state, columns = super().choose(replace(turn, state=mine), rng)
        if self._teacher is not None:
            _, outputs, theirs = self._teacher.forward(replace(turn, state=theirs))
            columns["teacher_logits"] = outputs.logits
        if privileged := self._privileged(turn):
            columns["context"] = _side_by_side(columns["inputs"], mine, *privileged)
        return Choice(actions, _side_by_side(state, theirs), columns)

    def _privileged(self, turn: Turn) -> list[np.ndarray]:
        """What the critic sees and the player cannot."""
        assert turn.episodes is not None
        game, critic = self.batch.game, self.model.settings.critic
        if critic == "state" and game.state_space is not None:
            return [_compact(game.state_space, game.state(turn.episodes))]
        return [
            _compact(other.observation_space, self.batch.observe(index, turn.episodes)[0])
            for index, other in enumerate(game.seats)
            if index != turn.seat and critic == "opponent"
        ]


def _compact(space: Space, batch: Batch) -> np.ndarray:
    return narrowed(flatten(space, batch).astype(flat_dtype(space), copy=False)).copy()


def _side_by_side(*arrays: np.ndarray | None) -> np.ndarray | None:
    present = [array for array in arrays if array is not None]
    return np.concatenate(present, axis=1) if present else None
