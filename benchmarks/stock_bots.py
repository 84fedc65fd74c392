"""Opponents that we did not train. Each takes an OpenSpiel state, and gives the mover's action."""

from collections.abc import Callable
from typing import Any

import pyspiel

Mover = Callable[[Any], int]

_FIRST_BID = 52
_TRICKS_BY_RANK = {12: 0.8, 11: 0.55, 10: 0.3, 9: 0.15}


def oh_hell_rules(state: Any) -> int:
    """Bids the tricks that its high cards and trumps promise, then plays to make exactly those.

    Short of its bid, or past it, it leads high and takes what it can. At its bid, it ducks with the
    highest card that loses. It looks only at its own hand and the public moves.
    """
    me, legal, seats = state.current_player(), state.legal_actions(), state.num_players()
    _, dealer, *rest = state.history()
    dealt = seats * state.get_game().get_parameters()["num_tricks_fixed"]
    hand, trumps, moves = rest[me:dealt:seats], rest[dealt] % 4, rest[dealt + 1 :]
    if min(legal) >= _FIRST_BID:
        ranks = [(card // 4, card % 4 == trumps) for card in hand]
        hope = sum(0.5 + r / 24 if is_trump else _TRICKS_BY_RANK.get(r, 0) for r, is_trump in ranks)
        return min(legal, key=lambda action: abs(action - _FIRST_BID - hope))

    def strength(card: int, trick: list[int]) -> tuple[bool, bool, int]:
        return card % 4 == trumps, card % 4 == (trick or [card])[0] % 4, card // 4

    leader, trick = (dealer + 1) % seats, []
    missing = moves[(me - leader) % seats] - _FIRST_BID
    for card in moves[seats:]:
        trick.append(card)
        if len(trick) == seats:
            strengths = [strength(each, trick) for each in trick]
            leader = (leader + strengths.index(max(strengths))) % seats
            missing, trick = missing - (leader == me), []

    def key(card: int) -> tuple[bool, bool, int]:
        is_trump, follows, rank = strength(card, trick)
        return is_trump, follows or is_trump, rank

    if not trick:
        return max(legal, key=key) if missing else min(legal, key=key)
    best = max(map(key, trick))
    choices = [card for card in legal if (key(card) > best) == bool(missing)]
    if not choices:
        return min(legal, key=key)
    return min(choices, key=key) if missing and len(trick) == seats - 1 else max(choices, key=key)


def simple_gin(game: Any, seat: int) -> Mover:
    """OpenSpiel's own. It remembers its plan, so each hand needs a new one."""
    return pyspiel.make_simple_gin_rummy_bot(game.get_parameters(), seat).step


def gnubg_0_ply(state: Any) -> int:
    """GNU Backgammon's network, without search: the move with the best chance to win."""
    import gnubg

    me, chances = state.current_player(), {}
    settings = gnubg.cubeinfo(1, -1, 0, 0, (0, 0), 0), gnubg.evalcontext(0, 0, 1, 0, 0.0)

    def chance(after: Any) -> float:
        if after.is_terminal():
            return float(after.player_return(me) > 0)
        goes_on = after.current_player() == me  # OpenSpiel plays a double as two moves.
        key = goes_on, _checkers(after, me), _checkers(after, 1 - me)
        if key not in chances and goes_on:
            chances[key] = max(chance(after.child(action)) for action in after.legal_actions())
        elif key not in chances:
            chances[key] = 1 - gnubg.evaluate(key[1:], *settings)[0]
        return chances[key]

    return max(state.legal_actions(), key=lambda action: chance(state.child(action)))


def _checkers(state: Any, seat: int) -> tuple[int, ...]:
    """A side as GNU Backgammon takes it: 24 points from its home outwards, and the bar."""
    points = [state.board(seat, point) for point in range(24)]
    on_the_bar = int(state.observation_tensor(seat)[192])
    return *(points if seat else points[::-1]), on_the_bar
