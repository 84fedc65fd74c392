"""The environment loop for a user's own trainer: a new episode starts as soon as one ends."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any, Protocol

import numpy as np

from leaguectl.config.settings import GameSettings
from leaguectl.core.errors import UsageError, UserCodeError
from leaguectl.core.game import Game
from leaguectl.core.planner import Planner
from leaguectl.core.policy import Policy, Turn
from leaguectl.core.records import Job, Outcomes
from leaguectl.core.seats import count_sides
from leaguectl.core.spaces import Batch, concatenate, map_batch
from leaguectl.core.stopwatch import Stopwatch
from leaguectl.games.wrappers.staggered import Staggered
from leaguectl.rollout.slots import JobTally, Slots

_MOST_WITHOUT_A_MOVE = 10_000
_EPISODES_A_SLOT = 4
"""The size of a job, which is large enough that at most two jobs' opponents play at once."""


class JobSource(Protocol):
    def next_job(self, episodes: int) -> tuple[Job, Mapping[str, Policy]]:
        """Returns a job, and a policy for each of its opponents."""

    def finish_job(self, job: Job, outcomes: Outcomes) -> None: ...


@dataclass(frozen=True)
class Endings:
    """Final observations and rewards of the episodes that just ended, for one seat."""

    seat: int
    slots: np.ndarray
    observations: Batch
    truncated: np.ndarray
    opponents: list[str]
    rewards: np.ndarray
    """What the learner has earned since its last move, which it made as `seat`."""


class _OpenJob(JobTally):
    def __init__(self, job: Job, game: Game) -> None:
        super().__init__(job, game)
        self.holds = job.holds(count_sides(game.seats))[:, [seat.side for seat in game.seats]]
        """[episodes, seats] bool: the learner's seats."""
        self.pair_seeds: dict[int, int] = {}


@dataclass(frozen=True)
class _Ticket:
    """One episode of a job."""

    of: _OpenJob
    index: int
    opponent: str
    policy: Policy


