"""A player's network together with the critic that only training needs."""

import torch
from torch import Tensor, nn

from leaguectl.core.game import Game
from leaguectl.core.settings import NetworkSettings
from leaguectl.core.spaces import flat_size
from leaguectl.learning.minibatches import Minibatch
from leaguectl.policies.model import Model
from leaguectl.policies.network import Network
from leaguectl.rollout.trajectory import Trajectory


class ActorCritic(nn.Module):
    """Gives the actor's outputs, with the value from `critic` where there is one."""

    def __init__(self, actor: Network, critic: Network | None) -> None:
        super().__init__()
        self.actor, self.critic = actor, critic

    def forward(self, data: Trajectory, batch: Minibatch) -> Tensor:
        outputs = policy_outputs(self.actor, data, batch)
        if self.critic is None:
            return outputs
        return torch.cat([outputs[:, :-1], self.values(data, batch)], dim=1)

    def values(self, data: Trajectory, batch: Minibatch) -> Tensor:
        assert self.critic is not None and data.context is not None
        return self.critic(self.critic.tensor(data.context.take(batch.rows, 0)))[0]


def policy_outputs(network: Network, data: Trajectory, batch: Minibatch) -> Tensor:
    inputs = network.tensor(data.inputs.take(batch.rows, 0))
    return network(inputs, *batch.memory(network, data.states))[0]


def hidden_sizes(game: Game, critic: str) -> list[int]:
    """By seat: how many numbers the critic sees that the seat does not."""
    sizes = [flat_size(seat.observation_space) for seat in game.seats]
    if critic == "state" and game.state_space is not None:
        return [flat_size(game.state_space)] * len(sizes)
    return [sum(sizes) - size if critic == "opponent" else 0 for size in sizes]


def make_critic(model: Model, group: int, hidden: int, seed: int) -> Network | None:
    """A network like the actor's dense layers, for the context that the collector records."""
    if not hidden:
        return None
    actor = model.networks[group]
    width = len(actor.scaler.mean) + actor.state_size + hidden
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed + group + 1)
        critic = Network(NetworkSettings(hidden=model.settings.hidden), (width,), 0, 1)
        critic.initialise()
    critic.bfloat16 = actor.bfloat16
    return critic.to(actor.head.weight.device)
