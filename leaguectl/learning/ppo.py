"""Regularised PPO for one network."""

from collections import deque
from functools import partial

import numpy as np
import torch
from torch import Tensor

from leaguectl.core.errors import LeagueError
from leaguectl.core.settings import LearnerSettings
from leaguectl.learning.actor_critic import ActorCritic, infer
from leaguectl.learning.fused import FusedLoss
from leaguectl.learning.losses import STATISTICS, Objective, TorchLoss
from leaguectl.learning.minibatches import Minibatch, minibatches
from leaguectl.learning.optimizer import AdamW, flatten_parameters
from leaguectl.learning.returns import ReturnScale, estimate
from leaguectl.learning.schedules import averaging_rate, linear, tune
from leaguectl.policies.distributions import Categorical, Distribution
from leaguectl.policies.network import Network
from leaguectl.rollout.trajectory import Trajectory, join


class PPO:
    """Trains `module`, and keeps `average` a moving average of its actor: the player and magnet."""

    def __init__(
        self,
        module: ActorCritic,
        average: Network,
        distribution: Distribution,
        settings: LearnerSettings,
    ) -> None:
        self.module, self.average = module, average
        self.distribution, self.settings = distribution, settings
        self.optimizer = AdamW(module, settings.max_grad_norm, settings.weight_decay)
        self.scale = ReturnScale()
        self.replay: deque[Trajectory] = deque(maxlen=settings.replay)
        self.updates = 0
        self._averaged = flatten_parameters(average)
        self._sequence = settings.sequence if module.actor.state_size else None

    def update(
        self, fresh: Trajectory, progress: float, rng: np.random.Generator, staleness: int = 0
    ) -> dict[str, float]:
        """Learns from one unroll, which was played `staleness` updates ago."""
        settings, data = self.settings, join([*self.replay, fresh])
        self._absorb_returns(fresh)
        # A move that was carried over a cut is one update old, like replayed ones.
        older = staleness > 0 or len(data) > len(fresh) or settings.unroll is not None
        off_policy = older or settings.estimator == "vtrace"
        objective = self.objective(data, progress, off_policy, staleness)
        loss, learning_rate = self._loss(objective), linear(settings.learning_rate, progress)

        sums = torch.zeros(len(STATISTICS), device=self.optimizer.weights.device)
        for _ in range(settings.epochs):
            for batch in minibatches(
                data.trained, data.following, settings.minibatch, self._sequence, rng
            ):
                sums += self.backpropagate(data, batch, loss)
                self.optimizer.step(learning_rate)

        self._absorb_inputs(fresh)
        means = (sums / (settings.epochs * int(data.trained.sum()))).tolist()
        if not np.isfinite([*means, float(self.optimizer.weights.sum())]).all():
            raise LeagueError(
                "The loss or the weights turned NaN. The last commit is intact: continue from it "
                "with a lower learner.learning_rate (an exploiter's is under players.NAME.learner)."
            )
        self.replay.append(fresh)
        self._move_average()
        explained = 1 - objective.advantages.var() / max(objective.targets.var(), 1e-12)
        return dict(zip(STATISTICS, means, strict=True)) | {
            "explained_variance": float(explained),
            "learning_rate": learning_rate,
        }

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

    def objective(
        self, data: Trajectory, progress: float, off_policy: bool, staleness: int = 0
    ) -> Objective:
        settings, tuning = self.settings, tune(self.settings, data, progress, staleness)
        values, log_probs, ratios = data.values, data.log_probs, np.ones_like(data.log_probs)
        infer_all = partial(infer, data=data, size=settings.minibatch, sequence=settings.sequence)
        if off_policy:
            outputs = infer_all(self.module.actor, data.inputs)
            values, log_probs = outputs[:, -1], self._log_probs(outputs, data)
            ratios = np.exp(np.minimum(log_probs - data.log_probs, 0))
        if self.module.critic is not None and data.context is not None:
            values = infer_all(self.module.critic, data.context)[:, 0]
        mean, deviation = self.scale.mean, self.scale.deviation
        links = data.rewards, data.discounts, data.following, data.trained
        advantages, targets = estimate(*links, mean + deviation * values, ratios, tuning.trace)

        pulls = [(tuning.magnet, infer_all(self.average, data.inputs))] if tuning.magnet else []
        if data.advice is not None:
            pulls.append((tuning.teacher, data.advice))
        return Objective(
            moves=data.moves,
            masks=data.masks,
            log_probs=log_probs,
            advantages=advantages / deviation,
            targets=(targets - mean) / deviation,
            pulls=pulls,
            clip=settings.clip,
            value_weight=settings.value_weight,
            entropy_weight=tuning.entropy,
        )

    def _loss(self, objective: Objective) -> TorchLoss | FusedLoss:
        if isinstance(self.distribution, Categorical) and self.optimizer.weights.is_cpu:
            return FusedLoss(objective, self.distribution)
        return TorchLoss(objective, self.distribution, self.module.actor)

    def _log_probs(self, outputs: np.ndarray, data: Trajectory) -> np.ndarray:
        masks = None if data.masks is None else torch.from_numpy(data.masks)
        policy = self.distribution.parameters(torch.from_numpy(outputs), masks)
        return self.distribution.log_prob(policy, torch.from_numpy(data.moves)).numpy()

    def _absorb_returns(self, data: Trajectory) -> None:
        """The scale comes from rewards alone, so that it owes nothing to an untrained critic."""
        zeros, ones = np.zeros_like(data.rewards), np.ones_like(data.rewards)
        links = data.rewards, data.discounts, data.following, data.trained
        self.scale.absorb(estimate(*links, zeros, ones, 1.0)[1][data.trained])

    def _absorb_inputs(self, data: Trajectory) -> None:
        """After the gradient steps, so that they see the inputs as the acting policy did."""
        for network, inputs in (
            (self.module.actor, data.inputs),
            (self.module.critic, data.context),
        ):
            if network is not None and inputs is not None:
                network.scaler.absorb(inputs)
                if not np.isfinite(float(network.scaler.variance.sum())):
                    raise LeagueError(
                        "An observation is NaN, infinite, or too large to square in float32. The "
                        "last commit is intact. Make the game give ordinary numbers."
                    )

    def _move_average(self) -> None:
        self.updates += 1
        live = self.optimizer.weights[: len(self._averaged)]
        self._averaged.lerp_(live, averaging_rate(self.settings.average, self.updates))
        for mine, theirs in zip(self.average.buffers(), self.module.actor.buffers(), strict=True):
            mine.copy_(theirs)
