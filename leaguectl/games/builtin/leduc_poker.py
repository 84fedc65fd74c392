"""Leduc poker: two suits of three ranks, one card each and one on the board.

After an ante of 1 come two rounds of at most two raises, of 2 and then of 4. The board card is
shown between them. A pair with the board beats any other hand; otherwise the higher rank wins.
"""

from collections.abc import Iterable, Sequence
from itertools import permutations
from typing import NamedTuple

from leaguectl.games.builtin.common import draw_bets, draw_cards
from leaguectl.games.builtin.tabular import TabularGame

FOLD, CALL, RAISE = 0, 1, 2
CARDS = ("Js", "Jh", "Qs", "Qh", "Ks", "Kh")
RAISE_SIZES = (2, 4)
MAX_RAISES = 2
PAIR = 3
"""The strength of a pair; that of any other hand is its rank, 0 to 2."""

WEAK = ((0, 0.85, 0.15), (0.8, 0.2, 0), (1, 0, 0))
FAIR = ((0, 0.7, 0.3), (0.1, 0.9, 0), (0.4, 0.6, 0))
STRONG = ((0, 0.2, 0.8), (0, 0.3, 0.7), (0, 1, 0))
"""The fixed player's chances to fold, call and raise after 0, 1 and 2 raises in the round."""


class Hand(NamedTuple):
    cards: tuple[int, ...]
    """Those of seat 0, seat 1 and the board."""
    rounds: tuple[tuple[int, ...], ...] = ((),)
    """The actions of each round begun so far."""

    def mover(self) -> int:
        return len(self.rounds[-1]) % 2

    def legal(self) -> Sequence[int]:
        bets = self.rounds[-1]
        if self.folded() or _settled(bets):
            return ()
        if RAISE not in bets:
            return CALL, RAISE
        return (FOLD, CALL, RAISE) if bets.count(RAISE) < MAX_RAISES else (FOLD, CALL)

    def after(self, action: int) -> "Hand":
        rounds = (*self.rounds[:-1], (*self.rounds[-1], action))
        if len(rounds) == 1 and _settled(rounds[0]):
            rounds = (*rounds, ())
        return Hand(self.cards, rounds)

    def folded(self) -> bool:
        return FOLD in self.rounds[-1]

    def board_shown(self) -> bool:
        return len(self.rounds) == 2

    def strength(self, seat: int) -> int:
        rank = self.cards[seat] // 2
        return PAIR if self.board_shown() and rank == self.cards[2] // 2 else rank

    def stakes(self) -> list[int]:
        stakes = [1, 1]
        for size, bets in zip(RAISE_SIZES, self.rounds, strict=False):
            for turn, action in enumerate(bets):
                if action != FOLD:
                    stakes[turn % 2] = max(stakes) + size * (action == RAISE)
        return stakes

    def payoff(self) -> float:
        stakes = self.stakes()
        lead = stakes[0] - stakes[1] if self.folded() else self.strength(0) - self.strength(1)
        return min(stakes) * ((lead > 0) - (lead < 0))

    def ones(self, seat: int) -> Iterable[int]:
        """One-hot: the seat (2), its card (6), the board (6), each call or raise (2 x 4 x 2)."""
        yield seat
        yield 2 + self.cards[seat]
        if self.board_shown():
            yield 8 + self.cards[2]
        for number, bets in enumerate(self.rounds):
            for turn, action in enumerate(bets):
                if action != FOLD:
                    yield 14 + 8 * number + 2 * turn + (action == RAISE)


def _settled(bets: Sequence[int]) -> bool:
    return len(bets) >= 2 and bets[-1] == CALL


def _name(earlier: Sequence[int], action: int) -> str:
    return (("fold", "call", "raise") if RAISE in earlier else ("fold", "check", "bet"))[action]


class LeducPoker(TabularGame[Hand]):
    shape = (30,)
    actions = 3

    @staticmethod
    def starts() -> Iterable[Hand]:
        return map(Hand, permutations(range(len(CARDS)), 3))

    @staticmethod
    def strategy(hand: Hand) -> Sequence[float]:
        """Bets its good hands, calls with the middling ones, and sometimes bluffs."""
        styles = (WEAK, WEAK, FAIR, STRONG) if hand.board_shown() else (WEAK, FAIR, STRONG)
        return styles[hand.strength(hand.mover())][hand.rounds[-1].count(RAISE)]

    def render(self, episode: int, seat: int) -> str:
        hand = self.position(episode)
        cards = [CARDS[card] for card in hand.cards]
        lines = [
            draw_cards(cards, seat, showdown=not hand.legal() and not hand.folded()),
            f"Board: {cards[2] if hand.board_shown() else '?'}    Pot: {sum(hand.stakes())}",
        ]
        for number, bets in enumerate(hand.rounds, start=1):
            names = [_name(bets[:turn], action) for turn, action in enumerate(bets)]
            lines.append(f"Round {number}: {draw_bets(names, seat)}")
        return "\n".join(lines)

    def action_name(self, episode: int, seat: int, action: int) -> str:
        return _name(self.position(episode).rounds[-1], action)
