"""What a little seeded random play shows of a game."""

import math
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from time import perf_counter

import numpy as np

from leaguectl.config.settings import GameSettings, ItemSettings
from leaguectl.core.game import Game, Step
from leaguectl.core.policy import Turn
from leaguectl.core.records import Job, Match
from leaguectl.core.remarks import remark
from leaguectl.core.spaces import flat_size, flatten
from leaguectl.games.uniform import Uniform
from leaguectl.rollout.episodes import EpisodeBatch, Observer
from leaguectl.rollout.play import play
from leaguectl.rollout.profile.afterstates import AfterstateProfile, AfterstateStudy
from leaguectl.rollout.profile.items import DeckFinder, declared_items
from leaguectl.rollout.profile.motion import LEAST_MOVES, Motion

MOVES = 4096
_LEAST_MOVES = 512
_MOST_NUMBERS = 2**27
_LEAST_EPISODES = 4
_LEAST_SECONDS = 1
_LONGEST = 667
_LONG_JOB_SECONDS = 20


@dataclass(frozen=True)
class Profile:
    moves: float
    """A seat's moves in an episode."""
    visits: float
    """How often MOVES moves try each legal action of each observation that they meet.

    It is 0 where actions are continuous.
    """
    is_open: bool
    """Whether seats move in turn, and nothing is said or seen to be hidden, as in chess."""
    time_limit: int | None
    """The length of the episodes, if the game or `game.max_moves` truncated them all."""
    items: ItemSettings | None = None
    afterstates: AfterstateProfile | None = None
    is_in_turns: bool = True
    hold: int | None = None
    """In a real-time game: how many moves make a step that is still small."""


def profile(game: Game, rules: GameSettings, seed: int, budget: float | None = None) -> Profile:
    """Plays about MOVES moves, or fewer if observations are huge, or hardly ever come back.

    It also stops sooner in a game so slow that this would take a tenth of a `budget` in seconds.
    """
    is_capped = rules.max_moves > _LONGEST
    rules = rules.model_copy(update={"max_moves": min(rules.max_moves, _LONGEST)})
    size = max(flat_size(seat.observation_space) for seat in game.seats)
    moves = min(MOVES, _MOST_NUMBERS / max(size, 1))
    rng, seen, clock = np.random.default_rng(seed), _Sightings(), _Clock(rules.name, budget, moves)
    items = declared_items(game)
    finder = DeckFinder(game) if not items and DeckFinder.applies(game) else None
    study = AfterstateStudy(game) if AfterstateStudy.applies(game) else None
    motion = Motion()
    observers = [each for each in (seen, finder, study, motion, clock) if each]
    episodes, truncated, more = 0, 0, 1
    while more > 0:
        job = Job(-1, "uniform", (Match("uniform", more),), int(rng.integers(2**63)))
        episodes += more
        with suppress(_TooSlowError):
            truncated += play(
                game, rules, job, {"uniform": Uniform(game.seats)}, observers
            ).truncated
        has_enough = episodes >= _LEAST_EPISODES and seen.moves >= _LEAST_MOVES and not finder
        if has_enough and len(seen.choices) > 0.9 * seen.moves:
            break
        wanted = math.floor(episodes * (moves / max(seen.moves, episodes) - 1))
        more = min(3 * episodes, max(wanted, _LEAST_EPISODES - episodes), clock.room(episodes))
    has_limit = truncated == episodes and not (is_capped and seen.longest == _LONGEST)
    if finder and (seen.moves >= _LEAST_MOVES or game.item_facts):
        items = finder.deck()
    if game.item_facts and not items:
        remark(
            "no_items",
            f"{rules.name} has item_facts, and random play showed no number that changes as a card "
            "is played. State `count`, `features` and `actions` there too.",
            is_fault=True,
        )
    is_declared_open = game.perfect_information
    return Profile(
        moves=max(1.0, seen.moves / episodes / len(game.seats)),
        visits=seen.moves / max(1, sum(seen.choices.values())),
        is_open=seen.is_open if is_declared_open is None else is_declared_open and seen.is_in_turns,
        time_limit=seen.longest if has_limit else None,
        items=items,
        afterstates=study.profile() if study else None,
        is_in_turns=seen.is_in_turns,
        hold=motion.hold() if seen.moves >= LEAST_MOVES * episodes * len(game.seats) else None,
    )


class _TooSlowError(Exception):
    pass


