"""Tiny games whose right answers can be worked by hand, and ways to play and train on them."""

import numpy as np
from gymnasium.spaces import Box, Discrete

from leaguectl import Game, Policy, Seat, Step
from leaguectl.core.records import Job, Match
from leaguectl.core.settings import GameSettings, LearnerSettings, NetworkSettings
from leaguectl.games.uniform import Uniform
from leaguectl.learning.actor_critic import hidden_sizes
from leaguectl.learning.learner import Learner
from leaguectl.policies.model import Model
from leaguectl.policies.neural import NeuralPolicy
from leaguectl.rollout.collector import Collector
from leaguectl.rollout.play import play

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


def collect(game, model, episodes=2, opponent="me", side=None, seed=0, teacher=None, **learner):
    """The unrolls of one job, and its outcomes."""
    unrolls, sink = [], learner.pop("sink", None)
    settings = LearnerSettings(**learner)
    collector = Collector(NeuralPolicy(model), settings, sink or unrolls.append, teacher)
    job = Job(0, "me", (Match(opponent, episodes),), seed, side)
    outcomes = play(
        game, rules(), job, {"me": collector, "uniform": Uniform(game.seats)}, [collector]
    )
    collector.flush()
    return unrolls, outcomes


def new_learner(game, network=None, bfloat16=False, **learner):
    plain = {"learning_rate": 1e-2, "entropy": 0.01, "magnet": 0, "average": 0, "minibatch": 128}
    model = new_model(game, **network or {})
    hidden = hidden_sizes(game, model.settings.critic)
    return Learner(model, LearnerSettings(**plain | learner), hidden, 0, bfloat16)


def self_play(game, learner, jobs=30, episodes=128, teacher=None):
    """Trains, and gives the mean return of the last job."""
    rng = np.random.default_rng(0)
    for job in range(jobs):
        _, outcomes = collect(
            game,
            learner.live,
            episodes,
            seed=job,
            teacher=teacher,
            sink=lambda unroll, job=job: learner.update(unroll, job / jobs, rng),
            **learner.settings.model_dump(exclude={"teacher"}),
        )
    return outcomes.returns.mean()
