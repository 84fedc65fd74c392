"""Holds the columns that state a game's outcome against each other.

The first rows decide how each column is read. After that, every row is checked, and a game about
which the columns disagree is not rated.
"""

import math
from collections.abc import Callable
from contextlib import suppress

from leaguectl.results.layout import Layout
from leaguectl.results.outcomes import Doubt, Outcomes
from leaguectl.results.spreadsheet import CellError, Row, clean
from leaguectl.results.vocabulary import DRAW, LOSS, UNFINISHED, WIN, ZERO, is_called_off, score

DISPUTED = UNFINISHED + 1
_NEARLY_ALL = 0.9
_NO_ACCIDENT = 3
"""So many games that all disagree show another way of writing, and not a slip."""
_TELLING, _CLEAR = 2.0, 3.0
"""In standard errors, for the evidence of the players' ratings."""


class CrossCheck:
    """`read` gives a row's outcome, and `notes` says what had to be guessed."""

    def __init__(self, layout: Layout, sample: list[Row]) -> None:
        self._layout, self._status = layout, layout.at.get("status")
        self._sample = [(line, cells) for line, cells in sample if not self._is_called_off(cells)]
        self._guesses = list(layout.guesses)
        self._disputes, self._first_dispute, self._has_implied_draws = 0, "", False
        self.main, *self._others = columns = self._readable_columns()
        for column in columns:
            if column.may_follow_side and "side" not in layout.named:
                self._settle_side(column, [other for other in columns if not other.may_follow_side])
        surest, *rest = sorted(columns, key=lambda column: column.doubt)
        confirmed = [self._align(column, surest) for column in rest]
        if not any(confirmed):
            self._weigh_ratings(surest)
        self.read: Callable[[list[str]], int] = self.main.read
        if self._others or self._status is not None:
            self.read = self._read_all

    def dispute(self, line: int, cells: list[str]) -> None:
        """Counts a row that was read as DISPUTED."""
        self._disputes += 1
        if not self._first_dispute:
            claims = (
                f"by {column.title}, {self._in_words(outcome, cells)}"
                for column in (self.main, *self._others)
                if (outcome := column.attempt(cells)) in (WIN, DRAW, LOSS)
            )
            self._first_dispute = f"Line {line}: {'; '.join(claims)}."

    def notes(self) -> list[str]:
        """What to tell the user once every row has been read."""
        notes = []
        if self._disputes:
            flags = self._layout.flags(**self.main.at) if "order" not in self.main.at else ""
            flags = flags or self._layout.flags(ignore=self._others[0].at["score"])
            notes.append(
                "Games whose columns contradict each other are not rated: skipped "
                f"{self._disputes:,}. {self._first_dispute} To go by {self.main.title} alone, add "
                f"{flags}."
            )
        guesses = [*self.main.notes(), *self._guesses]
        if self._has_implied_draws:
            guesses.append("Games with equal scores and no winner were read as draws.")
        return [*notes, *guesses, *(self._example() if guesses else ())]

    def _read_all(self, cells: list[str]) -> int:
        if self._is_called_off(cells):
            return UNFINISHED
        outcome = self.main.read(cells)
        for column in self._others:
            other = column.attempt(cells)
            if other in (outcome, UNFINISHED):
                continue
            if outcome == UNFINISHED:
                if other == DRAW and self.main.names_no_winner(cells):
                    outcome, self._has_implied_draws = DRAW, True
            elif outcome == ZERO and other in (DRAW, self.main.zero):
                outcome = other
            else:
                level, decided = (self.main, column) if outcome == DRAW else (column, self.main)
                is_tie_break = level.is_a_score(cells) and not decided.is_a_score(cells)
                if DRAW not in (outcome, other) or not is_tie_break:
                    return DISPUTED
                outcome = other if outcome == DRAW else outcome
        return outcome

    def _is_called_off(self, cells: list[str]) -> bool:
        return self._status is not None and is_called_off(cells[self._status])

    def _readable_columns(self) -> list[Outcomes]:
        """Those that state the outcome in most of the first rows, or else the likeliest alone."""
        rows = [cells for _, cells in self._sample]
        columns = [Outcomes(self._layout, at, rows) for at in self._layout.outcomes]
        readable = [column for column in columns if column.is_readable] or columns[:1]
        telling = [column for column in readable if not column.puts_the_higher_score_first]
        if any(LOSS in map(column.attempt, rows) for column in telling):
            return telling
        return readable

    def _settle_side(self, column: Outcomes, witnesses: list[Outcomes]) -> None:
        """Decides if score lines start with the player, or with White or the home side."""

        def support() -> tuple[int, float]:
            agreed = sum(
                column.attempt(cells) == witness.attempt(cells)
                for _, cells in self._sample
                for witness in witnesses
            )
            return agreed, self._favourites_lead(column)

        agreed, lead = support()
        column.follows_side ^= True
        now_agreed, now_lead = support()
        if (now_agreed, now_lead) <= (agreed, lead + _TELLING):
            column.follows_side ^= True
        if now_agreed == agreed:
            layout, side = self._layout, self._layout.at["side"]
            first = "White or the home side" if column.follows_side else "the player"
            flags = layout.flags(**{"ignore" if column.follows_side else "side": side})
            self._guesses.append(
                f"{layout.title(side)} says which side the player had, and score lines in "
                f"{column.title} were taken to start with {first}. If they do not, add {flags}."
            )
            self._sample.sort(key=lambda row: not column.may_be_turned(row[1]))

    def _align(self, column: Outcomes, surest: Outcomes) -> bool:
        """Reverses a column that keeps saying the opposite. Returns whether the two then agree."""
        claims = [{each.attempt(cells) for each in (column, surest)} for _, cells in self._sample]
        same, opposite = claims.count({WIN}) + claims.count({LOSS}), claims.count({WIN, LOSS})
        least = 1 if column.doubt == Doubt.EITHER_SIDE else _NO_ACCIDENT
        if column.doubt and opposite >= max(least, _NEARLY_ALL * (same + opposite)):
            column.reverse()
            self._guesses.append(f"To agree with {surest.title}, {column.reading()}.")
            return True
        return same > opposite and surest.doubt < Doubt.EITHER_SIDE

    def _weigh_ratings(self, column: Outcomes) -> None:
        """Where no other column bears `column` out, the players' ratings may."""
        evidence = self._favourites_lead(column)
        if column.doubt == Doubt.EITHER_SIDE and abs(evidence) >= _TELLING:
            for each in (self.main, *self._others) if evidence < 0 else ():
                each.reverse()
            self._guesses.append(f"So that the higher rated mostly win, {column.reading()}.")
        elif column.doubt and evidence <= -_CLEAR:
            self._guesses.append(
                f"The lower rated mostly win, so the table may be reversed: {column.reading()}. "
                f"{column.how_to_reverse()}"
            )
        elif column.doubt >= Doubt.LOWER_MAY_WIN and not column.is_named:
            self._guesses.append(
                f"Nothing else in the file says who won, so this is a guess: {column.reading()}. "
                f"{column.how_to_reverse()}"
            )

    def _favourites_lead(self, column: Outcomes) -> float:
        """How many more games the higher rated won than lost, in standard errors."""
        at, won = self._layout.at, []
        for _, cells in self._sample if "rating" in at else ():
            with suppress(CellError):
                ours, theirs = score(cells[at["rating"]]), score(cells[at["opponent_rating"]])
                outcome = column.attempt(cells)
                if ours and theirs and ours != theirs and outcome in (WIN, LOSS):
                    won.append(1 if (ours > theirs) == (outcome == WIN) else -1)
        return sum(won) / math.sqrt(max(len(won), 1))

    def _example(self) -> list[str]:
        """The first game that somebody won, in words."""
        for line, cells in self._sample:
            outcome = self.read(cells)
            if (outcome := self.main.zero if outcome == ZERO else outcome) in (WIN, LOSS):
                return [f"Line {line} is read as: {self._in_words(outcome, cells)}."]
        return []

    def _in_words(self, outcome: int, cells: list[str]) -> str:
        layout = self._layout
        sides = (layout.choices.get(role, [layout.at[role]]) for role in ("player", "opponent"))
        ours, theirs = (" and ".join(filter(None, (clean(cells[i]) for i in s))) for s in sides)
        if outcome == DRAW:
            return f"{ours} drew with {theirs}"
        return f"{ours} beat {theirs}" if outcome == WIN else f"{theirs} beat {ours}"
