"""Kuhn poker: three cards, one each, an ante of 1 and at most one bet of 1."""

from collections.abc import Iterable, Sequence
from itertools import permutations
from typing import NamedTuple

from leaguectl.games.builtin.common import draw_bets, draw_cards
from leaguectl.games.builtin.tabular import TabularGame

PASS, BET = 0, 1
CARDS = "JQK"

EQUILIBRIUM = {
    (): (1 / 6, 0, 1 / 2),
    (PASS,): (1 / 3, 0, 1),
    (BET,): (0, 1 / 3, 1),
    (PASS, BET): (0, 1 / 2, 1),
}
"""The chance of BET with each card after each history: Kuhn's family (1950) at alpha = 1/6."""


class Hand(NamedTuple):
    cards: tuple[int, ...]
    bets: tuple[int, ...] = ()

    def mover(self) -> int:
        return len(self.bets) % 2

    def legal(self) -> Sequence[int]:
        return (PASS, BET) if len(self.bets) < 2 or self.bets == (PASS, BET) else ()

    def after(self, action: int) -> "Hand":
        return Hand(self.cards, (*self.bets, action))

    def folded(self) -> bool:
        return self.bets[-2:] == (BET, PASS)

    def stake(self, seat: int) -> int:
        return 1 + self.bets[seat::2].count(BET)

    def payoff(self) -> float:
        winner = self.mover() if self.folded() else self.cards.index(max(self.cards))
        return self.stake(1) if winner == 0 else -self.stake(0)

    def ones(self, seat: int) -> Iterable[int]:
        """One-hot: the seat (2), its card (3), each bet (3 x 2)."""
        bets = [5 + 2 * turn + action for turn, action in enumerate(self.bets)]
        return seat, 2 + self.cards[seat], *bets


def _name(earlier: Sequence[int], action: int) -> str:
    return (("fold", "call") if BET in earlier else ("check", "bet"))[action]


class KuhnPoker(TabularGame[Hand]):
    shape = (11,)
    actions = 2

    @staticmethod
    def starts() -> Iterable[Hand]:
        return map(Hand, permutations(range(len(CARDS)), 2))

    @staticmethod
    def strategy(hand: Hand) -> Sequence[float]:
        bet = EQUILIBRIUM[hand.bets][hand.cards[hand.mover()]]
        return 1 - bet, bet

    def render(self, episode: int, seat: int) -> str:
        hand = self.position(episode)
        showdown = not hand.legal() and not hand.folded()
        names = [_name(hand.bets[:turn], action) for turn, action in enumerate(hand.bets)]
        return (
            f"{draw_cards([CARDS[card] for card in hand.cards], seat, showdown)}\n"
            f"Pot: {hand.stake(0) + hand.stake(1)}\n"
            f"Betting: {draw_bets(names, seat)}"
        )

    def action_name(self, episode: int, seat: int, action: int) -> str:
        return _name(self.position(episode).bets, action)
