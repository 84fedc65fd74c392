"""Regularised PPO for one network."""

from collections import deque
from collections.abc import Callable
from functools import partial
from itertools import count, takewhile
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from leaguectl.core.errors import UsageError
from leaguectl.core.metrics import UpdateMetrics
from leaguectl.learning.algorithm import Trainee, under
from leaguectl.learning.minibatches import Minibatch, minibatches
from leaguectl.learning.optimizer import AdamW
from leaguectl.learning.ppo import losses
from leaguectl.learning.ppo.actor import PPOActor
from leaguectl.learning.ppo.actor_critic import ActorCritic, infer, make_critic
from leaguectl.learning.ppo.fused import FusedLoss
from leaguectl.learning.ppo.losses import STATISTICS, LossInputs, TorchLoss
from leaguectl.learning.returns import ReturnScale, vtrace
from leaguectl.learning.schedules import Tuning, tune
from leaguectl.networks.distributions import Categorical
from leaguectl.rollout.collector import Actor
from leaguectl.rollout.trajectory import Trajectory, join

_STORED_COLUMNS = {"next_row": "following", "loss_mask": "trained", "teacher_logits": "advice"}
"""The columns of a Trajectory that have another name in a saved state."""
_COLUMNS = {key: name for name, key in _STORED_COLUMNS.items()}


