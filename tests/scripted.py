"""Tiny games whose right answers can be worked by hand, and ways to play and train on them."""

import numpy as np
from gymnasium.spaces import Box, Discrete

from leaguectl import Game, Policy, Seat, Step
from leaguectl.config.settings import GameSettings, LearnerSettings, NetworkSettings
from leaguectl.core.records import Job, Match
from leaguectl.games.uniform import Uniform
from leaguectl.learning.algorithm import make_actor
from leaguectl.learning.learner import Learner
from leaguectl.learning.ppo.actor_critic import privileged_sizes
from leaguectl.networks.model import Model
from leaguectl.policies.neural import NeuralPolicy
from leaguectl.rollout.collector import Rollout

ONE = Box(0, 1, (1,), np.float32)


def two_seats(observations=ONE, actions=None):
    return [
        Seat(name, side, observations, actions or Discrete(2)) for side, name in enumerate("ab")
    ]


class Script(Game):
    """Each move is (who acts, everyone's rewards). Seats observe the number of the move."""

    def __init__(self, moves, truncate=False, outcome=None, seats=None, left=None):
        self.seats = seats or two_seats(Box(0, 1000, (1,), np.float32))
        self.moves, self.truncate, self.outcome, self.left = moves, truncate, outcome, left or {}

    def reset(self, seeds):
        self.count, self.time = len(seeds), 0

    def acting(self):
        return np.tile([s.name in self.moves[self.time][0] for s in self.seats], (self.count, 1))

    def observe(self, seat, episodes):
        return np.full((len(episodes), 1), self.time, np.float32), None

    def step(self, actions):
        rewards = np.tile(np.array(self.moves[self.time][1], float), (self.count, 1))
        left = np.tile(
            [s.name in self.left.get(self.time, "") for s in self.seats], (self.count, 1)
        )
        self.time += 1
        over = np.full(self.count, self.time == len(self.moves))
        stated = None if self.outcome is None else np.full(self.count, float(self.outcome))
        return Step(rewards, over & (not self.truncate), over & self.truncate, left, stated)


class Quiz(Game):
    """Each seat sees `show(cue, time, seat)`, and is paid `mark(cue, action, seat)` at the end."""

    def __init__(self, seats, show, mark, length=1, cues=2):
        self.seats, self.show, self.mark, self.length, self.cues = seats, show, mark, length, cues

    def reset(self, seeds):
        self.cue, self.time = seeds % self.cues, 0

    def acting(self):
        return np.ones((len(self.cue), len(self.seats)), bool)

    def observe(self, seat, episodes):
        return self.show(self.cue[episodes], self.time, seat), None

    def step(self, actions):
        self.time += 1
        marks = np.stack([self.mark(self.cue, a, seat) for seat, a in enumerate(actions)], 1)
        over = self.time == self.length
        return Step(marks * float(over), np.full(len(self.cue), over))


def nothing(cue, time, seat):
    return np.ones((len(cue), 1), np.float32)


class Constant(Policy):
    def __init__(self, action):
        self.action = action

    def act(self, turn, rng):
        return np.full(len(turn.observations), self.action), None


def rules(**settings):
    return GameSettings(name="toy", **settings)


def new_model(game, seed=0, **network):
    settings = NetworkSettings(**{"hidden": [32], "critic": "shared"} | network)
    return Model(game.seats, settings, seed)


def roll_out(game, model, episodes=2, opponent="me", side=None, seed=0, teacher=None, **learner):
    job = Job(0, "me", (Match(opponent, episodes),), seed, side)
    settings = LearnerSettings(**learner)
    actor = make_actor(NeuralPolicy(model), settings, teacher)
    policies = {"me": actor, "uniform": Uniform(game.seats)}
    return Rollout(game, rules(), job, policies, settings.unroll)


def collect(*arguments, **options):
    """The unrolls of one job, and its outcomes."""
    rollout = roll_out(*arguments, **options)
    return list(rollout), rollout.outcomes


def new_learner(game, network=None, precision="float32", **learner):
    plain = {"learning_rate": 1e-2, "entropy": 0.01, "magnet": 0, "average": 0, "minibatch": 128}
    model = new_model(game, **network or {})
    hidden = privileged_sizes(game, model.settings.critic)
    return Learner(model, LearnerSettings(**plain | learner), hidden, 0, precision)


def self_play(game, learner, jobs=30, episodes=128, teacher=None):
    """Trains, and gives the mean return of the last job."""
    rng = np.random.default_rng(0)
    settings = learner.settings.model_dump(exclude={"teacher", "episodes"})
    for job in range(jobs):
        rollout = roll_out(game, learner.online, episodes, seed=job, teacher=teacher, **settings)
        for unroll in rollout:
            learner.update(unroll, job / jobs, rng)
    return rollout.outcomes.returns.mean()
