"""Temporal-difference learning of afterstates' values, as in TD-Gammon (Tesauro 1995).

An afterstate's target is the value of the best move at the next decision, whichever move was made
there, as in Q-learning. Traces of length lambda carry the errors back.
"""

from collections.abc import Callable
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from leaguectl.config.settings import LearnerSettings
from leaguectl.core.errors import UsageError
from leaguectl.core.metrics import UpdateMetrics
from leaguectl.core.policy import Turn, sample_rows
from leaguectl.learning.algorithm import Trainee, under
from leaguectl.learning.minibatches import minibatches
from leaguectl.learning.optimizer import AdamW
from leaguectl.learning.returns import vtrace
from leaguectl.learning.schedules import tune
from leaguectl.networks.heads import Outputs
from leaguectl.policies.neural import NeuralPolicy
from leaguectl.rollout.collector import Actor, Choice
from leaguectl.rollout.trajectory import Trajectory
from leaguectl.search import examine
from leaguectl.search.afterstates import AfterstatePolicy


class AfterstateActor(Actor):
    """Its `inputs` are the afterstates that it chose. It records four columns of its own.

    `paid` is the move's own reward, and `is_final` whether it ended the episode. `regrets` is how
    much more the best move promised. In a zero-sum duel, `plies` numbers each episode's moves
    consecutively, apart from those of every other episode.
    """

    def __init__(self, policy: NeuralPolicy, settings: LearnerSettings, _: object) -> None:
        super().__init__(policy, settings.gamma)

    def choose(self, turn: Turn, rng: np.random.Generator) -> Choice:
        assert turn.episodes is not None
        policy, batch = AfterstatePolicy(self.policy.model), self.batch
        stakes = examine(batch.game, int(turn.episodes[0]))
        options = policy.appraise(batch.game, turn, rng)
        chosen = np.arange(len(turn.episodes)), sample_rows(options.probabilities, rng)
        places = options.places[chosen]
        is_duel = len(batch.game.seats) == 2 and stakes.is_zero_sum
        plies = (batch.seeds[turn.episodes] << 32) + (turn.episodes << 16) + batch.tick
        columns = {
            "inputs": options.inputs[places],
            "paid": options.afterstates.rewards[places].astype(np.float32),
            "is_final": options.afterstates.terminated[places],
            "regrets": (options.values.max(1) - options.values[chosen]).astype(np.float32),
            "plies": plies * is_duel,
        }
        return Choice(options.actions[chosen], None, columns)

    def stand_in(self, turn: Turn) -> Choice:
        """A seat that is not to move has no afterstate. TD learns nothing from this row."""
        inputs = self.model.inputs(turn.seat, turn.observations)
        zeros = np.zeros(len(inputs), np.float32)
        columns = {
            "paid": zeros,
            "is_final": zeros > 0,
            "regrets": zeros,
            "plies": zeros.astype(int),
        }
        return Choice(zeros, None, {"inputs": inputs, **columns})


