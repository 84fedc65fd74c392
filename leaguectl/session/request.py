"""What the user asked `train` for, as layers of settings and a folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from leaguectl.config.layers import Adjustment, expand, map_sources, merge, sources_in
from leaguectl.config.parsing import Layer, parse_assignment, read_config
from leaguectl.core.errors import UsageError
from leaguectl.games.loading import game_slug
from leaguectl.policies.sources import absolute
from leaguectl.store.folder import HOME, last_trained
from leaguectl.usercode.trust import check_trust

_HOMES = {
    "game": ("game", "name"),
    "iterations": ("budget", "iterations"),
    "steps": ("budget", "steps"),
    "time": ("budget", "time"),
    "workers": ("machine", "workers"),
    "device": ("machine", "device"),
}


@dataclass(frozen=True)
class Request:
    layers: list[Layer]
    league: Path
    trust: bool = False
    ray: str | None = None
    """`local`, or the address of a cluster."""


def flag_layer(assignments: Sequence[str] = (), **flags: Any) -> Layer:
    """The command line as settings: each `--set`, then the flags that are not None."""
    layer = merge(*(expand(parse_assignment(assignment)) for assignment in assignments))
    for flag, value in flags.items():
        if value is not None:
            table, key = _HOMES.get(flag, (None, flag))
            layer = merge(layer, {table: {key: value}} if table else {key: value})
    return layer


def make_request(
    config: str | PathLike[str] | Mapping[str, Any] | None,
    overrides: Layer,
    league: Path | None,
    trust: bool,
    ray: str | None = None,
) -> Request:
    """Reads the config, whose paths are relative to its file, and trusts the code it names."""
    file = None if config is None or isinstance(config, Mapping) else Path(config)
    given = dict(config) if isinstance(config, Mapping) else read_config(file) if file else {}
    first = _anchored(given, file.parent if file else Path())
    last = Adjustment(_anchored(overrides, Path()))
    check_trust(sources_in(first) + sources_in(last), trust=True)
    game = merge(expand(given), expand(overrides)).get("game")
    if league is None and isinstance(game, dict) and "name" in game:
        league = HOME / game_slug(str(game["name"]))
    return Request([first, last], league or last_trained(), trust, ray)


def _anchored(layer: Layer, base: Path) -> Layer:
    def anchor(source: str) -> str:
        try:
            return absolute(source, base)
        except (ValueError, RuntimeError, OSError) as error:
            raise UsageError(f"{source!r:.200} is not a usable path: {error}") from error

    return map_sources(layer, anchor)
