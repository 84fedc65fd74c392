"""A batch of episodes under way, and the policies that play them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from leaguectl.config.settings import GameSettings
from leaguectl.core.errors import CODE_FAULTS, LeagueError, UserCodeError
from leaguectl.core.game import Game, Step
from leaguectl.core.planner import Planner
from leaguectl.core.policy import Policy, Turn
from leaguectl.core.stopwatch import Stopwatch
from leaguectl.games.protocol import (
    check_masks,
    checked_actions,
    checked_rewards,
    full_masks,
    stated_places,
)
from leaguectl.policies.neural import NeuralPolicy
from leaguectl.rollout.move_log import MoveLog
from leaguectl.rollout.openings import OPENING, OpeningMove


class Observer:
    """Watches a batch of episodes. Override what you need, and copy what you keep."""

    def started(self, batch: "EpisodeBatch") -> None:
        """The episodes have been reset."""

    def acted(self, batch: "EpisodeBatch", player: str, turn: Turn, actions: np.ndarray) -> None:
        """`player` chose `actions`, which the game has yet to play."""

    def stepped(self, batch: "EpisodeBatch", step: Step) -> None:
        """The game made a move. `step` has `truncated` set, and is zero for earlier endings."""

    def dropped(self, batch: "EpisodeBatch") -> None:
        """A fault has spoiled these episodes, and others will be played in their place."""


class EpisodeBatch:
    """Episodes that start together and advance together, a move at a time.

    `owners` is [sides, episodes]: the index in `players` of who plays each side, to the end.
    A UserCodeError from here has the episode as its `row`, where that is known.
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
    ) -> None:
        self.game, self.seeds, self.stopwatch, self.openings = game, seeds, stopwatch, openings
        self._settings, self._observers = settings, observers
        self._players = list(players.items())
        count, seats = len(seeds), game.seats
        self.tick = self.steps = 0
        """`steps` counts the moves of the first player."""
        self.live, self.truncated = np.ones(count, bool), np.zeros(count, bool)
        self.returns = np.zeros((count, len(seats)))
        self.places = np.full_like(self.returns, np.nan)
        """[episodes, seats]: where the game has stated them."""
        self._episodes = {
            (player, index): episodes
            for player in range(len(players))
            for index, seat in enumerate(seats)
            if len(episodes := np.flatnonzero(owners[seat.side] == player))
        }
        self._states = {
            (player, seat): self._players[player][1].initial_state(seat, count)
            for player, seat in self._episodes
        }
        self._actions = [
            np.zeros((count, *(seat.action_space.shape or ())), seat.action_space.dtype)
            for seat in seats
        ]
        self._log = MoveLog(game, seeds)

    def start(self) -> None:
        for observer in self._observers:
            observer.started(self)
        self._ask(self.game.reset, self.seeds)
        self.acting = self._who_acts()

    def move(self, rng: np.random.Generator) -> None:
        """Everyone whose turn it is acts, with one call for each player and seat."""
        for (player, seat), seated in self._episodes.items():
            if len(episodes := seated[self.acting[:, seat].take(seated)]):
                self._act(player, self.turn(player, seat, episodes), episodes, rng)
        step = self._advance(self._ask(self.game.step, self._actions))
        self.stopwatch.charge("game")
        for observer in self._observers:
            observer.stepped(self, step)

    def turn(self, player: int, seat: int, episodes: np.ndarray) -> Turn:
        """What a player would act on now."""
        observations, masks = self.observe(seat, episodes)
        masks = full_masks(self.game.seats[seat], masks, len(episodes))
        state = self._states[player, seat]
        return Turn(seat, observations, masks, None if state is None else state[episodes], episodes)

    def observe(self, seat: int, episodes: np.ndarray) -> tuple[Any, np.ndarray | None]:
        return self._ask(self.game.observe, seat, episodes)

    def explain(self, error: UserCodeError) -> UserCodeError:
        """`error`, with the seed and the moves that reproduce it. This may replay episodes."""
        row = self._log.find_culprit(np.flatnonzero(self.live)) if error.row is None else error.row
        return self._log.explain(error, row)

    def _act(self, player: int, turn: Turn, episodes: np.ndarray, rng: np.random.Generator) -> None:
        name, policy = self._players[player]
        if self.tick < self.openings:
            name, policy = OPENING, OpeningMove(self.game.seats, self.seeds, self.tick)
        seat = self.game.seats[turn.seat]
        try:
            where = f"{self._settings.name}, seat {seat.name}, move {self.tick + 1}"
            check_masks(where, seat, turn.masks)
            self.stopwatch.charge("game")
            if not isinstance(policy, NeuralPolicy | Planner):
                actions, state = policy.act(turn, rng)
                actions = checked_actions(name, where, seat, turn, actions)
        except UserCodeError as error:
            raise error.at(int(episodes[error.row or 0])) from None
        if isinstance(policy, NeuralPolicy):
            actions, state = policy.act(turn, rng)
        elif isinstance(policy, Planner):
            actions, state = self._plan(policy, turn, rng), None
        self._actions[turn.seat][episodes] = actions
        if (states := self._states[player, turn.seat]) is not None:
            states[episodes] = state
        self._log.add(self.tick, turn.seat, episodes, actions)
        for observer in self._observers:
            observer.acted(self, name, turn, actions)
        self.steps += len(episodes) if player == 0 else 0
        self.stopwatch.charge("opponent_inference" if player else "learner_inference")

    def _plan(self, planner: Planner, turn: Turn, rng: np.random.Generator) -> np.ndarray:
        """A fault in a copy belongs to none of these episodes, so no moves would reproduce it."""
        try:
            return self._ask(planner.plan, self.game, turn, rng)
        except UserCodeError as error:
            raise LeagueError(
                f"{error}\nThat was in a copy of the game, made for search."
            ) from None

    def _advance(self, step: Step) -> Step:
        self.tick += 1
        rewards = checked_rewards(
            f"{self._settings.name}, move {self.tick}", step.rewards, self.live
        )
        self.returns += rewards
        terminated = self.live & np.asarray(step.terminated, bool)
        going = self.live & ~terminated
        if self.tick >= self._settings.max_moves:
            truncated = going
        elif step.truncated is None:
            truncated = np.zeros_like(going)
        else:
            truncated = going & np.asarray(step.truncated, bool)
        if (places := stated_places(self.game.seats, step)) is not None:
            np.copyto(self.places, places, where=(terminated | truncated)[:, None])
        self.truncated |= truncated
        self.live, cut = going & ~truncated, step.seats_truncated
        cut = cut & self.live[:, None] if cut is not None and cut.any() else None
        self.acting = self._who_acts() if self.live.any() else np.zeros_like(self.acting)
        return Step(rewards, terminated, truncated, step.left, seats_truncated=cut)

    def _who_acts(self) -> np.ndarray:
        acting = np.asarray(self._ask(self.game.acting), bool)
        return (acting.T & self.live).T  # Transposed, since NumPy is slow along a short axis.

    def _ask(self, method: Any, *arguments: Any) -> Any:
        """Calls the game, and blames it for any exception."""
        try:
            return method(*arguments)
        except LeagueError:
            raise
        except CODE_FAULTS as error:
            raise UserCodeError.wrap(self._settings.name, error) from None
