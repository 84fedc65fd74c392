"""Episodes without end, for a learner that chooses its moves from outside."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import Any, Protocol

import numpy as np

from leaguectl.config.settings import GameSettings
from leaguectl.core.errors import CODE_FAULTS, LeagueError, UsageError, UserCodeError
from leaguectl.core.planner import Planner
from leaguectl.core.policy import Policy, SeatBlind, Turn
from leaguectl.core.records import Job, Outcomes
from leaguectl.core.seats import by_side, count_sides
from leaguectl.core.spaces import Batch, concatenate, map_batch
from leaguectl.core.stopwatch import Stopwatch
from leaguectl.games.protocol import (
    check_masks,
    checked_actions,
    checked_rewards,
    full_masks,
    stated_places,
)
from leaguectl.games.wrappers.staggered import Staggered

_MOST_WITHOUT_A_MOVE = 10_000


class JobSource(Protocol):
    def next_job(self) -> tuple[Job, Mapping[str, Policy]]:
        """With a policy for each of its opponents."""

    def finish_job(self, job: Job, outcomes: Outcomes) -> None: ...


@dataclass(frozen=True)
class Endings:
    """Of episodes in which the learner has moved, last as `seat`."""

    seat: int
    slots: np.ndarray
    observations: Batch
    truncated: np.ndarray
    opponents: list[str]
    rewards: np.ndarray
    """What it has earned since that move."""


@dataclass
class _OpenJob:
    job: Job
    holds: np.ndarray
    """[episodes, seats]: the learner's."""
    returns: np.ndarray
    places: np.ndarray
    seeds: dict[int, int] = field(default_factory=dict)
    finished: int = 0
    truncated: int = 0


@dataclass(frozen=True)
class _Ticket:
    """One episode of a job."""

    of: _OpenJob
    index: int
    opponent: str
    policy: Policy


