"""Calling a game's constructor with `game.args`, and telling bad arguments from bad code."""

import inspect
import re
import sys
from collections.abc import Callable, Mapping
from typing import Any

from leaguectl.core.errors import CODE_FAULTS, LeagueError, UsageError, UserCodeError, unknown


def construct(game: str, factory: Callable[..., Any], args: Mapping[str, Any]) -> Any:
    """`factory(**args)`. Arguments that it does not take, or lacks, are a UsageError."""
    try:
        return factory(**args)
    except LeagueError:
        raise
    except CODE_FAULTS as error:
        misuse = _misuse(game, factory, args, error) if isinstance(error, TypeError) else None
        raise misuse or UserCodeError.wrap(game, error) from error


def _misuse(
    game: str, factory: Callable[..., Any], args: Mapping[str, Any], error: TypeError
) -> UsageError | None:
    stray = re.search(r"unexpected keyword argument '(.+?)'", str(error))
    if stray and stray[1] in args:
        # By PettingZoo's convention, `env(**kwargs)` hands its arguments to its module's `raw_env`.
        raw_env = getattr(sys.modules.get(getattr(factory, "__module__", "")), "raw_env", None)
        if known := list(_parameters(factory) or _parameters(raw_env)):
            return unknown(f"argument of {game}:", stray[1], known)
        return UsageError(f"{game} takes no argument {stray[1]!r}. Remove it from game.args.")
    for name, parameter in _parameters(factory).items():
        if parameter.default is parameter.empty and name not in args:
            return UsageError(f"{game} needs an argument. Give it: --set game.args.{name}=VALUE")
    return None


def _parameters(function: Any) -> dict[str, inspect.Parameter]:
    try:
        parameters = inspect.signature(function).parameters
    except (TypeError, ValueError):
        return {}
    return {n: p for n, p in parameters.items() if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
