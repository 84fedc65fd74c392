"""TrueSkill for one game between two players, in closed form (Herbrich et al. 2006)."""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

_FAR_TAIL = -20.0
_NARROW_MARGIN = 1e-5


@dataclass(frozen=True)
class Rating:
    """A belief about a player's skill. A sigma of 0 pins the player: games never move it."""

    mu: float
    sigma: float

    @property
    def exposure(self) -> float:
        """A skill that the player almost surely exceeds."""
        return self.mu - 3 * self.sigma


@dataclass(frozen=True)
class Scale:
    """The noise of one performance, the drift of skill per game, and how often equals draw."""

    beta: float = 25 / 6
    tau: float = 25 / 300
    draw_probability: float = 0.1

    @cached_property
    def draw_margin(self) -> float:
        """Performances closer than this draw: sqrt(2) beta Phi^-1((1 + p) / 2)."""
        return -math.sqrt(2) * self.beta * NormalDist().inv_cdf((1 - self.draw_probability) / 2)


def rate_game(a: Rating, b: Rating, outcome: int, scale: Scale) -> tuple[Rating, Rating]:
    """Both ratings after a game that `a` won (1), drew (0) or lost (-1).

    With s^2 = sigma^2 + tau^2 and c^2 = 2 beta^2 + s_a^2 + s_b^2,

        mu' = mu +- v s^2 / c        sigma'^2 = s^2 (1 - w s^2 / c^2)

    where v is the mean, and 1 - w the variance, of a standard normal truncated to the outcome.
    """
    variance_a = a.sigma**2 + scale.tau**2 if a.sigma else 0.0
    variance_b = b.sigma**2 + scale.tau**2 if b.sigma else 0.0
    c = math.sqrt(2 * scale.beta**2 + variance_a + variance_b)
    lead, margin = (a.mu - b.mu) / c, scale.draw_margin / c
    if outcome:
        v, w = _after_win(outcome * lead - margin)
        v *= outcome
    else:
        v, w = _after_draw(lead, margin)
    w = min(max(w, 0.0), 1.0)
    return _moved(a, variance_a, v / c, w / c**2), _moved(b, variance_b, -v / c, w / c**2)


def _moved(rating: Rating, variance: float, shift: float, shrink: float) -> Rating:
    return Rating(rating.mu + variance * shift, math.sqrt(variance * (1 - variance * shrink)))


def _after_win(x: float) -> tuple[float, float]:
    v = _hazard(x)
    return v, v * (v + x)


def _after_draw(lead: float, margin: float) -> tuple[float, float]:
    """Every term is divided by the density at the nearer edge, which may underflow."""
    if margin < _NARROW_MARGIN:
        return -lead, 1.0
    near, far = margin - abs(lead), -margin - abs(lead)
    density_ratio = math.exp(-2 * margin * abs(lead))
    mass = 1 / _hazard(near) - density_ratio / _hazard(far)
    v = (1 - density_ratio) / mass
    return math.copysign(v, -lead), v * v + (near - far * density_ratio) / mass


def _hazard(x: float) -> float:
    """phi(x) / Phi(x), by Laplace's continued fraction where both underflow."""
    if x > _FAR_TAIL:
        return math.sqrt(2 / math.pi) * math.exp(-x * x / 2) / math.erfc(-x / math.sqrt(2))
    fraction = -x
    for depth in range(8, 0, -1):
        fraction = -x + depth / fraction
    return fraction
