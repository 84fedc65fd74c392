"""A model as a Policy."""

from dataclasses import dataclass

import numpy as np
import torch

from leaguectl.core.errors import LeagueError
from leaguectl.core.policy import Policy, Turn
from leaguectl.networks.fast.distinct import narrowed
from leaguectl.networks.model import Model


@dataclass(frozen=True)
class Decision:
    """One forward pass and the moves drawn from it, a row per row of the turn."""

    inputs: np.ndarray
    outputs: np.ndarray
    moves: np.ndarray
    log_probs: np.ndarray
    actions: np.ndarray
    state: np.ndarray | None


class NeuralPolicy(Policy):
    """Samples at `temperature` times the model's own; at 0 it is greedy. Its moves are legal."""

    def __init__(self, model: Model, temperature: float = 1.0) -> None:
        self.model, self.temperature = model, temperature * model.temperature

    def initial_state(self, seat: int, episodes: int) -> np.ndarray | None:
        size = self.model.networks[self.model.group_of[seat]].state_size
        return np.zeros((episodes, size), np.float32) if size else None

    def act(self, turn: Turn, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray | None]:
        decision = self.decide(turn, rng)
        return decision.actions, decision.state

    def decide(self, turn: Turn, rng: np.random.Generator) -> Decision:
        inputs, outputs, state = self.forward(turn)
        distribution = self.model.distributions[self.model.group_of[turn.seat]]
        moves, log_probs = distribution.sample(outputs, turn.masks, rng, self.temperature)
        if np.isnan(log_probs.sum()):
            cause = (
                "its weights have grown too large. Use an earlier player"
                if np.isfinite(inputs).all()
                else "its observation is not finite. Mend the game"
            )
            raise LeagueError(
                f"The network's output for seat {self.model.seats[turn.seat].name} is NaN: {cause}."
            )
        return Decision(inputs, outputs, moves, log_probs, distribution.to_actions(moves), state)

    def forward(self, turn: Turn) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """The network's inputs, its outputs and its next state."""
        network = self.model.networks[self.model.group_of[turn.seat]]
        inputs = narrowed(self.model.inputs(turn.seat, turn.observations))
        if dense := network.dense():
            return inputs, dense.infer(inputs, turn.masks), None
        with torch.inference_mode():
            before = None if turn.state is None else network.tensor(turn.state)
            outputs, state = network(network.tensor(inputs), before)
        return inputs, outputs.cpu().numpy(), None if state is None else state.cpu().numpy()

    def probabilities(self, turn: Turn) -> np.ndarray:
        """[rows, actions] for discrete actions, at this policy's temperature."""
        return self.probabilities_of(self.forward(turn)[1], turn)

    def probabilities_of(self, outputs: np.ndarray, turn: Turn) -> np.ndarray:
        distribution = self.model.distributions[self.model.group_of[turn.seat]]
        logits = torch.from_numpy(outputs).double() / max(self.temperature, 1e-12)
        masks = None if turn.masks is None else torch.from_numpy(turn.masks.astype(bool))
        return distribution.parameters(logits, masks).exp().numpy()
