"""A fingerprint of a user's game, which tells when its rules have been edited under a league."""

import ast
import hashlib
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from leaguectl.config.settings import GameSettings
from leaguectl.core.game import Game
from leaguectl.core.remarks import remark
from leaguectl.games.checking.random_play import RandomPlay
from leaguectl.usercode.code import code_file, is_code
from leaguectl.usercode.imports import local_sources

_EPISODES, _MOVES, _SECONDS = 16, 1000, 0.3


def fingerprint(game: Game, settings: GameSettings) -> dict[str, Any]:
    """Of the game's source, and of those seeded random episodes that repeat."""
    if not is_code(settings.name):
        return {}
    first, second = list(_episodes(game)), list(_episodes(game))
    repeats = all(a == b for a, b in zip(first, second, strict=False))
    return {"source": _source(settings.name), "episodes": first[: len(second)] if repeats else []}


def compare(game: Game, settings: GameSettings, stored: dict[str, Any]) -> bool:
    """Whether the game plays as it did. Any change is remarked on."""
    advice = "Restore it, or start a new league from this one: train GAME --init LEAGUE -l NEW"
    if any(a != b for a, b in zip(stored.get("episodes", ()), _episodes(game), strict=False)):
        remark(
            "rules_changed",
            f"The rules of {settings.name} have changed since this league was made: the same seed "
            "and moves now give another episode. Its earlier results, its ratings and `best` no "
            f"longer compare with new ones. {advice}",
            is_fault=True,
        )
        return False
    if stored and stored.get("source") != _source(settings.name):
        remark(
            "code_changed",
            f"The code of {settings.name} has changed since this league was last trained. If its "
            f"rules have, earlier results no longer compare with new ones. {advice}",
        )
    return True


def _episodes(game: Game) -> Iterator[str]:
    deadline = time.monotonic() + _SECONDS
    for seed in range(_EPISODES):
        play = RandomPlay(game, np.array([seed])).play(_MOVES, deadline)
        if time.monotonic() > deadline or play.broken:
            return
        yield play.digests[-1]


def _source(name: str) -> str | None:
    """Of its file and the neighbours that it imports. Comments and layout do not count."""
    if (file := code_file(name)) is None:
        return None
    digest = hashlib.sha256()
    for source in local_sources(file):
        with suppress(SyntaxError, ValueError, OSError):  # It may never be imported.
            digest.update(ast.unparse(ast.parse(source.read_bytes())).encode())
    return digest.hexdigest()
