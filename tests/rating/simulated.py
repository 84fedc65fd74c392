"""Leagues whose true strengths are known, for the tests and the benchmark."""

import math

import numpy as np
from scipy.special import ndtr

from leaguectl.rating.counts import PairCounts
from leaguectl.rating.fit import fit_ratings, place
from leaguectl.rating.intervals import Z95
from leaguectl.rating.online import Scale


def play(rng, lead, games, draw_probability=0.1):
    """Wins, draws and losses, [3, pairs]."""
    scale = Scale(draw_probability=draw_probability)
    noise = math.sqrt(2) * scale.beta
    win, loss = ndtr((lead - scale.draw_margin) / noise), ndtr((-lead - scale.draw_margin) / noise)
    return rng.multinomial(games, np.stack([win, np.maximum(1 - win - loss, 0), loss], axis=-1)).T


def league(rng, truth, first, second, games, draw_probability=0.1):
    results = play(rng, truth[first] - truth[second], games, draw_probability)
    return PairCounts.of(len(truth), first, second, *results)


def lopsided(rng, players, opponents=6, draw_probability=0.1):
    """A few players take most of the pairings, and a pair plays from 2 to 200 games."""
    truth = np.r_[0, rng.normal(0, 6, players - 1)]
    first = np.repeat(np.arange(players), opponents)
    second = (players * rng.random(len(first)) ** 3).astype(int)
    games = np.exp(rng.uniform(math.log(2), math.log(200), len(first))).astype(int)
    return truth, league(rng, truth, first, second, games, draw_probability)


def ladder(rng, players, top=100.0, opponents=6, draw_probability=0.1):
    """Snapshots of a learner. Each meets the pin, one at random, and some of the last twenty."""
    truth = top * np.linspace(0, 1, players) ** 0.8
    first = np.repeat(np.arange(1, players), opponents)
    second = np.maximum(first - rng.integers(1, 21, len(first)), 0)
    second[::opponents] = 0
    second[1::opponents] = rng.integers(np.arange(1, players))
    return truth, league(rng, truth, first, second, 16, draw_probability)


def covered(truth, counts):
    """Whether each unpinned player's 95% interval holds its true strength."""
    fit = fit_ratings(counts, {0: 0.0})
    return (abs(fit.mu - truth) <= Z95 * fit.sigma)[1:]


def learner_covered(rng, players=30, top=40.0, jobs=40, decay=0.7):
    """The same for a learner that goes on improving, ten jobs to a snapshot."""
    truth, counts = ladder(rng, players, top)
    strength = top + np.arange(jobs) * (truth[-1] - truth[-2]) / 10
    opponents = rng.integers(players - 10, players, jobs)
    results = play(rng, strength - truth[opponents], 32) * decay ** np.arange(jobs)[::-1]
    rating = place(fit_ratings(counts, {0: 0.0}), opponents, *results)
    return abs(rating.mu - strength[-1]) <= Z95 * rating.sigma
