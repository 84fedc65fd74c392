"""A trained player for use in other programs."""

from dataclasses import replace
from typing import Any

import numpy as np

from leaguectl.core.errors import UsageError
from leaguectl.core.policy import Turn
from leaguectl.core.spaces import flat_size, map_batch, mask_size, parts, stack
from leaguectl.policies.distributions import Gaussian
from leaguectl.policies.model import Model
from leaguectl.policies.neural import NeuralPolicy


class LoadedPlayer:
    """What `load_player` returns. `seat` is the agent's index in the game's own order.

    A recurrent player remembers each seat's episode from call to call, until `reset`.
    """

    def __init__(self, model: Model, seed: int | None = None) -> None:
        self._model, self._rng = model, np.random.default_rng(seed)
        self._states: dict[int, np.ndarray | None] = {}

    def reset(self) -> None:
        """Clears the memory. Call it between episodes."""
        self._states.clear()

    def probabilities(self, observations: Any, masks: Any = None, *, seat: int) -> np.ndarray:
        """[batch, actions] for a batch of observations, shaped or flat.

        For a recurrent player each row is one episode, and each call is one move in it.
        """
        turn, policy = self._turn(observations, masks, seat), NeuralPolicy(self._model)
        if isinstance(self._model.distributions[self._model.group_of[seat]], Gaussian):
            raise UsageError("Continuous actions have no table of probabilities. Use act().")
        _, outputs, self._states[seat] = policy.think(turn)
        return policy.probabilities_of(outputs, turn)

    def act(
        self,
        observation: Any,
        mask: Any = None,
        *,
        seat: int,
        greedy: bool = False,
        temperature: float = 1.0,
    ) -> Any:
        """An action for one observation: an int for Discrete actions, else an array."""
        if not temperature >= 0:
            raise UsageError(f"The temperature must be 0 or more, not {temperature}.")
        space = self._seat(seat).observation_space
        batch = stack(space, [observation]) if parts(space) else np.asarray(observation)[None]
        if isinstance(mask, tuple):
            mask = np.concatenate([np.ravel(part) for part in mask])
        turn = self._turn(batch, None if mask is None else np.asarray(mask)[None], seat)
        policy = NeuralPolicy(self._model, 0.0 if greedy else temperature)
        actions, self._states[seat] = policy.act(turn, self._rng)
        return actions[0] if actions.ndim > 1 else actions[0].item()

    def _seat(self, seat: int) -> Any:
        if seat not in range(len(self._model.seats)):
            raise UsageError(f"seat must be from 0 to {len(self._model.seats) - 1}, not {seat!r}.")
        return self._model.seats[seat]

    def _turn(self, observations: Any, masks: Any, seat: int) -> Turn:
        space, width = self._seat(seat).observation_space, mask_size(self._seat(seat).action_space)
        observations = (
            map_batch(np.asarray, observations) if parts(space) else np.asarray(observations)
        )
        try:
            rows = len(self._model.inputs(seat, observations))
        except (ValueError, LookupError, TypeError) as error:
            raise UsageError(
                f"Seat {seat} observes {space} ({flat_size(space)} numbers), and these "
                f"observations do not fit: {error}"
            ) from error
        if masks is not None:
            masks = np.array(masks, bool)
            if masks.shape != (rows, width) or not masks.any(axis=1).all():
                raise UsageError(
                    f"Masks need shape {(rows, width)} and a legal action in each row; "
                    f"these have shape {masks.shape}."
                )
        turn = Turn(seat, observations, masks, self._states.get(seat))
        if turn.state is None:
            return replace(turn, state=NeuralPolicy(self._model).initial_state(seat, rows))
        if len(turn.state) != rows:
            raise UsageError("The batch size changed within an episode. Call reset() first.")
        return turn