class _Clock(Observer):
    """Times the game after its first move, which may have had to compile or load something."""

    def __init__(self, game: str, budget: float | None, job_moves: float) -> None:
        self._game, self._limit = game, max((budget or math.inf) / 10, _LEAST_SECONDS)
        self._job_moves = job_moves
        self._start: float | None = None
        self._first_move, self._is_slow, self._moves = 0.0, False, 0

    def room(self, played: int) -> int:
        """How many more episodes there is time for."""
        seconds = max(perf_counter() - (self._start or 0), 1e-9)
        room = played * (max(self._limit, 3 * _LEAST_SECONDS) / seconds - 1)
        return 0 if self._is_slow else int(min(room, MOVES))

    def acted(self, batch: EpisodeBatch, player: str, turn: Turn, actions: np.ndarray) -> None:
        self._moves += len(actions)

    def stepped(self, batch: EpisodeBatch, step: Step) -> None:
        if self._start is None:
            self._start, self._first_move = perf_counter(), batch.stopwatch.seconds["game"]
        if self._limit == math.inf:
            self._warn_of_long_jobs(perf_counter() - self._start)
        elif len(batch.seeds) == 1:
            self._check_the_episode(batch)

    def _warn_of_long_jobs(self, seconds: float) -> None:
        pace = seconds / max(self._moves, 1)
        if seconds > 2 and (job := pace * self._job_moves) > _LONG_JOB_SECONDS:
            self._job_moves = 0  # Once is enough.
            remark(
                "slow",
                f"{self._game} takes {pace:.2g} s a move, so an iteration may take "
                f"{math.ceil(job / 60)} minute(s) or more. Give --time, which cuts jobs "
                "to fit; or lower learner.batch and eval.games, or use --workers.",
            )

    def _check_the_episode(self, batch: EpisodeBatch) -> None:
        seconds = batch.stopwatch.seconds["game"] - self._first_move
        if seconds < min(self._limit, 2):
            return
        pace = seconds / max(batch.tick - 1, 1)
        self._is_slow = seconds >= self._limit
        which = "its episodes" if self._is_slow else f"episodes over {self._limit / pace:.0f} moves"
        remark(
            "too_slow" if self._is_slow else "slow",
            f"{self._game} takes {pace:.2g} s a move, so {which} do not fit in a tenth of the "
            "budget. Give a longer --time, use --workers, or lower game.max_moves.",
        )
        if self._is_slow:
            raise _TooSlowError


class _Sightings(Observer):
    def __init__(self) -> None:
        self.moves = self.longest = 0
        self.choices: dict[int, float] = {}
        """By the hash of a seat and its observation: the number of legal actions."""
        self.is_open = self.is_in_turns = True
        self._facts: dict[Hashable, Hashable] = {}
        self._pending: list[tuple[int, Hashable]] = []

    def acted(self, batch: EpisodeBatch, player: str, turn: Turn, actions: np.ndarray) -> None:
        assert turn.episodes is not None
        seats = batch.game.seats
        views = _hashes(turn.seat, flatten(seats[turn.seat].observation_space, turn.observations))
        counts = np.full(len(actions), np.inf) if turn.masks is None else turn.masks.sum(axis=1)
        self.choices.update(zip(views, counts.tolist(), strict=True))
        self.moves += len(actions)
        self.is_in_turns &= bool(batch.acting.sum(axis=1).max() == 1)
        self.is_open &= self.is_in_turns
        if not self.is_open:
            return
        everyone = [
            _hashes(index, flatten(seat.observation_space, batch.observe(index, turn.episodes)[0]))
            for index, seat in enumerate(seats)
        ]
        for episode, action, view, *row in zip(
            turn.episodes, actions, views, *everyone, strict=True
        ):
            self._expect(view, tuple(row))
            self._pending.append((episode, (view, action.tobytes())))

    def dropped(self, batch: EpisodeBatch) -> None:
        self._pending.clear()

    def stepped(self, batch: EpisodeBatch, step: Step) -> None:
        self.longest = max(self.longest, batch.tick)
        while self._pending:
            episode, move = self._pending.pop()
            self._expect(move, step.rewards[episode].tobytes())

    def _expect(self, known: Hashable, found: Hashable) -> None:
        """With nothing hidden, an observation fixes the others', and with an action the rewards."""
        self.is_open &= self._facts.setdefault(known, found) == found


def _hashes(seat: int, rows: np.ndarray) -> list[int]:
    return [hash((seat, row.tobytes())) for row in rows]