class TD:
    """Fits tanh(value) by cross-entropy, with -1 and 1 at the lowest and highest return so far."""

    make_actor: ClassVar[Callable[..., Actor]] = AfterstateActor

    def __init__(self, trainee: Trainee) -> None:
        self.network, self.settings = trainee.network, trainee.settings
        if not trainee.online.settings.values_afterstates:
            raise UsageError('learner.algorithm = "td" needs network.head = "afterstate".')
        if self.settings.teacher or self.settings.replay:
            raise UsageError('learner.teacher and learner.replay need learner.algorithm = "ppo".')
        self.optimizer = AdamW(
            self.network, self.settings.max_grad_norm, self.settings.weight_decay
        )

    def update(
        self, fresh: Trajectory, progress: float, rng: np.random.Generator, staleness: int = 0
    ) -> UpdateMetrics:
        settings, tuning = self.settings, tune(self.settings, progress)
        self.network.head.get_buffer("softness").fill_(tuning.entropy)
        is_known = fresh.loss_mask & ((fresh.next_row < 0) | fresh.loss_mask[fresh.next_row])
        if not (learns := is_known & ~fresh.is_final).any():
            return UpdateMetrics()
        errors, targets = self.targets(fresh, is_known, tuning.trace)
        for _ in range(settings.epochs):
            for batch in minibatches(learns, fresh.next_row, settings.minibatch, None, rng):
                self.backpropagate(fresh.inputs, batch.rows, targets[batch.rows])
                self.optimizer.step(tuning.learning_rate)
        return UpdateMetrics(
            value_loss=float(np.mean(errors[learns] ** 2)),
            explained_variance=float(1 - errors[learns].var() / max(targets[learns].var(), 1e-12)),
            learning_rate=tuning.learning_rate,
            entropy_weight=tuning.entropy,
            trace=tuning.trace,
        )

    def targets(
        self, data: Trajectory, is_known: np.ndarray, trace: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each afterstate's error and target, from -1 to 1, where its successor `is_known`."""
        middle, radius = self._widen_scale(data, is_known)
        future = middle + radius * np.tanh(self.network.infer(data.inputs)[0].value)
        values = data.paid + np.where(data.is_final, 0, future)
        rewards, discounts, next_row = _by_ply(data, self.settings.gamma)
        rewards = rewards + discounts * data.regrets[next_row]
        ones = np.ones_like(values)
        errors, targets = vtrace(rewards, discounts, next_row, is_known, values, ones, trace)
        return errors / radius, ((targets - data.paid - middle) / radius).clip(-1, 1)

    def backpropagate(self, inputs: np.ndarray, rows: np.ndarray, targets: np.ndarray) -> None:
        """The cross-entropy's gradient by the value is tanh(value) - target."""
        if dense := self.network.dense():
            forward = dense.forward(inputs, rows)
            errors = (np.tanh(forward.outputs.value) - targets) / len(rows)
            dense.backward(
                forward, Outputs(forward.outputs.logits, errors), self.optimizer.gradient.numpy()
            )
        else:
            value = self.network(self.network.tensor(inputs[rows]))[0].value
            value.backward((value.detach().tanh() - self.network.tensor(targets)) / len(rows))

    def save(self) -> dict[str, Tensor]:
        return self.network.state_dict(prefix="network.") | self.optimizer.state("optimizer.")

    def load(self, saved: dict[str, Tensor]) -> None:
        self.network.load_state_dict(under("network.", saved))
        for name, tensor in self.optimizer.state("optimizer.").items():
            tensor.copy_(saved[name])

    def _widen_scale(self, data: Trajectory, is_known: np.ndarray) -> tuple[float, float]:
        """Makes `value_scale` the middle and half the width of the returns' range so far."""
        zeros, ones = np.zeros_like(data.rewards), np.ones_like(data.rewards)
        whole = (data.discounts > 0).astype(np.float32)
        returns = (
            vtrace(data.rewards, whole, data.next_row, is_known, zeros, ones, 1.0)[1] - data.paid
        )
        middle, radius = self.network.value_scale.tolist()
        low, high = min(middle - radius, returns.min()), max(middle + radius, returns.max())
        middle, radius = float(low + high) / 2, float(high - low) / 2
        self.network.value_scale.copy_(torch.tensor([middle, radius]))
        return middle, radius or 1.0


def _by_ply(data: Trajectory, gamma: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rewards, discounts and successors, with a move linked to the reply to it where that is known.

    In self-play of a zero-sum duel that pays only at its end, the reply is among the rows, and its
    value is the negative of the mover's. Linking to it leaves out the opponent's exploration.
    """
    if data.rewards[data.next_row >= 0].any():
        return data.rewards, data.discounts, data.next_row
    order = np.argsort(data.plies)
    replies = order[np.searchsorted(data.plies, data.plies + 1, sorter=order) % len(order)]
    has_reply = (data.plies[replies] == data.plies + 1) & (replies != data.next_row)
    return (
        np.where(has_reply, 0, data.rewards),
        np.where(has_reply, np.float32(-gamma), data.discounts),
        np.where(has_reply, replies, data.next_row),
    )
