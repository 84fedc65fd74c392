"""Advantages and value targets, over rows that are linked by `next_row`."""

import numpy as np

from leaguectl.core.jit import kernel


@kernel
def vtrace(
    rewards: np.ndarray,
    discounts: np.ndarray,
    next_row: np.ndarray,
    loss_mask: np.ndarray,
    values: np.ndarray,
    ratios: np.ndarray,
    trace: float,
) -> tuple[np.ndarray, np.ndarray]:
    """V-trace (Espeholt et al. 2018); with all `ratios` 1 it is GAE (Schulman et al. 2016).

        delta_t     = r_t + d_t V_next - V_t
        advantage_t = min(1, ratio_t) (delta_t + d_t trace advantage_next)
        target_t    = V_t + advantage_t

    All arrays are [rows]. A row outside `loss_mask` only lends its value, and has advantage 0.
    """
    advantages = np.zeros(len(rewards), np.float32)
    for row in range(len(rewards) - 1, -1, -1):
        if loss_mask[row]:
            after = next_row[row]
            future = values[after] + trace * advantages[after] if after >= 0 else 0.0
            error = rewards[row] + discounts[row] * future - values[row]
            advantages[row] = min(1.0, ratios[row]) * error
    return advantages, values + advantages


class ReturnScale:
    """The mean and deviation of all returns so far: the unit of values and advantages."""

    def __init__(self) -> None:
        self.moments = np.zeros(3)
        """Count, mean and variance."""

    @property
    def mean(self) -> float:
        return float(self.moments[1])

    @property
    def deviation(self) -> float:
        deviation = float(np.sqrt(self.moments[2]))
        return deviation if deviation > 1e-6 * abs(self.mean) else abs(self.mean) or 1.0

    def update(self, returns: np.ndarray) -> None:
        count, mean, variance = self.moments
        returns = returns.astype(np.float64)
        share, gap = len(returns) / (count + len(returns)), returns.mean() - mean
        variance += share * (returns.var() - variance + (1 - share) * gap**2)
        self.moments = np.array([count + len(returns), mean + share * gap, variance])