class PPO:
    """The Algorithm of most games. Its policy is pulled towards a magnet, so that it settles."""

    make_actor: ClassVar[Callable[..., Actor]] = PPOActor

    def __init__(self, trainee: Trainee) -> None:
        if trainee.online.settings.values_afterstates:
            raise UsageError('network.head = "afterstate" needs learner.algorithm = "td".')
        critic = make_critic(trainee.online, trainee.group, trainee.privileged, trainee.seed)
        self.module = module = ActorCritic(trainee.network, critic)
        self.magnet = trainee.magnet
        self.distribution = trainee.online.distributions[trainee.group]
        self.settings = settings = trainee.settings
        self.optimizer = AdamW(module, settings.max_grad_norm, settings.weight_decay)
        self.scale = ReturnScale()
        self.replay: deque[Trajectory] = deque(maxlen=settings.replay)
        self._sequence = settings.sequence if module.actor.state_size else None

    def update(
        self, fresh: Trajectory, progress: float, rng: np.random.Generator, staleness: int = 0
    ) -> UpdateMetrics:
        settings, data = self.settings, join([*self.replay, fresh])
        self._update_return_scale(fresh)
        # A move that was carried over a cut is one update old, like replayed ones.
        older = staleness > 0 or len(data) > len(fresh) or settings.unroll is not None
        off_policy = older or settings.estimator == "vtrace"
        tuning = tune(settings, progress, staleness)
        inputs = self.loss_inputs(data, tuning, off_policy)
        loss = self._loss(inputs)

        sums = torch.zeros(len(STATISTICS), device=self.optimizer.weights.device)
        for _ in range(settings.epochs):
            for batch in minibatches(
                data.loss_mask, data.next_row, settings.minibatch, self._sequence, rng
            ):
                sums += self.backpropagate(data, batch, loss)
                self.optimizer.step(tuning.learning_rate)

        if self.module.critic is not None and fresh.context is not None:
            self.module.critic.scaler.update(fresh.context)
        self.replay.append(fresh)
        means = (sums / (settings.epochs * int(data.loss_mask.sum()))).tolist()
        explained = 1 - inputs.advantages.var() / max(inputs.targets.var(), 1e-12)
        return UpdateMetrics(
            **dict(zip(STATISTICS, means, strict=True)),
            explained_variance=float(explained),
            learning_rate=tuning.learning_rate,
            entropy_weight=tuning.entropy,
            magnet_weight=tuning.magnet,
            trace=tuning.trace,
        )

    def save(self) -> dict[str, Tensor]:
        saved = self.module.state_dict(prefix="module.") | self.optimizer.state("optimizer.")
        saved["returns"] = torch.from_numpy(self.scale.moments)
        for index, data in enumerate(self.replay):
            for name, column in data.columns().items():
                saved[f"replay.{index}.{_STORED_COLUMNS.get(name, name)}"] = torch.from_numpy(
                    column
                )
        return saved

    def load(self, saved: dict[str, Tensor]) -> None:
        self.module.load_state_dict(under("module.", saved))
        for name, tensor in self.optimizer.state("optimizer.").items():
            tensor.copy_(saved[name])
        self.scale.moments = saved["returns"].numpy()
        self.replay.clear()
        for index in takewhile(lambda i: f"replay.{i}.inputs" in saved, count()):
            columns = under(f"replay.{index}.", saved).items()
            data = Trajectory(**{_COLUMNS.get(key, key): c.numpy() for key, c in columns})
            if data.teacher_logits is not None:  # Older leagues stored the teacher's value too.
                data.teacher_logits = data.teacher_logits[:, : self.distribution.size]
            # An unroll from before a teacher came or went cannot join the new ones.
            if (data.teacher_logits is None) == (self.settings.teacher is None):
                self.replay.append(data)

    def backpropagate(
        self, data: Trajectory, batch: Minibatch, loss: TorchLoss | FusedLoss
    ) -> Tensor:
        """Leaves the mean loss's gradient with the optimizer; returns the sums of STATISTICS."""
        if isinstance(loss, FusedLoss) and self.module.actor.dense():
            out = self.optimizer.gradient.numpy()
            return torch.from_numpy(self.module.dense_gradient(data, batch.rows, loss, out))
        outputs = self.module(data, batch)
        gradient, sums = loss.gradient(outputs, batch.rows, 1 / len(batch.rows))
        torch.autograd.backward(outputs, gradient)
        return sums

    def loss_inputs(self, data: Trajectory, tuning: Tuning, off_policy: bool) -> LossInputs:
        """Advantages and value targets by V-trace, and the terms of the loss with their weights."""
        settings, is_discrete = self.settings, isinstance(self.distribution, Categorical)
        values, log_probs, ratios = data.values, data.log_probs, np.ones_like(data.log_probs)
        infer_all = partial(infer, data=data, size=settings.minibatch, sequence=settings.sequence)
        if off_policy:
            logits, values = infer_all(self.module.actor, data.inputs)
            log_probs = self._log_probs(logits, data)
            ratios = np.exp(np.minimum(log_probs - data.log_probs, 0))
        if self.module.critic is not None and data.context is not None:
            values = infer_all(self.module.critic, data.context).value
        mean, deviation = self.scale.mean, self.scale.deviation
        links = data.rewards, data.discounts, data.next_row, data.loss_mask
        advantages, targets = vtrace(*links, mean + deviation * values, ratios, tuning.trace)

        weights = {
            losses.policy_loss: 1.0,
            losses.value_loss: settings.value_weight,
            losses.entropy_loss: tuning.entropy,
            losses.barrier_loss: tuning.barrier if is_discrete else 0,
            losses.magnet_loss: tuning.magnet,
            losses.teacher_loss: 0 if data.teacher_logits is None else tuning.teacher,
        }
        return LossInputs(
            weights={term: weight for term, weight in weights.items() if weight},
            clip=settings.clip,
            moves=data.moves,
            masks=data.masks,
            log_probs=log_probs,
            advantages=advantages / deviation,
            targets=(targets - mean) / deviation,
            magnet_logits=infer_all(self.magnet, data.inputs).logits if tuning.magnet else None,
            teacher_logits=data.teacher_logits,
        )

    def _loss(self, inputs: LossInputs) -> TorchLoss | FusedLoss:
        on_cpu = self.optimizer.weights.is_cpu
        if isinstance(self.distribution, Categorical) and on_cpu and FusedLoss.supports(inputs):
            return FusedLoss(inputs, self.distribution)
        return TorchLoss(inputs, self.distribution, self.module.actor)

    def _log_probs(self, logits: np.ndarray, data: Trajectory) -> np.ndarray:
        masks = None if data.masks is None else torch.from_numpy(data.masks)
        policy = self.distribution.parameters(torch.from_numpy(logits), masks)
        return self.distribution.log_prob(policy, torch.from_numpy(data.moves)).numpy()

    def _update_return_scale(self, data: Trajectory) -> None:
        """The scale comes from rewards alone, so that it owes nothing to an untrained critic."""
        zeros, ones = np.zeros_like(data.rewards), np.ones_like(data.rewards)
        links = data.rewards, data.discounts, data.next_row, data.loss_mask
        self.scale.update(vtrace(*links, zeros, ones, 1.0)[1][data.loss_mask])
        if self.module.critic is None:
            scale = torch.tensor([self.scale.mean, self.scale.deviation])
            self.module.actor.value_scale.copy_(scale)
