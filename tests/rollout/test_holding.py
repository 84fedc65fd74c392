"""A player that repeats each action, and episodes that run on from one update to the next."""

from collections import Counter

import numpy as np
import pytest

from leaguectl.config.settings import GameSettings, NetworkSettings
from leaguectl.core.errors import UserCodeError
from leaguectl.core.policy import Policy
from leaguectl.core.records import Job, Match
from leaguectl.core.stopwatch import Stopwatch
from leaguectl.games.wrappers.staggered import OneEach
from leaguectl.networks.model import Model
from leaguectl.policies.neural import NeuralPolicy
from leaguectl.policies.player import LoadedPlayer
from leaguectl.rollout.collector import Actor, Rollout
from leaguectl.rollout.play import play
from leaguectl.rollout.rolling import RollingBatch
from leaguectl.rollout.stream import EpisodeStream
from tests.training.real_time import Tally

RULES = GameSettings(name="tally")


def model(hold=3, **more):
    return Model(Tally.seats, NetworkSettings(hidden=[4], hold=hold, **more), seed=0)


class Alternator(Policy):
    """Plays its observation's tick, modulo 2."""

    def act(self, turn, rng):
        return turn.observations[:, 0].astype(int) % 2, None


class Constant(Policy):
    def __init__(self, action):
        self.action = action

    def act(self, turn, rng):
        return np.full(len(turn.masks), self.action), None


def against_a_bot(game):
    job = Job(0, "me", (Match("bot", 64),), seed=0, side=0)
    play(game, RULES, job, {"me": NeuralPolicy(model()), "bot": Alternator()})
    return np.array(game.played)[:, game.lengths == 40]


def test_a_network_holds_while_a_bot_moves_on_every_tick_and_no_one_else_is_observed():
    played = against_a_bot(game := Tally())
    changes = (np.diff(played[..., 0], axis=0) != 0).any(axis=1)
    assert np.flatnonzero(changes).tolist() == list(range(2, 39, 3))
    assert (np.arange(40) % 2 == played[..., 1].T).all()
    observed = Counter(game.observed)
    assert [observed[tick] for tick in (33, 34, 35)] == [n * len(played[0]) for n in (2, 1, 1)]


def test_a_held_action_that_turns_illegal_is_chosen_again():
    played = against_a_bot(Tally(cooldown=True))[..., 0]
    assert (played[2::4] == 2).any() and not (played[3::4] == 2).any()


def test_a_decision_earns_the_discounted_rewards_of_all_its_ticks():
    job, game = Job(0, "me", (Match("bot", 32),), seed=0, side=0), Tally()
    actor = Actor(NeuralPolicy(model()), gamma=0.5)
    (unroll,) = Rollout(game, RULES, job, {"me": actor, "bot": Alternator()})
    first = {name: column[:32] for name, column in unroll[0].columns().items()}
    assert first["rewards"] == pytest.approx(1.75 * first["moves"][:, 0] / game.lengths)
    assert (first["discounts"] == 0.125).all()


def test_a_loaded_player_holds_each_seats_action_until_it_is_reset_or_illegal():
    player = LoadedPlayer(model(), seed=0)
    actions = np.array([[player.act([0], seat=seat) for seat in (0, 1)] for _ in range(90)])
    assert player.hold == 3 and (actions == actions[::3].repeat(3, axis=0)).all()
    assert len(set(actions[:, 0])) == 3 and (actions[:, 0] != actions[:, 1]).any()
    assert [player.act([0], mask, seat=0) for mask in ([1, 0, 0], None, [0, 1, 0])] == [0, 0, 1]
    firsts = {player.reset() or player.act([0], seat=0) for _ in range(30)}
    assert firsts == {0, 1, 2}


def test_a_faults_moves_say_when_each_held_action_was_chosen():
    class Breaks(Tally):
        def step(self, actions):
            if ((self.ticks == 7) & (self.lengths == 40)).any():
                raise ValueError
            return super().step(actions)

    with pytest.raises(UserCodeError, match=r"until its seat has another: \[a at move 1: .* 7: "):
        against_a_bot(Breaks())


class Jobs:
    """Each job is half against the opponent with key 1 or 2, whose action is its key."""

    def __init__(self, opponents=None):
        self.issued, self.finished = 0, []
        self.opponents = opponents or {"one": 1, "two": 2}

    def next_job(self, episodes):
        self.issued += 1
        matches = tuple(Match(name, episodes // 2) for name in self.opponents)
        return Job(self.issued, "me", matches, seed=0), self.opponents

    def finish_job(self, job, outcomes):
        self.finished.append((job, outcomes))


def roll(game, batches, steps=200, **network):
    jobs = Jobs()
    batch = RollingBatch(game, RULES, 32, jobs, lambda k: (str(k), Constant(k)), Stopwatch())
    unrolls = []
    for seed in range(batches):
        learner = "me", Actor(NeuralPolicy(model(**network)), gamma=1)
        unrolls.append(batch.play(learner, steps, np.random.default_rng(seed))[0])
        assert steps <= batch.steps == unrolls[-1].loss_mask.sum() < steps + 32
    return jobs, unrolls


@pytest.mark.parametrize("can_restart", [True, False])
def test_each_episode_keeps_its_opponent_and_short_ones_are_not_over_counted(can_restart):
    jobs, _ = roll(Tally(can_restart), batches=40)
    assert len(jobs.finished) > 100
    for _, outcomes in jobs.finished:
        assert outcomes.returns[:, 1] == pytest.approx([1] * 4 + [2] * 4)
    for some in (
        jobs.finished[:12],
        jobs.finished,
    ):  # A short episode has 2 decisions, a long one 14.
        steps = sum(outcomes.steps for _, outcomes in some) / (8 * len(some))
        assert steps == pytest.approx(8, abs=1.5)


def test_the_batch_stays_full_where_the_game_can_restart():
    ticks = {can: len((roll(game := Tally(can), batches=10), game)[1].played) for can in (0, 1)}
    assert ticks[1] == 10 * 3 * -(-200 // 32) and ticks[0] > 1.4 * ticks[1]


def test_no_link_or_memory_crosses_from_one_episode_into_the_next():
    for data in roll(Tally(), batches=6, memory="gru")[1]:
        ticks, is_linked = data.inputs[:, 0], data.next_row >= 0
        assert (ticks[data.next_row[is_linked]] == ticks[is_linked] + 3).all()
        assert set(ticks[data.loss_mask & ~is_linked]) <= {3, 39}
        assert (data.states.any(axis=1) == (ticks > 0)).all()


def test_an_own_trainers_opponent_holds_too():
    games = []
    make = lambda: games.append(Tally()) or games[-1]  # noqa: E731
    opponent = NeuralPolicy(model())
    jobs = Jobs({"one": opponent, "two": opponent})
    stream = EpisodeStream(OneEach(make(), make), RULES, 8, jobs, Stopwatch())
    stream.reset(0)
    seats = stream.seats.copy()
    for _ in range(4):
        for seat in 0, 1:
            stream.choose(seat, np.flatnonzero(seats == seat), 0)
        stream.advance()
    theirs = np.array([np.array(g.played)[:, 0, 1 - s] for g, s in zip(games, seats, strict=True)])
    assert (theirs[:, 0] == theirs[:, :3].T).all() and (theirs[:, 3] != theirs[:, 0]).any()
