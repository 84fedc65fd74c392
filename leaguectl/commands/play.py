"""`play`: some games between a person and a player."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from leaguectl.commands.record import header_of
from leaguectl.core.errors import UsageError
from leaguectl.core.game import Step
from leaguectl.core.policy import Policy, Turn
from leaguectl.core.records import Outcomes
from leaguectl.core.seats import count_sides
from leaguectl.policies.person import Person, Quit, Terminal
from leaguectl.rollout.episodes import EpisodeBatch, Observer
from leaguectl.rollout.recorder import Recorder
from leaguectl.session.open_league import OpenLeague
from leaguectl.store.outputs import check_output
from leaguectl.store.recording import write_recording

_YOU = "@you"  # No player can have this name.


@dataclass(frozen=True)
class Tally:
    """The person's results in the finished games. Only first place is a win."""

    player: str
    games: int
    wins: int
    draws: int
    losses: int
    total_return: float


class HumanSession:
    """Games between a person at the terminal and one opponent, which has all other sides.

    The person plays the whole side of `seat`; without one, the sides take turns.
    The opponent's moves are announced, unless the person is to play `blind`.
    """

    def __init__(
        self,
        league: OpenLeague,
        opponent: tuple[str, Policy],
        terminal: Terminal,
        seat: int | None = None,
        blind: bool = False,
    ) -> None:
        seats = league.game.seats
        if seat is not None and not 0 <= seat < len(seats):
            listed = ", ".join(f"{index} ({s.name})" for index, s in enumerate(seats))
            raise UsageError(f"There is no seat {seat}. Choose from: {listed}.")
        self._league, self._terminal, self._seat, self._name = league, terminal, seat, opponent[0]
        self._policies = {_YOU: Person(league.game, terminal), opponent[0]: opponent[1]}
        self._observers = [] if blind else [_Announcer(terminal)]
        self._results: list[int] = []
        self._return = 0.0
        self._recorders: list[Recorder] = []

    @property
    def tally(self) -> Tally:
        wins, draws, losses = map(self._results.count, (1, 0, -1))
        return Tally(self._name, len(self._results), wins, draws, losses, self._return)

    def play(self, games: int, rng: np.random.Generator) -> None:
        """Plays the games. If the person quits, the one under way does not count."""
        seats = self._league.game.seats
        for number in range(games):
            seat = self._seat
            if seat is None:
                seat = [s.side for s in seats].index(number % count_sides(seats))
            self._terminal.say(f"Game {number + 1} of {games}, against {self._name}.")
            try:
                self._play_one(seat, int(rng.integers(2**63)))
            except Quit:
                return

    @contextmanager
    def recording(self, file: Path | None) -> Iterator[None]:
        """Saves the person's moves in the finished games, however the block ends."""
        if file is not None:
            check_output(file)
            if file.exists():
                raise UsageError(f"{file} exists. Name a new file: `imitate` takes any number.")
        try:
            yield
        finally:
            if file is not None and self._recorders:
                with write_recording(file, header_of(self._league)) as writer:
                    for recorder in self._recorders:
                        writer.add(recorder.moves, recorder.returns)
                self._terminal.say(f"\nYour {writer.moves:,} move(s) are in {file}.")

    def _play_one(self, seat: int, seed: int) -> None:
        game, recorder = self._league.game, Recorder(_YOU)
        side, observers = game.seats[seat].side, [recorder, *self._observers]
        outcomes = self._league.play_once(self._policies, side, seed, observers)
        result, summary = _ending(outcomes, side)
        self._recorders.append(recorder)
        self._results.append(result)
        self._return += float(outcomes.returns[0, 0])
        if picture := game.render(0, seat):
            self._terminal.say(f"\n{picture}")
        cut = " The game was cut short." if outcomes.truncated else ""
        self._terminal.say(f"{summary}{cut}\n")


def _ending(outcomes: Outcomes, side: int) -> tuple[int, str]:
    """The person's result, and how to tell it."""
    mine, theirs = outcomes.returns[0].tolist()
    if outcomes.placings is None:
        result = int(outcomes.results()[0])
        verdict = {1: "You win", 0: "A draw", -1: "You lose"}[result]
        return result, f"{verdict}: {mine:zg} to {theirs:zg}."
    places = outcomes.placings.places[0]
    ahead, level = int((places < places[side]).sum()), int((places == places[side]).sum()) - 1
    result = -1 if ahead else 0 if level else 1
    place = f"You {'share' if level else 'take'} place {ahead + 1} of {len(places)}"
    return result, f"{place}, with {mine:zg}. The others have {theirs:zg} on average."


class _Announcer(Observer):
    """Tells the opponent's moves once they are made, so that simultaneous ones stay secret."""

    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._lines: list[str] = []

    def acted(self, batch: EpisodeBatch, player: str, turn: Turn, actions: np.ndarray) -> None:
        if player == _YOU:
            return
        if turn.masks is not None and actions.ndim == 1:
            move = batch.game.action_name(0, turn.seat, int(actions[0]))
        else:
            move = np.array2string(actions[0], precision=3)
        self._lines.append(f"{player} as {batch.game.seats[turn.seat].name} plays: {move}")

    def stepped(self, batch: EpisodeBatch, step: Step) -> None:
        while self._lines:
            self._terminal.say(self._lines.pop(0))
