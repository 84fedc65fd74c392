"""A person at a terminal as a Policy."""

import math
import textwrap
from collections.abc import Callable
from operator import itemgetter
from typing import Protocol

import numpy as np
from gymnasium import Space, spaces

from leaguectl.core.game import Game
from leaguectl.core.policy import Policy, Turn
from leaguectl.core.spaces import choices, first_values, illegal_rows, map_batch

_GLUE = "\N{NO-BREAK SPACE}"


class Terminal(Protocol):
    def say(self, text: str) -> None: ...

    def ask(self, prompt: str) -> str | None:
        """A line, or None at the end of the input."""


class Quit(Exception):
    """The person has left."""


class Person(Policy):
    """Plays one episode at a time, and is asked again until a move is legal."""

    def __init__(self, game: Game, terminal: Terminal) -> None:
        self._game, self._terminal = game, terminal

    def act(self, turn: Turn, rng: np.random.Generator) -> tuple[np.ndarray, None]:
        seat, say = self._game.seats[turn.seat], self._terminal.say
        say(f"\n{self._game.render(0, turn.seat) or _describe(turn)}")
        if isinstance(seat.action_space, spaces.Discrete):
            hint, read = self._menu(turn, int(seat.action_space.start))
        else:
            hint, read = _form(seat.action_space, turn.masks)
        say(hint)
        while True:
            line = self._terminal.ask(f"Your move as {seat.name} (q quits): ")
            text = "quit" if line is None else " ".join(line.split()).casefold()
            if line is not None and (action := read(text)) is not None:
                return action, None
            if text in ("q", "quit", "exit"):
                raise Quit
            say(f"{text!r:.60} is not a legal move.\n{hint}" if text else hint)

    def _menu(self, turn: Turn, start: int) -> tuple[str, Callable[[str], np.ndarray | None]]:
        """The legal moves, and a reader of their numbers or names."""
        assert turn.masks is not None
        legal = (np.flatnonzero(turn.masks[0]) + start).tolist()
        names = {action: self._game.action_name(0, turn.seat, action) for action in legal}
        words = {" ".join(name.split()).casefold(): action for action, name in names.items()}
        words |= {str(action): action for action in legal}
        items = (str(a) if name == str(a) else f"{a} ({name})" for a, name in names.items())
        menu = textwrap.fill("Moves: " + ", ".join(item.replace(" ", _GLUE) for item in items), 79)
        return menu.replace(_GLUE, " "), lambda t: np.array([words[t]]) if t in words else None


def _form(space: Space, masks: np.ndarray | None) -> tuple[str, Callable[[str], np.ndarray | None]]:
    """What an action of several numbers may hold, and a reader of them."""
    shape = space.shape or ()
    if isinstance(space, spaces.Box):
        ranges = [f"{a:g} to {b:g}" for a, b in zip(space.low.flat, space.high.flat, strict=True)]
    else:
        sizes = choices(space)
        legal = np.split(np.ones(sum(sizes)) if masks is None else masks[0], np.cumsum(sizes)[:-1])
        starts = np.broadcast_to(first_values(space), len(sizes))
        ranges = [str((np.flatnonzero(p) + s).tolist()) for p, s in zip(legal, starts, strict=True)]

    def read(text: str) -> np.ndarray | None:
        try:
            action = np.array(text.replace(",", " ").split(), float).reshape(1, *shape)
        except ValueError:
            return None
        if not (abs(action) < 1e38).all() or illegal_rows(space, action, masks).any():
            return None
        return action.astype(space.dtype)

    return f"Type {math.prod(shape)} number(s), in turn from: {'; '.join(ranges)}", read


def _describe(turn: Turn) -> str:
    """For a game that cannot draw itself."""
    seen = map_batch(itemgetter(0), turn.observations)
    with np.printoptions(precision=3, suppress=True):
        if isinstance(seen, dict | tuple):
            items = seen.items() if isinstance(seen, dict) else enumerate(seen)
            return "\n".join(["You see:", *(f"{key}: {value}" for key, value in items)])
        # A board with its planes last reads better a plane at a time.
        planes_last = seen.ndim == 3 and seen.shape[2] < min(seen.shape[:2])
        return f"You see:\n{np.moveaxis(seen, 2, 0) if planes_last else seen}"