class EpisodeStream(Slots):
    """Keeps `count` slots busy with a league's episodes. In each, the learner is always to move.

    `seats` has its seat in each slot. A learner with several seats is asked for one at a time.
    """

    game: Staggered

    def __init__(
        self, game: Staggered, settings: GameSettings, count: int, jobs: JobSource, watch: Stopwatch
    ) -> None:
        super().__init__(game, settings, np.zeros(count, np.int64), watch)
        self._jobs, self._finished, self._faults = jobs, 0, 0
        self._waiting: deque[_Ticket] = deque()
        self._tickets: dict[int, _Ticket] = {}
        self._rng: np.random.Generator | None = None
        shape = count, len(game.seats)
        self._mine, self._acting, self._undecided = np.zeros((3, *shape), bool)
        self._earned, self._shares = np.zeros(count), np.zeros(shape)
        """The learner's reward since its last move, and each seat's share in that reward."""
        self._ticks, self._policy_ids = np.zeros((2, count), np.int64)
        self.seats = np.zeros(count, int)
        self._has_moved = np.zeros(count, bool)
        self._memories: list[dict[int, Any]] = [{} for _ in range(count)]

    def reset(self, seed: int | None) -> None:
        """Starts an episode in every slot. Those that were under way are played anew."""
        unfinished = sorted(self._tickets.values(), key=lambda t: (t.of.job.number, t.index))
        self._waiting.extendleft(reversed(unfinished))
        self._tickets.clear()
        self._waiting.appendleft(first := self._next_ticket())
        if seed is not None or self._rng is None:  # A league that goes on gets new episodes.
            self._rng = np.random.default_rng([first.of.job.seed, seed or 0])
        slots = np.arange(len(self.seats))
        self._begin(slots)
        self._call(self.game.reset, self.seeds.copy())
        self._note_movers(slots)
        self._play_on()

    def turn(self, seat: int, slots: np.ndarray) -> Turn:
        """The observations and masks of a seat that is to move in these slots."""
        self._check_masks(turn := self._turn(seat, slots))
        return turn

    def drop(self, error: UserCodeError) -> None:
        """Counts a fault, or raises if there are too many. Only `reset` can follow."""
        self._faults += 1
        self.tolerate(error, self._faults, self._finished + len(self.seats))
        self._waiting.appendleft(following := self._next_ticket())
        following.of.dropped += 1
        for ticket in self._tickets.values():  # The pair's seed may be the cause.
            ticket.of.pair_seeds.pop(ticket.index // 2, None)

    def explain(self, error: UserCodeError) -> UserCodeError:
        seed = "" if error.row is None else f"\nThat episode's seed is {self.seeds[error.row]}."
        return UserCodeError(error.message + seed, error.trace)

    def choose(self, seat: int, slots: np.ndarray, actions: np.ndarray) -> None:
        """Takes the learner's legal moves. `advance` plays them, once every slot has one."""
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
            if len(ended := self._step(slots)):
                endings += self._endings(ended[self._has_moved[ended]])
                for slot in ended.tolist():
                    self._record(slot)
                self._begin(ended)
                self._call(self.game.restart, ended, self.seeds[ended])
                if (restarts := restarts + 1) > _MOST_WITHOUT_A_MOVE:
                    raise UsageError(f"The learner never gets to move in {self._settings.name}.")
            self._note_movers(slots)
        self.seats = self._undecided.argmax(axis=1)
        return endings

    def _step(self, slots: np.ndarray) -> np.ndarray:
        """Makes a move in these slots, and returns those whose episode has ended."""
        raw = self._call(self.game.step_some, self._actions, slots)
        moved = np.zeros(len(self.seats), bool)
        moved[slots] = True
        self._ticks += moved
        step = self._account(raw, moved, self._ticks >= self._settings.max_moves)
        self._earned += np.einsum("ij,ij->i", step.rewards, self._shares)
        return np.flatnonzero(step.terminated | self.truncated)

    def _let_opponents_move(self, slots: np.ndarray) -> None:
        """Calls each opponent once for each seat, or once in all if it ignores the seat."""
        theirs = self._acting[slots] & ~self._mine[slots]
        if not theirs.any():
            return
        owners = self._policy_ids[slots]
        for policy_id in dict.fromkeys(owners[theirs.any(axis=1)].tolist()):
            own = theirs & (owners == policy_id)[:, None]
            seated = {
                seat: slots[own[:, seat]] for seat in np.flatnonzero(own.any(axis=0)).tolist()
            }
            turns = [self.turn(seat, rows) for seat, rows in seated.items()]
            ticket = self._tickets[int(next(iter(seated.values()))[0])]
            self.stopwatch.charge("game")
            if ticket.policy.is_seat_blind:
                chosen = self._act_at_once(ticket.policy, turns)
            else:
                chosen = [self._act(ticket, turn, seated[turn.seat]) for turn in turns]
            for (seat, rows), actions in zip(seated.items(), chosen, strict=True):
                self._actions[seat][rows] = actions
            self.stopwatch.charge("opponent_inference")

    def _act_at_once(self, policy: Policy, turns: list[Turn]) -> list[np.ndarray]:
        assert self._rng is not None
        whole = concatenate([(turn.observations, turn.masks) for turn in turns])
        actions = policy.act(Turn(turns[0].seat, *whole), self._rng)[0]
        ends = list(accumulate(len(np.asarray(turn.episodes)) for turn in turns))
        return [actions[start:end] for start, end in pairwise([0, *ends])]

    def _act(self, ticket: _Ticket, turn: Turn, slots: np.ndarray) -> np.ndarray:
        assert self._rng is not None
        policy, seat = ticket.policy, turn.seat
        memories = [self._memories[slot] for slot in slots.tolist()]
        if (state := policy.initial_state(seat, len(slots))) is not None:
            for row, memory in enumerate(memories):
                state[row] = memory.get(seat, state[row])
        actions, state = self._ask(ticket.opponent, policy, replace(turn, state=state), self._rng)
        for memory, row in zip(memories, () if state is None else state, strict=False):
            memory[seat] = row
        return actions

    def _plan(self, planner: Planner, turn: Turn, rng: np.random.Generator) -> np.ndarray:
        return self.game.plan(planner, turn, rng)

    def _endings(self, slots: np.ndarray) -> Iterator[Endings]:
        for seat in set(self.seats[slots].tolist()):
            own = slots[self.seats[slots] == seat]
            seen = map_batch(np.array, self.observe(seat, own)[0])
            opponents = [self._tickets[slot].opponent for slot in own.tolist()]
            yield Endings(seat, own, seen, self.truncated[own], opponents, self._earned[own])

    def _record(self, slot: int) -> None:
        ticket = self._tickets.pop(slot)
        ticket.of.add(ticket.index, self, slot)
        self._finished += 1
        if ticket.of.finished == ticket.of.job.episodes:
            self.stopwatch.charge("game")
            self._jobs.finish_job(ticket.of.job, ticket.of.outcomes())
            self.stopwatch.charge("bookkeeping")

    def _begin(self, slots: np.ndarray) -> None:
        assert self._rng is not None
        self.returns[slots] = self._earned[slots] = self._ticks[slots] = self._has_moved[slots] = 0
        self.places[slots], self.truncated[slots] = np.nan, False
        seeds = self._rng.integers(2**31, size=len(slots)).tolist()
        for slot, seed in zip(slots.tolist(), seeds, strict=True):
            ticket = self._tickets[slot] = self._next_ticket()
            if self._settings.paired:
                seed = ticket.of.pair_seeds.setdefault(ticket.index // 2, seed)
            self._mine[slot], self.seeds[slot] = ticket.of.holds[ticket.index], seed
            self._policy_ids[slot], self._memories[slot] = id(ticket.policy), {}
        self._shares[slots] = (mine := self._mine[slots]) / mine.sum(axis=1, keepdims=True)

    def _next_ticket(self) -> _Ticket:
        if not self._waiting:
            self.stopwatch.charge("game")
            job, policies = self._jobs.next_job(_EPISODES_A_SLOT * max(len(self.seats), 16))
            own = _OpenJob(job, self.game)
            for name, span in job.spans:
                indices = range(span.start, span.stop)
                self._waiting.extend(_Ticket(own, index, name, policies[name]) for index in indices)
            self.stopwatch.charge("bookkeeping")
        return self._waiting.popleft()

    def _note_movers(self, slots: np.ndarray) -> None:
        self._acting[slots] = self._call(self.game.acting)[slots]
        self._undecided[slots] = self._acting[slots] & self._mine[slots]
