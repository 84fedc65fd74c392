"""Long episodes for our own learners: hundreds run side by side, from one update to the next."""

import math
from collections.abc import Callable, Mapping, Sequence
from time import perf_counter

import numpy as np

from leaguectl.config.settings import GameSettings
from leaguectl.core.errors import UserCodeError
from leaguectl.core.game import Game, Step
from leaguectl.core.policy import Policy, Turn
from leaguectl.core.seats import count_sides
from leaguectl.core.stopwatch import Stopwatch
from leaguectl.games.protocol import remark_on_outliers
from leaguectl.games.staggered import Staggered
from leaguectl.rollout.collector import Actor, Unroll
from leaguectl.rollout.episodes import EpisodeBatch, Observer
from leaguectl.rollout.tickets import Dealer, JobSource

LEARNER = 0
"""The key of the batch's own player. Opponents have keys above it."""
_JOBS_AT_ONCE = 4


class RollingBatch(EpisodeBatch):
    """A batch in which a new episode takes the place of each that ends.

    In a game that cannot restart one episode, all start again once all have ended. `jobs` names
    each opponent by a key, for which `player_of` gives its name and its current policy.
    """

    def __init__(
        self,
        game: Game,
        settings: GameSettings,
        count: int,
        jobs: JobSource[int],
        player_of: Callable[[int], tuple[str, Policy]],
        stopwatch: Stopwatch,
    ) -> None:
        self._owners = np.zeros((count_sides(game.seats), count), int)
        super().__init__(game, settings, {}, self._owners, np.zeros(count, int), (), stopwatch)
        self.dealer = Dealer(game, settings.paired, jobs, max(2, count // _JOBS_AT_ONCE), stopwatch)
        self._player_of = player_of
        self._log.most_ticks = None
        self._steps = np.zeros(count, int)
        """The learner's moves in each episode."""

    def play(
        self,
        learner: tuple[str, Actor],
        steps: int,
        rng: np.random.Generator,
        observers: Sequence[Observer] = (),
        seconds: float = math.inf,
    ) -> Unroll:
        """Plays on until the learner has made about `steps` moves, or for `seconds`."""
        actor, deadline = learner[1], perf_counter() + seconds
        self._players, self._observers = {LEARNER: learner}, [actor, *observers]
        self._seat_players()
        for observer in self._observers:
            observer.started(self)
        self.steps = 0
        try:
            for _ in range(steps):  # The bound is for a learner that never gets to move.
                self._play_a_round(actor.action_repeat, rng)
                if self.steps >= steps or perf_counter() > deadline:
                    break
            actor.bootstrap(self.acting)
        except UserCodeError as error:
            raise self.intolerable(error) from None
        remark_on_outliers(self.settings.name, self.returns, self.seeds)
        return actor.cut()

    def save(self) -> dict[str, np.ndarray]:
        """What `load` needs, apart from the dealer's tickets. A game's state is its moves."""
        memories = {
            f"memory.{player}.{seat}": states[self._episodes[player, seat]]
            for (player, seat), states in self._states.items()
            if states is not None and states.dtype != object
        }
        own = {"seeds": self.seeds, "returns": self.returns, "live": self.live}
        own |= {"owners": self._owners, "holds": self._holds, "steps": self._steps}
        own["forfeits"] = self._forfeits
        return own | memories | self._log.save()

    def load(self, saved: Mapping[str, np.ndarray], learner: tuple[str, Actor]) -> None:
        """Plays the saved episodes again from their seeds. A ValueError says that they differ."""
        self.seeds[:], self._owners[:] = saved["seeds"], saved["owners"]
        self._players = {LEARNER: learner}
        self._seat_players()
        self._log.load(saved)
        self._replay()
        if not (np.allclose(self.returns, saved["returns"]) and (self.live == saved["live"]).all()):
            raise ValueError("the same seeds and moves gave other episodes")
        self._holds[:], self._steps[:] = saved["holds"], saved["steps"]
        self._forfeits[:], self._anyone_holds = saved.get("forfeits", -1), bool(self._holds.any())
        for (player, seat), states in self._states.items():
            if states is not None and states.dtype != object:
                states[self._episodes[player, seat]] = saved[f"memory.{player}.{seat}"]

    def _play_a_round(self, hold: int, rng: np.random.Generator) -> None:
        """Episodes restart only between rounds of decisions, so that all decide in one call."""
        if not self.dealer.seated:
            self._restart(self._slots, rng)
        is_in_turns = self.acting.sum(axis=1).max() == 1
        for _ in range(hold * (len(self.game.seats) if is_in_turns else 1)):
            if self.live.any():
                self.move(rng)
        ended = np.flatnonzero(~self.live)
        for slot in ended.tolist():
            if slot in self.dealer.seated:
                self.dealer.collect(slot, self, int(self._steps[slot]))
        if len(ended) == len(self.live) or (len(ended) and self.game.can_restart):
            self._restart(ended, rng)

    def _restart(self, slots: np.ndarray, rng: np.random.Generator) -> None:
        self.release(slots)
        self.seeds[slots] = self.dealer.deal(slots, rng)
        sides = [seat.side for seat in self.game.seats]
        for slot in slots.tolist():
            ticket = self.dealer.seated[slot]
            self._owners[sides, slot] = np.where(ticket.holds, LEARNER, ticket.opponent)
        self._seat_players()
        for (player, seat), states in self._states.items():
            if states is not None:
                states[slots] = self._players[player][1].initial_state(seat, len(slots))
        self._log.restart(slots, self.tick)
        self._begin(slots)
        for observer in self._observers:
            observer.restarted(self)

    def _begin(self, slots: np.ndarray) -> None:
        self._clear(slots)
        self._steps[slots], self.live[slots] = 0, True
        if len(slots) == len(self.seeds):
            self._call(self.game.reset, self.seeds.copy())
        else:
            self._call(self.game.restart, slots, self.seeds[slots])
        self.acting = self._who_acts()

    def _seat_players(self) -> None:
        known = self._players
        keys = sorted({LEARNER, *self._owners.ravel().tolist()})
        self._players = {key: known.get(key) or self._player_of(key) for key in keys}
        self._seat(self._owners)

    def _replay(self) -> None:
        """Until a slot's own episode starts, it holds a copy of the oldest, which cannot end."""
        starts, moves = self._log.starts, self._log.by_tick()
        oldest = int(starts.argmin())
        self.tick, self.live[:] = int(starts[oldest]), starts == starts[oldest]
        self._call(self.game.reset, np.where(self.live, self.seeds, self.seeds[oldest]))
        self.acting = self._who_acts()
        while self.tick < self._log.ticks:
            for seat, episodes, actions in moves[self.tick]:
                self._remind_bots(seat, episodes)
                self._actions[seat][episodes] = actions
            for actions in self._actions:
                actions[starts > self.tick] = actions[oldest]
            self._advance(self._call(self._step_live))
            if len(slots := np.flatnonzero(starts == self.tick)):
                self._begin(slots)

    def _step_live(self) -> Step:
        if isinstance(self.game, Staggered):  # It need not move the copies.
            return self.game.step_some(self._actions, np.flatnonzero(self.live))
        return self.game.step(self._actions)

    def _remind_bots(self, seat: int, episodes: np.ndarray) -> None:
        """A bot's own objects cannot be saved, so it is shown its turns again."""
        for player, (name, policy) in self._players.items():
            states = self._states.get((player, seat))
            if states is None or states.dtype != object:
                continue
            if len(own := np.intersect1d(episodes, self._episodes[player, seat])):
                turn, rng = self.turn(player, seat, own), np.random.default_rng(self.tick)
                states[own] = self._ask(name, policy, turn, rng)[1]

    def _act(self, player: int, turn: Turn, episodes: np.ndarray, rng: np.random.Generator) -> None:
        super()._act(player, turn, episodes, rng)
        self._steps[episodes] += player == LEARNER
