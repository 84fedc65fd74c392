"""`imitate`: from recordings to a model."""

import copy
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from leaguectl.core.config import resolve
from leaguectl.core.config_file import Layer
from leaguectl.core.errors import UsageError
from leaguectl.core.moves import Moves
from leaguectl.core.seats import mismatch
from leaguectl.learning.examples import Spool, make_lesson
from leaguectl.learning.imitation import LEARNING_RATE, Grade, Imitator
from leaguectl.policies.model import Model
from leaguectl.policies.model_file import encode_model
from leaguectl.store.outputs import check_model_output
from leaguectl.store.recording import Header, read_blocks, read_header
from leaguectl.store.writer import write_atomically


@dataclass(frozen=True)
class Course:
    epochs: int | None = None
    """If unset, enough to see about a million moves: from 3 to 100."""
    holdout: float = 0.1
    learning_rate: float | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.holdout < 1:
            raise UsageError(f"--holdout must be from 0 to below 1, not {self.holdout}.")
        if self.learning_rate is not None and not 0 < self.learning_rate <= 1:
            raise UsageError(f"--learning-rate must be above 0, up to 1, not {self.learning_rate}.")


@dataclass(frozen=True)
class Imitation:
    model: str
    episodes: int
    moves: int
    held_out_episodes: int
    epochs: int
    kept_epoch: int
    """The one with the lowest held-out loss, or else the last."""
    training: Grade | None
    held_out: Grade | None
    absent_seats: list[str]
    """Seats that never moved in the episodes trained on."""


def imitate(
    files: Sequence[Path],
    output: Path,
    layers: Sequence[Layer],
    course: Course,
    notify: Callable[[str], None],
) -> Imitation:
    """`layers` give the network and the seed, over the defaults of the recorded game."""
    check_model_output(output)
    header = _common_header(files)
    if output.exists() and any(map(output.samefile, files)):
        raise UsageError(f"{output} is one of the recordings. Name another file for the model.")
    settings = resolve([{"game": header.game}, *layers])
    imitator = Imitator(Model(header.seats, settings.network, settings.seed))
    rng = np.random.default_rng(settings.seed)
    with TemporaryDirectory(prefix=".imitate-", dir=output.parent) as scratch:
        training, held_out = (Spool(Path(scratch, name)) for name in ("training", "held_out"))
        counts: Counter[Spool] = Counter()
        seen: set[int] = set()
        for spool, episodes, moves in _deal(files, header, (training, held_out), course, rng):
            spool.add(lesson := make_lesson(imitator.model, moves))
            counts[spool] += episodes
            if spool is training:
                imitator.absorb(lesson)
                seen.update(some.seat for some in moves)
        if not training.weight:
            raise UsageError(
                "There is no move with any weight to train on. Record more, or lower --holdout."
            )
        epochs = course.epochs or int(np.clip(math.ceil(1e6 / training.rows), 3, 100))
        notify(f"Training on {training.rows:,} moves; {held_out.rows:,} are held out.")
        kept = _study(imitator, training, held_out, replace(course, epochs=epochs), rng, notify)
        grades = [imitator.grade(spool.lessons(rng)) for spool in (training, held_out)]
    write_atomically(output, encode_model(imitator.model))
    absent = [seat.name for index, seat in enumerate(header.seats) if index not in seen]
    totals = counts.total(), training.rows + held_out.rows, counts[held_out]
    return Imitation(str(output), *totals, epochs, kept, grades[0], grades[1], absent)


def _common_header(files: Sequence[Path]) -> Header:
    first, *others = map(read_header, files)
    for file, other in zip(files[1:], others, strict=True):
        if problem := mismatch(other.seats, first.seats):
            raise UsageError(f"{file} is of another game than {files[0]}: {problem}. Leave it out.")
    return first


def _deal(
    files: Sequence[Path],
    header: Header,
    spools: tuple[Spool, Spool],
    course: Course,
    rng: np.random.Generator,
) -> Iterator[tuple[Spool, int, list[Moves]]]:
    """Deals each block's episodes to the two spools. The very first is always trained on."""
    blocks = (block for file in files for block in read_blocks(file, header.seats))
    for number, block in enumerate(blocks):
        held = rng.random(block.episodes) < course.holdout
        held[0] &= number > 0
        for spool, chosen in zip(spools, (~held, held), strict=True):
            moves = [some.take(chosen[some.episodes]) for some in block.moves]
            yield spool, int(chosen.sum()), [some for some in moves if len(some.actions)]


def _study(
    imitator: Imitator,
    training: Spool,
    held_out: Spool,
    course: Course,
    rng: np.random.Generator,
    notify: Callable[[str], None],
) -> int:
    """Leaves the model at its best epoch, and returns that. The learning rate falls to 0."""
    epochs, peak = course.epochs or 1, course.learning_rate or LEARNING_RATE
    total = left = epochs * training.rows
    lowest, best = math.inf, None
    for epoch in range(1, epochs + 1):
        for lesson in training.lessons(rng):
            before, left = left, left - sum(map(len, lesson.values()))
            rates = peak * before / total, peak * left / total
            imitator.learn(lesson, rates, rng, training.weight / training.rows)
        grade = imitator.grade(held_out.lessons(rng))
        if grade and grade.loss < lowest:
            lowest, best = grade.loss, (epoch, copy.deepcopy(imitator.model.state_dict()))
        if epoch % math.ceil(epochs / 10) == 0:
            figures = f": held-out loss {grade.loss:.4f}" if grade else ""
            notify(f"Epoch {epoch} of {epochs}{figures}")
    if best is None:
        return epochs
    imitator.model.load_state_dict(best[1])
    return best[0]
