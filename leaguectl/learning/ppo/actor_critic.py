"""A player's network together with the critic that only training needs."""

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor, nn

from leaguectl.config.settings import NetworkSettings
from leaguectl.core.game import Game
from leaguectl.core.spaces import flat_size
from leaguectl.core.threads import map_shards
from leaguectl.learning.minibatches import Minibatch, minibatches
from leaguectl.learning.ppo.fused import FusedLoss
from leaguectl.networks.heads import Outputs
from leaguectl.networks.model import Model
from leaguectl.networks.network import Network
from leaguectl.rollout.trajectory import Trajectory


class ActorCritic(nn.Module):
    """Gives the actor's outputs, with the value from `critic` where there is one."""

    def __init__(self, actor: Network, critic: Network | None) -> None:
        super().__init__()
        self.actor, self.critic = actor, critic

    def forward(self, data: Trajectory, batch: Minibatch) -> Outputs[Tensor]:
        outputs = _outputs(self.actor, data.inputs, data.states, batch)
        if self.critic is None or data.context is None:
            return outputs
        return outputs._replace(value=_outputs(self.critic, data.context, None, batch).value)

    def dense_gradient(
        self, data: Trajectory, rows: np.ndarray, loss: FusedLoss, out: np.ndarray
    ) -> np.ndarray:
        """What `forward`, the loss and autograd give, where the networks have a `dense` form.

        Writes the mean loss's gradient by all parameters to `out`, and returns the loss's sums.
        """
        actor, critic = self.actor.dense(), self.critic and self.critic.dense()
        assert actor is not None

        def block(mine: np.ndarray, part: np.ndarray) -> np.ndarray:
            actor_pass = actor.forward(data.inputs, mine, data.masks)
            outputs = actor_pass.outputs
            if critic and data.context is not None:
                critic_pass = critic.forward(data.context, mine)
                outputs = outputs._replace(value=critic_pass.outputs.value)
            by, sums = loss.array_gradient(outputs, mine, 1 / len(rows))
            if critic:
                critic.backward(
                    critic_pass, by._replace(logits=by.logits[:, :0]), part[actor.size :]
                )
                by.value[:] = 0
            actor.backward(actor_pass, by, part)
            return sums

        def shard(span: slice) -> tuple[np.ndarray, np.ndarray]:
            total, part = np.empty_like(out) if span.start else out, np.empty_like(out)
            first, *later = np.array_split(rows[span], -(-len(rows[span]) // actor.rows_at_once))
            sums = block(first, total)
            for each in later:
                sums += block(each, part)
                total += part
            return total, sums

        (_, sums), *others = map_shards(shard, len(rows), 3 * len(out))
        for part, more in others:
            out += part
            sums += more
        return sums


def infer(
    network: Network, inputs: np.ndarray, data: Trajectory, size: int, sequence: int
) -> Outputs[np.ndarray]:
    """The outputs for every row of `inputs`, a column of `data`, `size` rows at a time."""
    if dense := network.dense():
        return dense.infer(inputs, data.masks)
    length = sequence if network.state_size else None
    batches = list(minibatches(np.ones(len(data), bool), data.next_row, size, length))
    with torch.inference_mode():
        parts = [_outputs(network, inputs, data.states, batch) for batch in batches]
    order = np.argsort(np.concatenate([batch.rows for batch in batches]))
    return Outputs(*(torch.cat(each).cpu().numpy()[order] for each in zip(*parts, strict=True)))


def _outputs(
    network: Network, inputs: np.ndarray, states: np.ndarray | None, batch: Minibatch
) -> Outputs[Tensor]:
    return network(network.tensor(inputs.take(batch.rows, 0)), *batch.memory(network, states))[0]


def privileged_sizes(game: Game, critic: str) -> list[int]:
    """By seat: how many numbers the critic sees that the seat does not."""
    sizes = [flat_size(seat.observation_space) for seat in game.seats]
    if critic == "state" and game.state_space is not None:
        return [flat_size(game.state_space)] * len(sizes)
    return [sum(sizes) - size if critic == "opponent" else 0 for size in sizes]


def make_critic(model: Model, group: int, privileged: int, seed: int) -> Network | None:
    """A network like the actor's dense layers, for the context that the collector records."""
    if not privileged:
        return None
    actor = model.networks[group]
    width = len(actor.scaler.mean) + actor.state_size + privileged
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed + group + 1)
        critic = Network(
            NetworkSettings(hidden=model.settings.hidden), Box(-np.inf, np.inf, (width,)), 0, 0
        )
        critic.initialise()
    critic.precision = actor.precision
    return critic.to(actor.device)
