"""What the built-in games share: two seats, and the drawing of boards and cards."""

from collections.abc import Sequence

from gymnasium import spaces

from leaguectl.core.game import Seat

MARKS = "XO"
"""The pieces of seats 0 and 1 on a drawn board."""


def two_seats(shape: tuple[int, ...], actions: Sequence[int], dtype: type) -> tuple[Seat, ...]:
    """player_0 and player_1, who see numbers in [0, 1] and have `actions[seat]` actions."""
    return tuple(
        Seat(f"player_{seat}", seat, spaces.Box(0, 1, shape, dtype), spaces.Discrete(count))
        for seat, count in enumerate(actions)
    )


def draw_board(cells: Sequence[Sequence[str]], seat: int) -> str:
    """Rows of one-character cells, under a line that tells `seat` its mark."""
    return "\n".join([f"You are {MARKS[seat]}", *(" ".join(row) for row in cells)])


def draw_cards(cards: Sequence[str], seat: int, showdown: bool) -> str:
    """The card of `seat` and, only at a showdown, the other's."""
    return f"Your card: {cards[seat]}    Their card: {cards[1 - seat] if showdown else '?'}"


def draw_bets(names: Sequence[str], seat: int) -> str:
    """One round of betting, which seat 0 opens, as `seat` would tell it."""
    told = [f"{'you' if turn % 2 == seat else 'they'} {name}" for turn, name in enumerate(names)]
    return ", ".join(told) or "no bets yet"
