"""Search that a trained network guides, as in AlphaZero."""

import numpy as np

from leaguectl.core.errors import UsageError
from leaguectl.core.policy import Turn
from leaguectl.networks.model import Model
from leaguectl.search.afterstates import AfterstatePolicy
from leaguectl.search.forest import Options
from leaguectl.search.lookahead import Lookahead, margins
from leaguectl.search.suitability import Stakes
from leaguectl.search.tree_search import TreeSearch

EXPLORATION = 0.5
"""In deviations of the return."""
PRIOR_TEMPERATURE = 2.0
"""PPO's policy is sharper than a prior should be: it all but drops the moves that it dislikes."""
PRIOR_NOISE = 0.2
"""The deviation of a log prior, so that games between searchers differ."""


class NetworkSearch(TreeSearch):
    """The policy gives the priors, and the value judges the leaves. Afterstates give both."""

    def __init__(self, model: Model, simulations: int) -> None:
        super().__init__(simulations)
        _check_value(model)
        self.model, self._temperature = model, PRIOR_TEMPERATURE * model.temperature
        self._exploration = EXPLORATION * max(float(n.value_scale[1]) for n in model.networks)

    def score(self, options: Options, stakes: Stakes) -> np.ndarray:
        """PUCT (Silver et al. 2017): Q + c P sqrt(N) / (1 + n). An untried Q is its node's mean."""
        visits = 1 + options.visits.sum(axis=1, keepdims=True)
        untried = (options.estimate + options.totals.sum(axis=1, keepdims=True)) / visits
        q = np.where(options.visits > 0, options.totals / np.maximum(options.visits, 1), untried)
        return q + self._exploration * options.priors * np.sqrt(visits) / (1 + options.visits)

    def evaluate(
        self, leaves: Turn, side: int, ahead: Lookahead, totals: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The network knows what the mover has yet to earn. The others share what is left."""
        predict = (
            self._by_afterstates if self.model.settings.values_afterstates else self._by_policy
        )
        rows, (priors, own) = np.asarray(leaves.episodes), predict(leaves, ahead)
        earned = ahead.returns[rows]
        left = totals[rows, None] - earned.sum(axis=1, keepdims=True) - own
        sides = np.arange(earned.shape[1])
        ahead.stop(rows, np.where(sides == side, own, left / (len(sides) - 1)))
        values = margins(ahead.returns[rows])[:, side]
        masks = np.asarray(leaves.masks)
        priors[masks] *= ahead.rng.lognormal(0, PRIOR_NOISE, np.count_nonzero(masks))
        return priors, values

    def _by_policy(self, leaves: Turn, ahead: Lookahead) -> tuple[np.ndarray, np.ndarray]:
        """The priors, and as [rows, 1] what the mover has yet to earn."""
        outputs = self.model.predict(leaves).outputs
        mean, deviation = self.model.network(leaves.seat).value_scale.tolist()
        priors = self.model.probabilities(leaves, outputs.logits, self._temperature)
        return priors, mean + deviation * outputs.value[:, None]

    def _by_afterstates(self, leaves: Turn, ahead: Lookahead) -> tuple[np.ndarray, np.ndarray]:
        policy = AfterstatePolicy(self.model, PRIOR_TEMPERATURE)
        options = policy.appraise(*ahead.in_its_game(leaves), ahead.rng)
        masks = np.asarray(leaves.masks)
        priors = np.zeros(masks.shape)
        priors[masks] = options.probabilities[options.values > -np.inf]
        return priors, options.values.max(axis=1, keepdims=True)


def _check_value(model: Model) -> None:
    if not all(network.value_scale[1] > 0 for network in model.networks):
        why = (
            "its value was learned by a separate critic, which a model does not hold. Train a new "
            'league with network.critic = "shared"'
            if model.settings.critic in ("opponent", "state")
            else "it has no value of a known scale, being untrained, an imitation, or of model "
            "format 1. Train it for an iteration or more: continue its league, or use --init"
        )
        raise UsageError(f"This model cannot search: {why}.")
