"""The seeds and moves of a batch of episodes, from which any of them can be played again."""

import time
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping

import numpy as np

from leaguectl.core.errors import CODE_FAULTS, UserCodeError
from leaguectl.core.game import Game

_SHOWN_TICKS = 1000
_SEARCH_SECONDS = 3


class MoveLog:
    """Keeps each decision. A held action is logged once, at the tick on which it was chosen."""

    def __init__(self, game: Game, seeds: np.ndarray) -> None:
        self._game, self._seeds = game, seeds
        self._entries: deque[tuple[int, int, np.ndarray, np.ndarray]] = deque()
        self.starts = np.zeros(len(seeds), int)
        """The tick at which each episode began."""
        self.ticks = 0
        """How many steps the game has been asked to make."""
        self.most_ticks: int | None = _SHOWN_TICKS
        """Later moves are not kept, which bounds the memory."""

    def add(self, tick: int, seat: int, episodes: np.ndarray, actions: np.ndarray) -> None:
        if self.most_ticks is None or tick < self.most_ticks:
            self._entries.append((tick, seat, episodes, actions))

    def restart(self, episodes: np.ndarray, tick: int) -> None:
        self.starts[episodes], self.ticks = tick, tick
        oldest = self.starts.min()
        while self._entries and self._entries[0][0] < oldest:
            self._entries.popleft()

    def by_tick(self) -> dict[int, list[tuple[int, np.ndarray, np.ndarray]]]:
        """Each tick's seats, with their episodes and actions."""
        moves = defaultdict(list)
        for tick, seat, episodes, actions in self._entries:
            moves[tick].append((seat, episodes, actions))
        return moves

    def save(self) -> dict[str, np.ndarray]:
        """The moves of the episodes that are in the batch now, sorted by tick and episode."""
        saved = {"starts": self.starts, "ticks": np.array([self.ticks])}
        for seat in sorted({entry[1] for entry in self._entries}):
            own = (entry for entry in self._entries if entry[1] == seat)
            when, _, rows, chosen = zip(*own, strict=True)
            ticks, episodes = np.repeat(when, list(map(len, rows))), np.concatenate(rows)
            kept = np.flatnonzero(ticks >= self.starts[episodes])
            kept = kept[np.argsort(ticks[kept] * len(self.starts) + episodes[kept], kind="stable")]
            columns = {"ticks": ticks, "episodes": episodes, "actions": np.concatenate(chosen)}
            saved |= {f"moves.{seat}.{name}": _small(c[kept]) for name, c in columns.items()}
        return {name: array for name, array in saved.items() if len(array)}

    def load(self, saved: Mapping[str, np.ndarray]) -> None:
        self.starts[:], self.ticks = saved["starts"], saved["ticks"].item()
        entries = []
        for seat, who in enumerate(self._game.seats):
            if (ticks := saved.get(f"moves.{seat}.ticks")) is not None:
                when, firsts = np.unique(ticks, return_index=True)
                episodes = np.split(saved[f"moves.{seat}.episodes"].astype(int), firsts[1:])
                chosen = saved[f"moves.{seat}.actions"].astype(who.action_space.dtype)
                moves = zip(when.tolist(), episodes, np.split(chosen, firsts[1:]), strict=True)
                entries += [(tick, seat, rows, actions) for tick, rows, actions in moves]
        self._entries = deque(sorted(entries, key=lambda entry: entry[:2]))

    def explain(self, error: UserCodeError, episode: int | None, holds: bool) -> UserCodeError:
        """Returns `error` with the seed and the moves that led to it. `holds`: some were held."""
        if episode is None:
            how = (
                f"It happened in a batch of {len(self._seeds)} episodes whose seeds begin "
                f"{self._seeds[:4].tolist()}. The same command reproduces it."
            )
        else:
            moves = [
                f"{self._game.seats[seat].name}{f' at move {tick + 1}' * holds}: {action.tolist()}"
                for tick, seat, action in self._moves(episode)
            ]
            if self.ticks - self.starts[episode] > _SHOWN_TICKS:
                moves.append("... (the same command reproduces the rest)")
            how = (
                f"To reproduce it, reset with seed {self._seeds[episode]} and play these moves"
                f"{', each until its seat has another' * holds}: [{', '.join(moves)}]"
            )
        return UserCodeError(f"{error.message}\n{how}", error.trace)

    def find_culprit(self, episodes: np.ndarray) -> int | None:
        """Plays the episodes again one by one, and returns the first that makes the game raise."""
        deadline = time.monotonic() + _SEARCH_SECONDS
        for episode in episodes.tolist():
            try:
                self._play_alone(episode)
            except CODE_FAULTS:
                return episode
            if time.monotonic() > deadline:
                break
        return None

    def _moves(self, episode: int) -> Iterator[tuple[int, int, np.ndarray]]:
        """An episode's first moves, with ticks that count from its start."""
        start = int(self.starts[episode])
        for tick, seat, episodes, actions in sorted(self._entries, key=lambda entry: entry[:2]):
            if 0 <= tick - start < _SHOWN_TICKS:
                for row in np.flatnonzero(episodes == episode):
                    yield tick - start, seat, actions[row]

    def _play_alone(self, episode: int) -> None:
        game, moves = self._game, deque(self._moves(episode))
        spaces = [seat.action_space for seat in game.seats]
        actions = [np.zeros((1, *(space.shape or ())), space.dtype) for space in spaces]
        game.reset(self._seeds[episode : episode + 1])
        for tick in range(min(self.ticks - self.starts[episode], _SHOWN_TICKS)):
            while moves and moves[0][0] == tick:
                _, seat, action = moves.popleft()
                actions[seat][0] = action
            if game.step(actions).terminated[0]:
                return
        for seat in np.flatnonzero(game.acting()[0]).tolist():
            game.observe(seat, np.zeros(1, int))


def _small(column: np.ndarray) -> np.ndarray:
    """Whole numbers in the narrowest type that holds them."""
    if column.dtype.kind not in "iu" or not column.size:
        return column
    return column.astype(np.min_scalar_type(-max(int(column.max()), -int(column.min())) - 1))
