"""A search of one move: the network values the position after each legal action."""

from typing import NamedTuple

import numpy as np

from leaguectl.core.game import Afterstates, Game
from leaguectl.core.planner import Planner
from leaguectl.core.policy import Turn, sample_rows
from leaguectl.core.spaces import first_values
from leaguectl.networks.fast.distinct import narrowed
from leaguectl.networks.model import Model
from leaguectl.search.lookahead import copy_of
from leaguectl.search.suitability import examine


class Appraisal(NamedTuple):
    """A turn's legal actions. All but the first two are [rows, most legal actions], padded."""

    afterstates: Afterstates
    inputs: np.ndarray
    """The network's input for each afterstate."""
    places: np.ndarray
    """Each action's row in those."""
    actions: np.ndarray
    values: np.ndarray
    """The return that the action promises; -inf for padding."""
    probabilities: np.ndarray


class AfterstatePolicy(Planner):
    """Draws a move by a softmax of the actions' values. At a `temperature` of 0 it takes a best."""

    def __init__(self, model: Model, temperature: float = 1.0) -> None:
        self.model, self.temperature = model, temperature * model.temperature

    def plan(self, game: Game, turn: Turn, rng: np.random.Generator) -> np.ndarray:
        assert turn.episodes is not None
        examine(game, int(turn.episodes[0]))
        options = self.appraise(game, turn, rng)
        return options.actions[
            np.arange(len(options.actions)), sample_rows(options.probabilities, rng)
        ]

    def appraise(self, game: Game, turn: Turn, rng: np.random.Generator) -> Appraisal:
        """It does not ask whether the game hides anything: its caller must `examine` that."""
        assert turn.episodes is not None and turn.masks is not None
        rows, columns = np.nonzero(turn.masks)
        actions = columns + first_values(game.seats[turn.seat].action_space)
        after = afterstates(game, turn.seat, turn.episodes[rows], actions, rng)

        network = self.model.network(turn.seat)
        inputs = narrowed(self.model.inputs(turn.seat, after.observations))
        middle, radius = network.value_scale.tolist()
        future = middle + radius * np.tanh(network.infer(inputs)[0].value, dtype=float)
        promised = after.rewards + np.where(after.terminated, 0, future)

        counts = np.bincount(rows)[:, None]
        ranks = np.arange(counts.max())
        places = counts.cumsum(0) - counts + np.minimum(ranks, counts - 1)
        values = np.where(ranks < counts, promised[places], -np.inf)
        softness = self.temperature * float(network.head.get_buffer("softness")) * (radius or 1)
        weights = np.exp((values - values.max(1, keepdims=True)) / max(softness, 1e-30))
        probabilities = weights / weights.sum(1, keepdims=True)
        return Appraisal(after, inputs, places, actions[places], values, probabilities)


def afterstates(
    game: Game, seat: int, episodes: np.ndarray, actions: np.ndarray, rng: np.random.Generator
) -> Afterstates:
    """The game's own, or else from copies, all of which meet the same fresh chance."""
    if (own := game.afterstates(seat, episodes, actions)) is not None:
        return own
    twin = copy_of(game, episodes, np.full(len(episodes), rng.integers(2**31)))
    step = twin.step([actions] * len(game.seats))
    observations = twin.observe(seat, np.arange(len(episodes)))[0]
    return Afterstates(observations, step.rewards[:, seat], np.asarray(step.terminated, bool))
