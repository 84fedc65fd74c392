"""Search under hidden information: moves are played out in deals that fit what the seat has seen.

The network plays every seat of the playouts, each from that seat's own observation. The result is
one step of mirror descent from its policy (Sokota et al. 2024, the update-equivalence framework):

    new policy(a)  is proportional to  policy(a) exp(step Q(a) / deviation)
"""

import numpy as np

from leaguectl.core.errors import UsageError, UserCodeError
from leaguectl.core.game import Game
from leaguectl.core.planner import Planner
from leaguectl.core.policy import Turn, sample_rows
from leaguectl.core.remarks import remark
from leaguectl.core.spaces import first_values, flatten
from leaguectl.games.protocol import checked_rewards, full_masks
from leaguectl.networks.model import Model
from leaguectl.search.beliefs import likelihoods
from leaguectl.search.lookahead import MAX_MOVES, SIMULTANEOUS, check_discrete, margins, side_means

_MOST_CANDIDATES = 8
_HORIZON = 24
"""The moves after which a playout ends, at the searching seat's next turn, in its value."""
_SMALL_STEP, _LARGE_STEP = 1.0, 50.0


def can_redraw(game: Game, turn: Turn) -> bool:
    assert turn.episodes is not None
    one, seed = turn.episodes[:1], np.zeros(1, np.int64)
    return not game.perfect_information and game.redraw(turn.seat, one, seed) is not None


class DealSearch(Planner):
    """A network with tokens for cards is trained to win, and takes a large step. Any other is
    trained to be hard to exploit, and takes a small one, which keeps its bluffs."""

    def __init__(self, model: Model, deals: int) -> None:
        self.model, self.deals = model, deals
        self._step = _LARGE_STEP if model.settings.items else _SMALL_STEP

    def plan(self, game: Game, turn: Turn, rng: np.random.Generator) -> np.ndarray:
        space = game.seats[turn.seat].action_space
        return sample_rows(self.probabilities(game, turn, rng), rng) + first_values(space)

    def probabilities(self, game: Game, turn: Turn, rng: np.random.Generator) -> np.ndarray:
        """[rows, actions]: the improved policy."""
        assert turn.episodes is not None
        check_discrete(game)
        policy, masks = self._policy(turn), np.asarray(turn.masks)
        for row in np.flatnonzero(masks.sum(axis=1) > 1).tolist():
            likeliest = np.argsort(np.where(masks[row], -policy[row], 1), kind="stable")
            moves = likeliest[: min(masks[row].sum(), _MOST_CANDIDATES)]
            try:
                gains = self._gains(game, turn, row, moves, rng)
            except UserCodeError as error:
                why = error.message.splitlines()[0]
                remark("bad_deal", f"Where a redrawn deal fails, the policy moves. One did: {why}")
                continue
            improved = np.log(policy[row, moves] + 1e-30) + self._step * gains
            improved = np.exp(improved - improved.max())
            policy[row, moves] = policy[row, moves].sum() * improved / improved.sum()
        return policy

    def _gains(
        self, game: Game, turn: Turn, row: int, moves: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Each move's mean margin, in deviations of the margin. All meet the same deals."""
        episode, seeds = np.asarray(turn.episodes)[row], rng.integers(2**31, size=self.deals)
        deals = game.redraw(turn.seat, np.full(self.deals, episode), seeds)
        assert deals is not None
        self._check(deals, turn, row)
        weights = likelihoods(deals, self.deals, turn.seat, self._policy)
        each = np.tile(np.arange(self.deals), len(moves))
        worlds = deals.copy(each, seeds[each]) or game.redraw(
            turn.seat, np.full(len(each), episode), seeds[each]
        )
        assert worlds is not None
        results = self._play_out(worlds, turn.seat, moves.repeat(self.deals), each, rng)
        return results.reshape(len(moves), -1) @ weights / (results.std() or 1)

    def _check(self, deals: Game, turn: Turn, row: int) -> None:
        space, episodes = deals.seats[turn.seat].observation_space, np.arange(self.deals)
        redrawn = flatten(space, deals.observe(turn.seat, episodes)[0])
        if (redrawn != flatten(space, turn.observations)[row]).any():
            raise UsageError("redraw changed what the seat sees. Draw only what it has not seen.")

    def _play_out(
        self,
        game: Game,
        searcher: int,
        first: np.ndarray,
        deal: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """The searcher's margin in each episode. Those of one `deal` share their random numbers."""
        by_side, side = side_means(game), game.seats[searcher].side
        mean, deviation = self.model.network(searcher).value_scale.tolist()
        columns, results = first.copy(), np.zeros(len(first))
        live, counting = np.ones((2, len(first)), bool)
        for move in range(1, MAX_MOVES):
            step = game.step([columns + first_values(seat.action_space) for seat in game.seats])
            rewards = checked_rewards("A move", step.rewards, live & counting)
            results += margins(rewards @ by_side)[:, side]
            live &= ~np.asarray(step.terminated, bool)
            live &= True if step.truncated is None else ~np.asarray(step.truncated, bool)
            if not (live & counting).any():
                break
            acting, draws = np.asarray(game.acting(), bool) & live[:, None], rng.random(self.deals)
            if acting.sum(axis=1).max() > 1:
                raise UsageError(SIMULTANEOUS)
            for seat in np.flatnonzero(acting.any(axis=0)).tolist():
                rows = np.flatnonzero(acting[:, seat])
                seen, masks = game.observe(seat, rows)
                turn = Turn(seat, seen, full_masks(game.seats[seat], masks, len(rows)))
                outputs = self.model.predict(turn).outputs
                totals = self._policy(turn, outputs.logits).cumsum(axis=1)
                columns[rows] = (totals > draws[deal[rows], None] * totals[:, -1:]).argmax(axis=1)
                if seat == searcher and move >= _HORIZON and deviation:
                    results[rows] += counting[rows] * (mean + deviation * outputs.value)
                    counting[rows] = False
        return results

    def _policy(self, turn: Turn, logits: np.ndarray | None = None) -> np.ndarray:
        logits = self.model.predict(turn).outputs.logits if logits is None else logits
        return self.model.probabilities(turn, logits, 1.0)
