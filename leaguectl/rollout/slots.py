"""What both environment loops share: asking a policy for moves, and accounting for a step."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from leaguectl.config.settings import GameSettings
from leaguectl.core.errors import CODE_FAULTS, LeagueError, UsageError, UserCodeError
from leaguectl.core.game import Game, Step
from leaguectl.core.planner import Planner
from leaguectl.core.policy import Policy, Turn
from leaguectl.core.records import Job, Outcomes
from leaguectl.core.remarks import remark
from leaguectl.core.seats import by_side
from leaguectl.core.spaces import illegal_rows
from leaguectl.core.stopwatch import Stopwatch
from leaguectl.games import protocol
from leaguectl.games.uniform import Uniform
from leaguectl.policies.neural import NeuralPolicy

_IF_RARE = "If it is rare, game.max_fault_rate = 0.001 in training drops such episodes."
_LOOKS_FOR_A_MASK = 32
"""A game that has given a seat no mask in so many calls is taken to have none."""


class Slots(ABC):
    """The episodes under way in a game, one in each slot. A subclass decides when each moves.

    A UserCodeError from here has the slot as its `row`, where that is known.
    """

    def __init__(
        self, game: Game, settings: GameSettings, seeds: np.ndarray, stopwatch: Stopwatch
    ) -> None:
        self.game, self.seeds, self.stopwatch, self.settings = game, seeds, stopwatch, settings
        self.truncated = np.zeros(len(seeds), bool)
        self.returns = np.zeros((len(seeds), len(game.seats)))
        self.places = np.full_like(self.returns, np.nan)
        """[slots, seats]: the finishing places that the game has stated, or NaN."""
        spaces = (seat.action_space for seat in game.seats)
        self._actions = [np.zeros((len(seeds), *(s.shape or ())), s.dtype) for s in spaces]
        self._slots, self._ticks = np.arange(len(seeds)), np.zeros(len(seeds), int)
        self._holds, self._anyone_holds = np.zeros(self.returns.shape, int), False
        """[slots, seats]: for how many more moves a seat's last action stands."""
        self._forfeits = np.full(len(seeds), -1)
        """[slots]: the side that has lost by an illegal move, or -1."""
        self._masked: set[int] = set()
        self._looks: Counter[int] = Counter()
        """The seats that have been given a mask, and how often each has been observed."""

    @abstractmethod
    def explain(self, error: UserCodeError) -> UserCodeError:
        """Returns `error` with what is known about how to reproduce it."""

    def observe(self, seat: int, slots: np.ndarray) -> tuple[Any, np.ndarray | None]:
        return self._call(self.game.observe, seat, slots)

    def tolerate(self, error: UserCodeError, faults: int, episodes: int) -> None:
        """Raises unless that many faults in `episodes` are plausible at `game.max_fault_rate`."""
        rate = self.settings.max_fault_rate
        expected = rate * episodes
        if not rate:
            raise self.intolerable(error) from None
        if faults > expected + 3 * math.sqrt(expected) + 3:
            advice = (
                f"That is fault {faults} in {episodes:,} episodes, which is more than "
                f"game.max_fault_rate = {rate:g} allows."
            )
            raise self.intolerable(error, advice) from None
        remark("dropped", f"An episode is dropped, and more may follow: {error.message}")

    def intolerable(self, error: UserCodeError, advice: str = _IF_RARE) -> UserCodeError:
        """The error that ends a run, with how to reproduce it."""
        error = self.explain(error)
        return UserCodeError(f"{error.message}\n{advice}", error.trace)

    def _clear(self, slots: np.ndarray) -> None:
        """Makes these slots ready for new episodes."""
        self.returns[slots] = self._ticks[slots] = self._holds[slots] = self.truncated[slots] = 0
        self.places[slots], self._forfeits[slots] = np.nan, -1

    def _deciding(self, slots: np.ndarray, acting: np.ndarray) -> np.ndarray:
        """Of `acting`, [slots, seats], those that hold no legal action to repeat."""
        if not self._anyone_holds:
            return acting
        holding = acting & (self._holds[slots] > 0)
        for seat, holds in enumerate(holding.T):
            may_be_masked = seat in self._masked or self._looks[seat] < _LOOKS_FOR_A_MASK
            if may_be_masked and len(own := slots[holds]):
                space, masks = self.game.seats[seat].action_space, self._turn(seat, own).masks
                if masks is not None:
                    holds[holds.copy()] = ~illegal_rows(space, self._actions[seat][own], masks)
        self._holds[slots] -= holding
        return acting & ~holding

    def _choose(self, seat: int, slots: np.ndarray, actions: np.ndarray, hold: int) -> None:
        self._actions[seat][slots] = actions
        if hold > 1:
            self._holds[slots, seat], self._anyone_holds = hold - 1, True

    def _turn(self, seat: int, slots: np.ndarray, state: np.ndarray | None = None) -> Turn:
        observations, masks = self.observe(seat, slots)
        self._looks[seat] += 1
        if masks is not None:
            self._masked.add(seat)
        masks = protocol.full_masks(self.game.seats[seat], masks, len(slots))
        return Turn(seat, observations, masks, state, slots)

    def _check_masks(self, turn: Turn) -> None:
        try:
            protocol.check_masks(self._where(turn.seat), self.game.seats[turn.seat], turn.masks)
        except UserCodeError as error:
            raise _in_its_slot(error, turn) from None

    def _ask(
        self, name: str, policy: Policy, turn: Turn, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Returns the policy's legal actions, and its memory after them."""
        if isinstance(policy, NeuralPolicy):  # It samples within the masks, so it needs no check.
            return policy.act(turn, rng)
        if policy.is_planner:
            try:
                return self._call(self._plan, policy, turn, rng), None
            except UserCodeError as error:  # No moves of these episodes would reproduce it.
                message = f"{error}\nThat was in a copy of the game, made for search."
                raise LeagueError(message) from None
        if policy.sees_game:
            turn = replace(turn, natives=self._natives(name, turn))
        try:
            actions, state = policy.act(turn, rng)
            where, seat = self._where(turn.seat), self.game.seats[turn.seat]
            if self.settings.illegal_moves != "error":
                actions = self._made_legal(name, turn, actions, rng)
            return protocol.checked_actions(name, where, seat, turn, actions), state
        except UserCodeError as error:
            raise _in_its_slot(error, turn) from None

    def _natives(self, name: str, turn: Turn) -> np.ndarray:
        natives = (
            self._call(self.game.native, slot) for slot in np.asarray(turn.episodes).tolist()
        )
        if (found := np.fromiter(natives, object))[0] is None:
            raise UsageError(
                f"{name} asks for the game's own state, and {self.settings.name} has none to give. "
                "OpenSpiel's and PettingZoo's games do, and a leaguectl.Game with native(episode)."
            )
        return found

    def _made_legal(
        self, name: str, turn: Turn, actions: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Puts a random move in the place of each illegal one, and notes any forfeits."""
        seat, rule = self.game.seats[turn.seat], self.settings.illegal_moves
        if not (illegal := illegal_rows(seat.action_space, actions, turn.masks)).any():
            return actions
        result = "loses the game" if rule == "forfeit" else "is replaced by a random one"
        remark(f"illegal_{name}", f"{name} has made an illegal move. Each {result}.")
        if rule == "forfeit":
            slots = np.asarray(turn.episodes)[illegal]
            self._forfeits[slots[self._forfeits[slots] < 0]] = seat.side
        actions = np.array(actions)
        actions[illegal] = Uniform(self.game.seats).act(turn, rng)[0][illegal]
        return actions

    def _plan(self, planner: Planner, turn: Turn, rng: np.random.Generator) -> np.ndarray:
        return planner.plan(self.game, turn, rng)

    def _account(self, step: Step, moved: np.ndarray) -> Step:
        """Adds a step to the returns and places, and returns it with zeros where nothing `moved`.

        Episodes that have made `game.max_moves` moves are truncated, unless they end.
        """
        rewards = protocol.checked_rewards(self._where(), step.rewards, moved)
        self.returns += rewards
        self._ticks += moved
        at_limit = self._ticks >= self.settings.max_moves
        terminated = moved & np.asarray(step.terminated, bool)
        is_cut = at_limit if step.truncated is None else at_limit | np.asarray(step.truncated, bool)
        truncated = moved & ~terminated & is_cut
        self.truncated |= truncated
        if (places := protocol.stated_places(self.game.seats, step)) is not None:
            np.copyto(self.places, places, where=(terminated | truncated)[:, None])
        if self.settings.illegal_moves == "forfeit":
            lost = self._forfeits >= 0
            self.places[lost] = self._forfeits[lost, None] == [s.side for s in self.game.seats]
        return Step(rewards, terminated, truncated, step.left)

    def _where(self, seat: int | None = None) -> str:
        """Names the game, and perhaps a seat, for an error message."""
        name = self.settings.name
        return name if seat is None else f"{name}, seat {self.game.seats[seat].name}"

    def _call(self, method: Any, *arguments: Any) -> Any:
        """Calls the game, and blames it for any exception."""
        try:
            return method(*arguments)
        except LeagueError:
            raise
        except CODE_FAULTS as error:
            raise UserCodeError.wrap(self.settings.name, error) from None


class JobTally:
    """Collects a job's episodes as they end, in any order."""

    def __init__(self, job: Job, game: Game) -> None:
        self.job, self._seats = job, game.seats
        self.returns, self.places = np.zeros((2, job.episodes, len(game.seats)))
        self.finished = self.steps = self.truncated = self.dropped = 0

    def add(self, episodes: int | slice, source: Slots, slots: int | slice) -> None:
        """Takes these `episodes` of the job from the `slots` in which they have ended."""
        self.returns[episodes] = source.returns[slots]
        self.places[episodes] = source.places[slots]
        self.finished += source.truncated[slots].size
        self.truncated += int(np.count_nonzero(source.truncated[slots]))

    def outcomes(self) -> Outcomes:
        returns, places = (by_side(self._seats, each) for each in (self.returns, self.places))
        outcomes = Outcomes.of_sides(self.job, returns, places, self.steps)
        return replace(outcomes, truncated=self.truncated, dropped=self.dropped)


def _in_its_slot(error: UserCodeError, turn: Turn) -> UserCodeError:
    assert turn.episodes is not None
    return error.at(int(turn.episodes[error.row or 0]))
