"""`check`: tests a game against the protocol by playing it at random."""

import time
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from leaguectl.config.settings import GameSettings
from leaguectl.core.game import Game
from leaguectl.games.loading import make_game
from leaguectl.games.random_play import Fault, RandomPlay
from leaguectl.rating.intervals import score_interval

_REPLAYED_EPISODES = 8
_GROWTH = 4


@dataclass(frozen=True)
class SeatReport:
    name: str
    side: int
    observation_space: str
    action_space: str
    mean_return: float | None


@dataclass(frozen=True)
class CheckReport:
    """What random play showed. Figures cover finished episodes, and are None if there were none."""

    game: str
    seats: tuple[SeatReport, ...]
    state_space: str | None
    faults: tuple[Fault, ...]
    """The first fault of each kind. A sound game has none."""
    repeatable: bool | None
    """The same seeds gave the same episodes; None if a fault prevented the test."""
    episodes: int
    """Fewer than were asked for if the time ran out."""
    truncated: int
    min_length: int | None
    mean_length: float | None
    max_length: int | None
    wins: int
    """Of side 0, like `draws`, `losses` and `score`."""
    draws: int
    losses: int
    score: float | None
    score_interval: tuple[float, float] | None
    """95%. If it leaves out 0.5, one side has the advantage in random play."""
    moves_per_second: float | None
    """Of the game alone, in the largest batch that was played."""


def check_game(
    settings: GameSettings, episodes: int = 200, seed: int = 0, seconds: float = 5.0
) -> CheckReport:
    """Plays up to `episodes` episodes, for about `seconds` at most. Raises if it cannot load."""
    with closing(make_game(settings)) as game:
        seeds = np.random.default_rng(seed).choice(2**31, max(episodes, 1), replace=False)
        start = time.monotonic()
        plays = _play_batches(game, seeds, settings.max_moves, start + 0.7 * seconds)
        faults = {kind: fault for play in plays[::-1] for kind, fault in play.faults.items()}
        repeatable = None
        if not plays[-1].broken:
            sample = seeds[: min(_REPLAYED_EPISODES, game.max_episodes)]
            repeatable = _repeats(game, sample, settings.max_moves, 0.15 * seconds)
            faults |= _overall_faults(plays, settings.max_moves, repeatable)
        return _report(settings, game, plays, tuple(faults.values()), repeatable)


def _play_batches(
    game: Game, seeds: np.ndarray, max_moves: int, deadline: float
) -> list[RandomPlay]:
    """Batches grow from one episode while there is time, so that even a slow game finishes some."""
    plays: list[RandomPlay] = []
    size = 1
    while len(seeds) and size:
        start = time.monotonic()
        plays.append(play := RandomPlay(game, seeds[:size]).play(max_moves, deadline))
        if play.broken or play.running.all():
            break
        now, seeds = time.monotonic(), seeds[size:]
        affordable = int(size * max(deadline - now, 0) / max(now - start, 1e-6))
        size = min(size * _GROWTH, affordable, game.max_episodes)
    return plays


def _repeats(game: Game, seeds: np.ndarray, max_moves: int, seconds: float) -> bool:
    """Plays the same seeds and moves twice, and compares as far as both got in their time."""
    first, second = (
        RandomPlay(game, seeds).play(max_moves, time.monotonic() + seconds).fingerprints
        for _ in range(2)
    )
    shared = min(len(first), len(second))
    return first[:shared] == second[:shared]


def _overall_faults(plays: list[RandomPlay], max_moves: int, repeatable: bool) -> dict[str, Fault]:
    faults = []
    if not repeatable:
        message = (
            "The same seed and moves gave different episodes. Draw all chance from the seed that "
            "reset is given, and keep nothing from one episode to the next."
        )
        faults.append(Fault("seeding", message))
    for play in plays:
        # In a first batch that ran out of time, nothing is known to have ended at all.
        endless = play.running & ((play.lengths >= max_moves) | (len(plays) == 1))
        if endless.any():
            message = (
                f"An episode had not ended after {play.lengths.max():,} random moves. Training "
                f"truncates it at game.max_moves, which is {max_moves:,}."
            )
            faults.append(Fault("never_ending", message, int(play.seeds[endless.argmax()])))
            break
    return {fault.kind: fault for fault in faults}


def _report(
    settings: GameSettings,
    game: Game,
    plays: list[RandomPlay],
    faults: tuple[Fault, ...],
    repeatable: bool | None,
) -> CheckReport:
    # A batch that was stopped early would count only its short episodes.
    whole = [
        not play.broken and (~play.running | (play.lengths >= settings.max_moves)).all()
        for play in plays
    ]
    kept = np.repeat(np.array(whole), [len(play.seeds) for play in plays])
    lengths = np.concatenate([play.lengths for play in plays])[kept]
    returns = np.concatenate([play.returns for play in plays])[kept]
    stated = np.concatenate([play.stated for play in plays])[kept]
    truncated = np.concatenate([play.truncated | play.running for play in plays])[kept]
    sides = np.array([seat.side for seat in game.seats])
    margins = returns[:, sides == 0].mean(axis=1) - returns[:, sides == 1].mean(axis=1)
    outcomes = np.sign(np.where(np.isnan(stated), margins, stated))
    wins, draws, losses = (int((outcomes == outcome).sum()) for outcome in (1, 0, -1))
    count = len(lengths)
    score = (wins + draws / 2) / count if count else None
    means = returns.mean(axis=0).tolist() if count else [None] * len(sides)
    largest = max(plays, key=lambda play: len(play.seeds))
    moves = int(largest.lengths.sum())
    return CheckReport(
        game=settings.name,
        seats=tuple(
            SeatReport(s.name, int(s.side), str(s.observation_space), str(s.action_space), mean)
            for s, mean in zip(game.seats, means, strict=True)
        ),
        state_space=None if game.state_space is None else str(game.state_space),
        faults=faults,
        repeatable=repeatable,
        episodes=count,
        truncated=int(truncated.sum()),
        min_length=int(lengths.min()) if count else None,
        mean_length=float(lengths.mean()) if count else None,
        max_length=int(lengths.max()) if count else None,
        wins=wins,
        draws=draws,
        losses=losses,
        score=score,
        score_interval=score_interval(wins, draws, losses) if count else None,
        moves_per_second=moves / largest.game_seconds if moves else None,
    )
