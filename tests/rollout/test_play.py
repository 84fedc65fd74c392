import numpy as np
import pytest
from gymnasium.spaces import Discrete

from leaguectl import Seat, Step
from leaguectl.core.errors import UserCodeError
from leaguectl.core.records import Job, Match
from leaguectl.games.uniform import Uniform
from leaguectl.matches.fingerprints import Fingerprints
from leaguectl.rollout.play import play
from tests.scripted import ONE, Constant, Quiz, Script, nothing, rules, two_seats


def duel(game, episodes=2, side=None, me=None, observers=(), **settings):
    job = Job(0, "me", (Match("you", episodes),), 0, side)
    cast = {"me": me or Uniform(game.seats), "you": Uniform(game.seats)}
    return play(game, rules(**settings), job, cast, observers)


@pytest.mark.parametrize(("returns", "result"), [((-1, -3), 1), ((5, 2), 1), ((-2, -2), 0)])
def test_the_higher_return_wins(returns, result):
    outcomes = duel(Script([("a", returns)]), side=0)
    assert outcomes.returns.tolist() == [list(returns)] * 2
    assert outcomes.results().tolist() == [result] * 2


def test_a_stated_outcome_overrides_shaped_rewards():
    assert duel(Script([("a", (5, 2))], outcome=-1)).results().tolist() == [-1, 1]


def test_equal_players_split_a_game_that_the_first_mover_wins():
    assert duel(Script([("a", (1, -1))]), 4).results().tolist() == [1, -1, 1, -1]


def test_a_pair_of_episodes_is_one_game():
    game = Quiz(two_seats(), nothing, lambda cue, action, seat: 10 * (seat == 0) + action)
    job = Job(0, "me", (Match("you", 4),), 0)
    outcomes = play(game, rules(paired=True), job, {"me": Constant(1), "you": Constant(0)})
    assert outcomes.results().tolist() == [1, -1, 1, -1]
    assert outcomes.results(paired=True).tolist() == [1, 1, 1, 1]


def test_a_side_returns_the_mean_of_its_seats():
    seats = [
        Seat(name, side, ONE, Discrete(2)) for name, side in zip("abc", (0, 0, 1), strict=True)
    ]
    assert duel(Script([("abc", (1, 4, 7))], seats=seats)).returns.tolist() == [[2.5, 7], [7, 2.5]]


class Uneven(Script):
    """Episodes last one to five moves, and each seat earns its own action on each."""

    def reset(self, seeds):
        self.count, self.time, self.lengths = len(seeds), 0, 1 + seeds % 5
        self.all_lengths += self.lengths.tolist()

    def step(self, actions):
        self.time += 1
        return Step(np.stack(actions, 1).astype(float), self.time >= self.lengths)


@pytest.mark.parametrize("at_once", [1000, 7])
def test_each_episode_keeps_its_opponent_and_counts_once(at_once):
    game = Uneven([("ab", None)] * 5, seats=two_seats(actions=Discrete(4)))
    game.max_episodes, game.all_lengths = at_once, []
    job = Job(0, "me", (Match("two", 20), Match("three", 30)), 0)
    outcomes = play(
        game, rules(), job, {"me": Constant(1), "two": Constant(2), "three": Constant(3)}
    )
    assert outcomes.returns[:, 0].tolist() == game.all_lengths
    assert (outcomes.returns[:, 1] / game.all_lengths).tolist() == [2] * 20 + [3] * 30
    assert outcomes.steps == sum(game.all_lengths)


def test_an_episode_is_truncated_at_the_limit_and_counted():
    outcomes = duel(Script([("ab", (1, 0))] * 9), side=0, max_moves=4)
    assert (outcomes.truncated, outcomes.returns[:, 0].tolist()) == (2, [4, 4])


class Stuck(Script):
    def observe(self, seat, episodes):
        return super().observe(seat, episodes)[0], np.full((len(episodes), 2), seat == 0)


def test_an_empty_mask_is_a_fault_only_for_the_seat_to_move():
    assert duel(Stuck([("a", (1, 0))] * 2)).returns.max() == 2
    with pytest.raises(UserCodeError, match=r"toy, seat b, move 2: .*mask is empty"):
        duel(Stuck([("a", (0, 0)), ("b", (0, 0))]))


def test_a_nan_reward_is_named():
    with pytest.raises(UserCodeError, match="move 2: a reward is not finite"):
        duel(Script([("a", (0, 0)), ("b", (np.nan, 0))]))


def test_an_illegal_move_names_the_player():
    with pytest.raises(UserCodeError, match="me played the illegal move 5"):
        duel(Script([("a", (0, 0))]), me=Constant(5))


def test_a_batched_games_exception_comes_with_an_episode_that_causes_it():
    def mark(cue, action, seat):
        if (cue == 3).any():
            raise RuntimeError("no threes")
        return cue

    with pytest.raises(UserCodeError) as caught:
        duel(Quiz(two_seats(), nothing, mark, cues=9), 50)
    assert 'raise RuntimeError("no threes")' in caught.value.trace
    assert int(caught.value.message.split("seed ")[1].split()[0]) % 9 == 3
    assert "[a: " in caught.value.message


def test_fingerprints_tell_apart_exactly_the_episodes_that_differ():
    game = Quiz(two_seats(), lambda cue, *_: cue[:, None] / 2, lambda cue, *_: 0 * cue, cues=3)
    prints = Fingerprints()
    duel(game, 400, me=Constant(0), observers=[prints])
    sides, cues, replies = 2, 3, 2
    assert len(set(prints.values)) == sides * cues * replies
