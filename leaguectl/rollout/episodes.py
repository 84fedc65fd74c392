"""A batch of episodes under way, and the policies that play them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from leaguectl.config.settings import GameSettings
from leaguectl.core.errors import UserCodeError
from leaguectl.core.game import Game, Seat, Step
from leaguectl.core.policy import Policy, Turn
from leaguectl.core.stopwatch import Stopwatch
from leaguectl.games.uniform import Uniform
from leaguectl.policies.bots import copy_rows
from leaguectl.rollout.move_log import MoveLog
from leaguectl.rollout.slots import Slots


class Observer:
    """Watches a batch of episodes. Override what you need, and copy what you keep."""

    def started(self, batch: "EpisodeBatch") -> None:
        """The episodes are about to be reset."""

    def restarted(self, batch: "EpisodeBatch") -> None:
        """In a RollingBatch, new episodes have taken the places of some that had ended."""

    def acted(self, batch: "EpisodeBatch", player: str, turn: Turn, actions: np.ndarray) -> None:
        """`player` chose `actions`, which the game has yet to play."""

    def stepped(self, batch: "EpisodeBatch", step: Step) -> None:
        """The game has stepped. `step.truncated` is set, and episodes already over hold zeros."""

    def dropped(self, batch: "EpisodeBatch") -> None:
        """A fault has spoiled these episodes, and others will be played in their place."""


class EpisodeBatch(Slots):
    """Episodes that start together and advance together, a move at a time.

    `owners` is [sides, episodes]: the index in `players` of who plays each side, to the end.
    `random_starts` is [episodes]: how many moves are drawn uniformly before the players take over.
    """

    def __init__(
        self,
        game: Game,
        settings: GameSettings,
        players: Mapping[str, Policy],
        owners: np.ndarray,
        seeds: np.ndarray,
        observers: Sequence[Observer],
        stopwatch: Stopwatch,
        openings: int = 0,
        random_starts: np.ndarray | None = None,
    ) -> None:
        super().__init__(game, settings, seeds, stopwatch)
        self.openings, self._observers = openings, observers
        self._random_starts = random_starts
        self._players = dict(enumerate(players.items()))
        self.tick = self.steps = 0
        """`tick` counts the game's steps, and `steps` the moves of the first of `players`."""
        self.live = np.ones(len(seeds), bool)
        self._states: dict[tuple[int, int], np.ndarray | None] = {}
        self._seat(owners)
        self._log = MoveLog(game, seeds)

    def start(self) -> None:
        for observer in self._observers:
            observer.started(self)
        self._call(self.game.reset, self.seeds)
        self.acting = self._who_acts()

    def move(self, rng: np.random.Generator) -> None:
        """Everyone whose turn it is acts, with one call for each player and seat that decides."""
        deciding = self._deciding(self._slots, self.acting)
        if self._random_starts is not None:
            is_starting = (self.tick < self._random_starts)[:, None]
            self._move_at_random(deciding & is_starting, rng)
            deciding = deciding & ~is_starting
        for (player, seat), seated in self._episodes.items():
            if len(episodes := seated[deciding[:, seat].take(seated)]):
                self._act(player, self.turn(player, seat, episodes), episodes, rng)
        self._log.ticks = self.tick + 1
        step = self._advance(self._call(self.game.step, self._actions))
        self.stopwatch.charge("game")
        for observer in self._observers:
            observer.stepped(self, step)

    def release(self, slots: np.ndarray | slice = slice(None)) -> None:
        """Hands the policies their memories of these episodes, which are over."""
        for (player, _), states in self._states.items():
            if states is not None:
                self._players[player][1].release(states[slots])

    def turn(self, player: int, seat: int, episodes: np.ndarray) -> Turn:
        """The observations, masks and memory that a player would act on now."""
        state = self._states[player, seat]
        return self._turn(seat, episodes, None if state is None else state[episodes])

    def explain(self, error: UserCodeError) -> UserCodeError:
        """Adds the seed and the moves that reproduce `error`. This may reset the game."""
        row = self._log.find_culprit(np.flatnonzero(self.live)) if error.row is None else error.row
        return self._log.explain(error, row, self._anyone_holds)

    def _seat(self, owners: np.ndarray) -> None:
        """Finds the episodes in which each player has each seat, and gives it a memory there."""
        self._episodes = {
            (player, index): episodes
            for player in self._players
            for index, seat in enumerate(self.game.seats)
            if len(episodes := np.flatnonzero(owners[seat.side] == player))
        }
        known, self._states = self._states, {}
        for key in self._episodes:
            make = self._players[key[0]][1].initial_state
            self._states[key] = known[key] if key in known else make(key[1], len(self.seeds))

    def _act(self, player: int, turn: Turn, episodes: np.ndarray, rng: np.random.Generator) -> None:
        name, policy = self._players[player]
        if self.tick < self.openings:
            name, policy = "the opening", _OpeningMove(self.game.seats, self.seeds, self.tick)
        self._check_masks(turn)
        self.stopwatch.charge("game")
        actions, state = self._ask(name, policy, turn, rng)
        self._choose(turn.seat, episodes, actions, policy.action_repeat)
        if (states := self._states[player, turn.seat]) is not None:
            states[episodes] = state
        self._log.add(self.tick, turn.seat, episodes, actions)
        for observer in self._observers:
            observer.acted(self, name, turn, actions)
        self.steps += len(episodes) if player == 0 else 0
        self.stopwatch.charge("opponent_inference" if player else "learner_inference")

    def _move_at_random(self, deciding: np.ndarray, rng: np.random.Generator) -> None:
        """These moves are nobody's: they count as no steps, and no observer sees them."""
        for seat in np.flatnonzero(deciding.any(axis=0)).tolist():
            episodes = np.flatnonzero(deciding[:, seat])
            self._check_masks(turn := self._turn(seat, episodes, None))
            actions = Uniform(self.game.seats).act(turn, rng)[0]
            self._choose(seat, episodes, actions, 1)
            self._log.add(self.tick, seat, episodes, actions)

    def _advance(self, raw: Step) -> Step:
        step = self._account(raw, self.live)
        self.tick += 1
        self.live, cut = self.live & ~(step.terminated | self.truncated), raw.seats_truncated
        self.acting = self._who_acts() if self.live.any() else np.zeros_like(self.acting)
        if cut is not None and cut.any():
            return replace(step, seats_truncated=cut & self.live[:, None])
        return step

    def _who_acts(self) -> np.ndarray:
        acting = np.asarray(self._call(self.game.acting), bool)
        return (acting.T & self.live).T  # Transposed, since NumPy is slow along a short axis.

    def _where(self, seat: int | None = None) -> str:
        is_in_step = not self._log.starts.any()
        return super()._where(seat) + f", move {self.tick + 1}" * is_in_step


class _OpeningMove(Policy):
    """Plays a random move that depends only on the seed and `tick`, so equal seeds open alike."""

    def __init__(self, seats: Sequence[Seat], seeds: np.ndarray, tick: int) -> None:
        self._uniform, self._seeds, self._tick = Uniform(seats), seeds, tick

    def act(self, turn: Turn, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray | None]:
        actions = []
        for row, seed in enumerate(self._seeds[turn.episodes].tolist()):
            one = copy_rows(turn, np.array([row]))
            own_rng = np.random.default_rng([seed, self._tick, turn.seat])
            actions.append(self._uniform.act(one, own_rng)[0][0])
        return np.array(actions), turn.state