class EpisodeStream:
    """Keeps `count` slots busy with a league's episodes. In each, the learner is always to move.

    `seats` [count] says as whom. A learner with several seats is asked for one at a time.
    """

    def __init__(
        self, game: Staggered, settings: GameSettings, count: int, jobs: JobSource, watch: Stopwatch
    ) -> None:
        self._game, self._settings, self._jobs, self._stopwatch = game, settings, jobs, watch
        self._waiting: deque[_Ticket] = deque()
        self._tickets: dict[int, _Ticket] = {}
        self._rng: np.random.Generator | None = None
        shape = count, len(game.seats)
        self._mine, self._acting, self._undecided = np.zeros((3, *shape), bool)
        self._returns, self._earned = np.zeros(shape), np.zeros(count)
        self._shares = np.zeros(shape)
        """Of each seat in the learner's reward."""
        self._ticks, self._seeds, self._policy_ids = np.zeros((3, count), np.int64)
        self.seats = np.zeros(count, int)
        self._has_moved = np.zeros(count, bool)
        self._memories: list[dict[int, Any]] = [{} for _ in range(count)]
        spaces = (seat.action_space for seat in game.seats)
        self._actions = [np.zeros((count, *(s.shape or ())), s.dtype) for s in spaces]

    def reset(self, seed: int | None) -> None:
        """Episodes under way are dropped, and are played anew."""
        unfinished = sorted(self._tickets.values(), key=lambda t: (t.of.job.number, t.index))
        self._waiting.extendleft(reversed(unfinished))
        self._tickets.clear()
        self._waiting.appendleft(first := self._next_ticket())
        if seed is not None or self._rng is None:  # A league that goes on gets new episodes.
            self._rng = np.random.default_rng([first.of.job.seed, seed or 0])
        slots = np.arange(len(self.seats))
        self._begin(slots)
        self._ask(self._game.reset, self._seeds.copy())
        self._note_movers(slots)
        self._play_on()

    def observe(self, seat: int, slots: np.ndarray) -> Turn:
        observations, masks = self._ask(self._game.observe, seat, slots)
        who = self._game.seats[seat]
        masks = full_masks(who, masks, len(slots))
        check_masks(f"{self._settings.name}, seat {who.name}", who, masks)
        return Turn(seat, observations, masks, None, slots)

    def choose(self, seat: int, slots: np.ndarray, actions: np.ndarray) -> None:
        """The learner's legal moves. `advance` plays them, once every slot has one."""
        self._actions[seat][slots] = actions
        self._undecided[slots, seat], self._has_moved[slots] = False, True

    def advance(self) -> tuple[np.ndarray, list[Endings]]:
        """Plays until the learner is to move everywhere. Returns what it has earned meanwhile."""
        endings = self._play_on()
        rewards, self._earned = self._earned, np.zeros_like(self._earned)
        for each in endings:  # What the next episode has paid already is kept for its first step.
            self._earned[each.slots], rewards[each.slots] = rewards[each.slots], each.rewards
        return rewards, endings

    def _play_on(self) -> list[Endings]:
        endings: list[Endings] = []
        restarts = 0
        while len(slots := np.flatnonzero(~self._undecided.any(axis=1))):
            self._let_opponents_move(slots)
            ended, is_cut = self._step(slots)
            if len(ended):
                endings += self._endings(ended[self._has_moved[ended]], is_cut)
                self._begin(ended)
                self._ask(self._game.restart, ended, self._seeds[ended])
                if (restarts := restarts + 1) > _MOST_WITHOUT_A_MOVE:
                    raise UsageError(f"The learner never gets to move in {self._settings.name}.")
            self._note_movers(slots)
        self.seats = self._undecided.argmax(axis=1)
        return endings

    def _step(self, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the slots whose episode has ended, and for each slot whether it was cut."""
        step = self._ask(self._game.step_some, self._actions, slots)
        moved = np.zeros(len(self.seats), bool)
        moved[slots] = True
        rewards = checked_rewards(self._settings.name, step.rewards, moved)
        self._returns += rewards
        self._earned += np.einsum("ij,ij->i", rewards, self._shares)
        self._ticks += moved
        is_cut = self._ticks >= self._settings.max_moves
        is_cut = ~step.terminated & (is_cut if step.truncated is None else is_cut | step.truncated)
        ended, places = (
            np.flatnonzero(moved & (step.terminated | is_cut)),
            stated_places(self._game.seats, step),
        )
        for slot in ended.tolist():
            self._record(slot, None if places is None else places[slot], bool(is_cut[slot]))
        return ended, is_cut

    def _let_opponents_move(self, slots: np.ndarray) -> None:
        """With one call for each opponent and seat, or for all the seats of one that is blind."""
        theirs = self._acting[slots] & ~self._mine[slots]
        if not theirs.any():
            return
        owners = self._policy_ids[slots]
        for policy_id in dict.fromkeys(owners[theirs.any(axis=1)].tolist()):
            own = theirs & (owners == policy_id)[:, None]
            seated = {
                seat: slots[own[:, seat]] for seat in np.flatnonzero(own.any(axis=0)).tolist()
            }
            turns = [self.observe(seat, rows) for seat, rows in seated.items()]
            ticket = self._tickets[int(next(iter(seated.values()))[0])]
            self._stopwatch.charge("game")
            if isinstance(ticket.policy, SeatBlind):
                chosen = self._act_at_once(ticket.policy, turns)
            else:
                chosen = [self._act(ticket, turn, seated[turn.seat]) for turn in turns]
            for (seat, rows), actions in zip(seated.items(), chosen, strict=True):
                self._actions[seat][rows] = actions
            self._stopwatch.charge("opponent_inference")

    def _act_at_once(self, policy: SeatBlind, turns: list[Turn]) -> list[np.ndarray]:
        assert self._rng is not None
        whole = concatenate([(turn.observations, turn.masks) for turn in turns])
        actions = policy.act(Turn(turns[0].seat, *whole), self._rng)[0]
        ends = list(accumulate(len(np.asarray(turn.episodes)) for turn in turns))
        return [actions[start:end] for start, end in pairwise([0, *ends])]

    def _act(self, ticket: _Ticket, turn: Turn, slots: np.ndarray) -> np.ndarray:
        assert self._rng is not None
        policy, seat = ticket.policy, turn.seat
        if isinstance(policy, Planner):
            return self._ask(self._game.plan, policy, turn, self._rng)
        memories = [self._memories[slot] for slot in slots.tolist()]
        if (state := policy.initial_state(seat, len(slots))) is not None:
            for row, memory in enumerate(memories):
                state[row] = memory.get(seat, state[row])
        actions, state = policy.act(
            Turn(seat, turn.observations, turn.masks, state, slots), self._rng
        )
        for memory, row in zip(memories, () if state is None else state, strict=False):
            memory[seat] = row
        who = self._game.seats[seat]
        return checked_actions(ticket.opponent, f"seat {who.name}", who, turn, actions)

    def _endings(self, slots: np.ndarray, is_cut: np.ndarray) -> Iterator[Endings]:
        for seat in set(self.seats[slots].tolist()):
            own = slots[self.seats[slots] == seat]
            seen = map_batch(np.array, self._ask(self._game.observe, seat, own)[0])
            opponents = [self._tickets[slot].opponent for slot in own.tolist()]
            yield Endings(seat, own, seen, is_cut[own], opponents, self._earned[own])

    def _record(self, slot: int, places: np.ndarray | None, is_cut: bool) -> None:
        ticket = self._tickets[slot]
        own = ticket.of
        own.returns[ticket.index] = self._returns[slot]
        own.places[ticket.index] = np.nan if places is None else places
        own.finished, own.truncated = own.finished + 1, own.truncated + is_cut
        if own.finished == own.job.episodes:
            self._stopwatch.charge("game")
            returns, stated = (
                by_side(self._game.seats, each) for each in (own.returns, own.places)
            )
            outcomes = Outcomes.of_sides(own.job, returns, stated, steps=0)
            self._jobs.finish_job(own.job, replace(outcomes, truncated=own.truncated))
            self._stopwatch.charge("bookkeeping")

    def _begin(self, slots: np.ndarray) -> None:
        assert self._rng is not None
        self._returns[slots] = self._earned[slots] = self._ticks[slots] = self._has_moved[slots] = 0
        seeds = self._rng.integers(2**31, size=len(slots)).tolist()
        for slot, seed in zip(slots.tolist(), seeds, strict=True):
            ticket = self._tickets[slot] = self._next_ticket()
            if self._settings.paired:
                seed = ticket.of.seeds.setdefault(ticket.index // 2, seed)
            self._mine[slot], self._seeds[slot] = ticket.of.holds[ticket.index], seed
            self._policy_ids[slot], self._memories[slot] = id(ticket.policy), {}
        self._shares[slots] = (mine := self._mine[slots]) / mine.sum(axis=1, keepdims=True)

    def _next_ticket(self) -> _Ticket:
        if not self._waiting:
            self._stopwatch.charge("game")
            (job, policies), seats = self._jobs.next_job(), self._game.seats
            holds = job.holds(count_sides(seats))[:, [seat.side for seat in seats]]
            own = _OpenJob(job, holds, np.zeros(holds.shape), np.zeros(holds.shape))
            for name, span in job.spans:
                indices = range(span.start, span.stop)
                self._waiting.extend(_Ticket(own, index, name, policies[name]) for index in indices)
            self._stopwatch.charge("bookkeeping")
        return self._waiting.popleft()

    def _note_movers(self, slots: np.ndarray) -> None:
        self._acting[slots] = self._ask(self._game.acting)[slots]
        self._undecided[slots] = self._acting[slots] & self._mine[slots]

    def _ask(self, method: Any, *arguments: Any) -> Any:
        """Calls the game, and blames it for any exception."""
        try:
            return method(*arguments)
        except UserCodeError as error:
            where = (
                "" if error.row is None else f"\nThat episode's seed is {self._seeds[error.row]}."
            )
            raise UserCodeError(error.message + where, error.trace) from None
        except LeagueError:
            raise
        except CODE_FAULTS as error:
            raise UserCodeError.wrap(self._settings.name, error) from None
