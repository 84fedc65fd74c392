"""The rollout actors, as the driver sees them: who is there, who is busy, and who is replaced."""

from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic
from typing import Any

from ray import ObjectRef

from leaguectl.core.errors import LeagueError, WorkerLostError
from leaguectl.training.cluster.cargo import ActorLostError, receive
from leaguectl.training.cluster.posts import Post, no_room
from leaguectl.training.replays import REPLAYS

Reply = Callable[[Any], None]
"""Is given a call's result, or the WorkerLostError that came in its place."""


@dataclass(eq=False)
class Hand:
    """One rollout actor."""

    post: Post
    false_starts: int
    """How many before it in its place died while starting."""
    started: bool = False
    suspect: bool = False
    """It has not answered since another was lost, and may have gone down with it."""
    calls: int = 0


class Pool:
    """`hire(index)` makes an actor and calls its `start`. `calls` are those yet to be settled."""

    def __init__(self, hire: Callable[[int], tuple[Post, ObjectRef]], size: int) -> None:
        self._hire = hire
        self.calls: dict[ObjectRef, tuple[Hand, Reply]] = {}
        self.hands = [self._new_hand(index, 0) for index in range(size)]
        self._staffed = monotonic()

    @property
    def alive(self) -> int:
        return sum(hand.started for hand in self.hands)

    def least_busy(self) -> Hand | None:
        fit = (hand for hand in self.hands if hand.started and not hand.suspect)
        return min(fit, key=lambda hand: hand.calls, default=None)

    def expect(self, hand: Hand, ref: ObjectRef, reply: Reply = lambda _: None) -> None:
        self.calls[ref] = hand, reply
        hand.calls += 1

    def settle(self, ref: ObjectRef) -> None:
        """Passes on the result of a call that has ended. The game's own errors are raised here."""
        hand, reply = self.calls.pop(ref)
        hand.calls -= 1
        try:
            result = receive(ref)
        except WorkerLostError as error:
            result = error
            if isinstance(error, ActorLostError) and hand in self.hands:
                self._replace(hand, error)
        reply(result)

    def make_room(self) -> None:
        """Sends one working actor to the back of Ray's queue, behind those that lack a place."""
        placed = [hand for hand in self.hands if hand.post.is_placed()]
        for hand in [hand for hand in self.hands if hand not in placed] + placed[1:][-1:]:
            hand.post.close()
            hand.started = True  # Its end is no false start. It is replaced when that is noticed.
            self._roll_call(hand)

    def check_staffed(self, patience: float) -> None:
        """Training goes on with fewer actors, but does not wait for ever with none."""
        if self.alive or any(hand.post.is_placed() for hand in self.hands):
            self._staffed = monotonic()
        elif monotonic() - self._staffed > patience:
            problem = no_room(self.hands[0].post.need, patience)
            raise LeagueError(f"Every rollout actor is lost; the last commit is intact. {problem}")

    def _new_hand(self, index: int, false_starts: int) -> Hand:
        post, ref = self._hire(index)
        hand = Hand(post, false_starts)
        self.expect(hand, ref, lambda failure: setattr(hand, "started", failure is None))
        return hand

    def _replace(self, hand: Hand, error: WorkerLostError) -> None:
        false_starts = 0 if hand.started else hand.false_starts + 1
        if false_starts > REPLAYS:
            raise LeagueError(
                f"A rollout actor died {false_starts} times while starting. {error} Check that "
                "every node has leaguectl and the game's packages."
            )
        hand.post.close()
        index = self.hands.index(hand)
        self.hands[index] = self._new_hand(index, false_starts)
        self._staffed = monotonic()
        for other in self.hands:
            if other.started and not other.suspect:
                self._roll_call(other)

    def _roll_call(self, hand: Hand) -> None:
        hand.suspect = True
        self.expect(hand, hand.post.actor.ping.remote(), lambda _: setattr(hand, "suspect", False))
