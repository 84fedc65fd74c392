"""Regularised PPO for one network."""

from collections import deque
from functools import partial

import numpy as np
import torch
from torch import Tensor

from leaguectl.config.settings import LearnerSettings
from leaguectl.core.errors import LeagueError
from leaguectl.core.metrics import UpdateMetrics
from leaguectl.learning.minibatches import Minibatch, minibatches
from leaguectl.learning.optimizer import AdamW, flatten_parameters
from leaguectl.learning.ppo import losses
from leaguectl.learning.ppo.actor_critic import ActorCritic, infer
from leaguectl.learning.ppo.fused import FusedLoss
from leaguectl.learning.ppo.losses import STATISTICS, LossInputs, TorchLoss
from leaguectl.learning.ppo.schedules import Tuning, averaging_rate, tune
from leaguectl.learning.returns import ReturnScale, vtrace
from leaguectl.networks.distributions import Categorical, Distribution
from leaguectl.networks.network import Network
from leaguectl.rollout.trajectory import Trajectory, join


class PPO:
    """Trains `module`, and keeps in `ema` an exponential moving average of its actor's weights.

    The EMA is the player that others see, and the magnet towards which the policy is pulled.
    """

    def __init__(
        self,
        module: ActorCritic,
        ema: Network,
        distribution: Distribution,
        settings: LearnerSettings,
    ) -> None:
        self.module, self.ema = module, ema
        self.distribution, self.settings = distribution, settings
        self.optimizer = AdamW(module, settings.max_grad_norm, settings.weight_decay)
        self.scale = ReturnScale()
        self.replay: deque[Trajectory] = deque(maxlen=settings.replay)
        self.updates = 0
        self._ema_weights = flatten_parameters(ema)
        self._sequence = settings.sequence if module.actor.state_size else None

    def update(
        self, fresh: Trajectory, progress: float, rng: np.random.Generator, staleness: int = 0
    ) -> UpdateMetrics:
        """Learns from one unroll, which was played `staleness` updates ago."""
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

        self._update_normalisers(fresh)
        means = (sums / (settings.epochs * int(data.loss_mask.sum()))).tolist()
        if not np.isfinite([*means, float(self.optimizer.weights.sum())]).all():
            raise LeagueError(
                "The loss or the weights turned NaN. The last commit is intact: continue from it "
                "with a lower learner.learning_rate (an exploiter's is under players.NAME.learner)."
            )
        self.replay.append(fresh)
        self._update_ema()
        explained = 1 - inputs.advantages.var() / max(inputs.targets.var(), 1e-12)
        return UpdateMetrics(
            **dict(zip(STATISTICS, means, strict=True)),
            explained_variance=float(explained),
            learning_rate=tuning.learning_rate,
            entropy_weight=tuning.entropy,
            magnet_weight=tuning.magnet,
            trace=tuning.trace,
        )

    def backpropagate(
        self, data: Trajectory, batch: Minibatch, loss: TorchLoss | FusedLoss
    ) -> Tensor:
        """Leaves the mean loss's gradient with the optimizer; returns the sums of STATISTICS."""
        if isinstance(loss, FusedLoss) and self.module.actor.dense():
            out = self.optimizer.gradient.numpy()
            return torch.from_numpy(self.module.dense_gradient(data, batch.rows, loss, out))
        outputs = self.module(data, batch)
        gradient, sums = loss.gradient(outputs, batch.rows, 1 / len(batch.rows))
        outputs.backward(gradient)
        return sums

    def loss_inputs(self, data: Trajectory, tuning: Tuning, off_policy: bool) -> LossInputs:
        """Advantages and value targets by V-trace, and the terms of the loss with their weights."""
        settings, is_discrete = self.settings, isinstance(self.distribution, Categorical)
        values, log_probs, ratios = data.values, data.log_probs, np.ones_like(data.log_probs)
        infer_all = partial(infer, data=data, size=settings.minibatch, sequence=settings.sequence)
        if off_policy:
            outputs = infer_all(self.module.actor, data.inputs)
            values, log_probs = outputs[:, -1], self._log_probs(outputs, data)
            ratios = np.exp(np.minimum(log_probs - data.log_probs, 0))
        if self.module.critic is not None and data.context is not None:
            values = infer_all(self.module.critic, data.context)[:, 0]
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
            magnet_logits=infer_all(self.ema, data.inputs) if tuning.magnet else None,
            teacher_logits=data.teacher_logits,
        )

    def _loss(self, inputs: LossInputs) -> TorchLoss | FusedLoss:
        on_cpu = self.optimizer.weights.is_cpu
        if isinstance(self.distribution, Categorical) and on_cpu and FusedLoss.supports(inputs):
            return FusedLoss(inputs, self.distribution)
        return TorchLoss(inputs, self.distribution, self.module.actor)

    def _log_probs(self, outputs: np.ndarray, data: Trajectory) -> np.ndarray:
        masks = None if data.masks is None else torch.from_numpy(data.masks)
        policy = self.distribution.parameters(torch.from_numpy(outputs), masks)
        return self.distribution.log_prob(policy, torch.from_numpy(data.moves)).numpy()

    def _update_return_scale(self, data: Trajectory) -> None:
        """The scale comes from rewards alone, so that it owes nothing to an untrained critic."""
        zeros, ones = np.zeros_like(data.rewards), np.ones_like(data.rewards)
        links = data.rewards, data.discounts, data.next_row, data.loss_mask
        self.scale.update(vtrace(*links, zeros, ones, 1.0)[1][data.loss_mask])
        if self.module.critic is None:
            scale = torch.tensor([self.scale.mean, self.scale.deviation])
            self.module.actor.value_scale.copy_(scale)

    def _update_normalisers(self, data: Trajectory) -> None:
        """After the gradient steps, so that they see the inputs as the acting policy did."""
        for network, inputs in (
            (self.module.actor, data.inputs),
            (self.module.critic, data.context),
        ):
            if network is not None and inputs is not None:
                network.scaler.update(inputs)
                if not np.isfinite(float(network.scaler.variance.sum())):
                    raise LeagueError(
                        "An observation is NaN, infinite, or too large to square in float32. The "
                        "last commit is intact. Make the game give ordinary numbers."
                    )

    def _update_ema(self) -> None:
        self.updates += 1
        online = self.optimizer.weights[: len(self._ema_weights)]
        self._ema_weights.lerp_(online, averaging_rate(self.settings.average, self.updates))
        for mine, theirs in zip(self.ema.buffers(), self.module.actor.buffers(), strict=True):
            mine.copy_(theirs)
