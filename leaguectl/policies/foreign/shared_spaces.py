"""One observation space and one action space for all of a game's seats."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from gymnasium import Space, spaces

from leaguectl.core.errors import UsageError
from leaguectl.core.game import Seat
from leaguectl.core.policy import Policy, PolicyWrapper, Turn
from leaguectl.core.spaces import Batch, flat_size, flatten, mask_size


class SharedSpaces:
    """The seats' own where those are equal.

    Else observations are flat, padded with zeros, and end in the seat as a one-hot; and actions are
    those of the widest seat, of which another uses the first.
    """

    def __init__(self, seats: Sequence[Seat]) -> None:
        self._own, first = seats, seats[0]
        self._sees_alike = all(s.observation_space == first.observation_space for s in seats)
        self._acts_alike = all(s.action_space == first.action_space for s in seats)
        self._width = max(flat_size(seat.observation_space) for seat in seats)
        padded = spaces.Box(-np.inf, np.inf, (self._width + len(seats),), np.float32)
        self.observation_space = first.observation_space if self._sees_alike else padded
        self.action_space = first.action_space if self._acts_alike else _widest(seats)
        shared = {"observation_space": self.observation_space, "action_space": self.action_space}
        self.seats = [Seat(seat.name, seat.side, **shared) for seat in seats]

    def observations(self, seat: int, batch: Batch) -> Batch:
        if self._sees_alike:
            return batch
        flat = flatten(self._own[seat].observation_space, batch)
        padded = np.zeros((len(flat), self._width + len(self._own)), np.float32)
        padded[:, : flat.shape[1]], padded[:, self._width + seat] = flat, 1
        return padded

    def masks(self, masks: np.ndarray | None) -> np.ndarray | None:
        if masks is None or self._acts_alike:
            return masks
        return np.pad(masks, ((0, 0), (0, mask_size(self.action_space) - masks.shape[1])))

    def own_actions(self, seat: int, actions: np.ndarray) -> np.ndarray:
        """Continuous ones are clipped to their bounds."""
        space = self._own[seat].action_space
        if isinstance(space, spaces.Box):
            flat = actions.reshape(len(actions), -1)[:, : flat_size(space)]
            return np.clip(flat.reshape(-1, *space.shape), space.low, space.high)
        return actions if self._acts_alike else actions + getattr(space, "start", 0)

    def adapt(self, policy: Policy) -> Policy:
        """A policy over these spaces, as one over the game's."""
        is_box = isinstance(self.action_space, spaces.Box)
        is_the_same = self._sees_alike and self._acts_alike and not is_box
        return policy if is_the_same else _Adapted(self, policy)


class _Adapted(PolicyWrapper):
    def __init__(self, shared: SharedSpaces, policy: Policy) -> None:
        super().__init__(policy)
        self._shared = shared

    def act(self, turn: Turn, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray | None]:
        shared = self._shared
        seen, masks = shared.observations(turn.seat, turn.observations), shared.masks(turn.masks)
        actions, state = self.inner.act(replace(turn, observations=seen, masks=masks), rng)
        return shared.own_actions(turn.seat, actions), state


def _widest(seats: Sequence[Seat]) -> Space:
    own = [seat.action_space for seat in seats]
    if all(isinstance(space, spaces.Discrete) for space in own):
        return spaces.Discrete(max(map(mask_size, own)))
    boxes = [space for space in own if isinstance(space, spaces.Box)]
    if len(boxes) < len(own):
        raise UsageError(
            "One environment needs the seats' actions to be equal, all Discrete or all Box. These "
            f"are {', '.join(dict.fromkeys(map(str, own)))}. Make them alike in a wrapper."
        )
    low, high = min(box.low.min() for box in boxes), max(box.high.max() for box in boxes)
    return spaces.Box(low, high, (max(map(flat_size, boxes)),), np.float32)
