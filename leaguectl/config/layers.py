"""Layers of settings, merged and validated: game, preset, stored league, file, command line."""

import copy
import tomllib
from collections.abc import Callable, Mapping, Sequence
from importlib import resources
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from leaguectl.config.parsing import Layer
from leaguectl.config.settings import NEEDS_A_MAIN, LearnerSettings, Settings
from leaguectl.core.errors import UsageError, unknown
from leaguectl.usercode.code import is_code

PRESETS = ("solo", "league", "alphastar", "selfplay", "window")
_MATRIX_GAMES = ("zero_sum", "prisoners_dilemma", "rock_paper_scissors")


def resolve(layers: Sequence[Layer], stored: Settings | None = None) -> Settings:
    """The settings that result from `layers`, each overriding those before it.

    They rest on `stored` when a league is continued, and else on the game's and preset's defaults.
    """
    layers = [expand(layer) for layer in layers]
    given = merge(*layers)
    _refuse_other_encodings(given)
    if stored is None:
        merged = _game_defaults(given)
    else:
        merged = stored.model_dump(mode="json", exclude_none=True)
    preset = given.get("preset") or (stored.preset if stored else "league")
    if preset not in PRESETS:
        raise unknown("preset", str(preset), PRESETS)
    if stored is None or preset != stored.preset:
        merged = _overlay(merged, _packaged(preset), whole_roster=True)
    for layer in layers:
        merged = _overlay(merged, layer, whole_roster=not isinstance(layer, Adjustment))
    settings = validate(Settings, merged | {"preset": preset})
    if not settings.players:
        raise UsageError(f"The roster is empty: {NEEDS_A_MAIN}.")
    for name, player in settings.players.items():
        validate(LearnerSettings, player.learner, ("players", name, "learner"))
    return settings


def resolve_for_training(layers: Sequence[Layer], stored: Settings | None = None) -> Settings:
    """Like `resolve`, with `solo` as the default. To adjust an exploiter is to ask for `league`."""
    if stored and (stored.preset, *stored.players) != ("solo", "main"):
        return resolve(layers, stored)
    given = merge(*layers)
    players = _table(given, "players")
    adjusted = {name for name in players if "role" not in _table(players, name)}
    adjusted.update(_table(_table(given, "ray"), "learners"))
    exploiters = _packaged("league")["players"].keys() - {"main"}
    return resolve([{"preset": "league" if adjusted & exploiters else "solo"}, *layers], stored)


class Adjustment(dict[str, Any]):
    """A layer that can add a player to the roster, where a config file would replace it."""


def merge(*layers: Mapping[str, Any]) -> Layer:
    """Each layer over those before it, table by table."""
    merged: Layer = {}
    for layer in layers:
        for key, value in layer.items():
            merged[key] = merge(_table(merged, key), value) if isinstance(value, dict) else value
    return merged


def map_sources(layer: Layer, change: Callable[[str], str]) -> Layer:
    """A copy of `layer` with `change` applied to each value that may name code or a model."""
    layer = expand(layer)
    for table, key in _source_places(layer):
        table[key] = change(table[key])
    return layer


def sources_in(layer: Layer) -> list[str]:
    return [table[key] for table, key in _source_places(expand(layer))]


def _source_places(layer: Layer) -> list[tuple[Layer, str]]:
    """The table and the key of each value that may name code or a model."""
    learners = [_table(player, "learner") for player in _table(layer, "players").values()]
    places = [
        (layer, "init"),
        (_table(layer, "game"), "fixed"),
        *((learner, "teacher") for learner in (_table(layer, "learner"), *learners)),
        *((reference, "source") for reference in _table(layer, "references").values()),
    ]
    for section, key in (("game", "name"), ("network", "encoder")):
        if is_code(str(_table(layer, section).get(key))):
            places.append((layer[section], key))
    return [(t, key) for t, key in places if isinstance(t, dict) and isinstance(t.get(key), str)]


def validate(model: type[BaseModel], data: Any, where: tuple[str, ...] = ()) -> Any:
    """`data` as a `model`, or a UsageError about its first fault."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        faults = error.errors()
        fault = next((f for f in faults if f["type"] == "extra_forbidden"), faults[0])
    path = [str(part) for part in (*where, *fault["loc"]) if part != "[key]"]
    key = ".".join(path)
    if fault["type"] == "extra_forbidden":
        raise _unknown_key(path)
    if fault["type"] == "missing" and key in ("game", "game.name"):
        raise UsageError("Name a game, as in `leaguectl train kuhn_poker`. See `leaguectl games`.")
    if fault["type"] == "missing":
        raise UsageError(f"The setting {key} is missing. Add it to the config, or use --set.")
    if fault["type"] == "value_error":
        raise UsageError(f"{key or 'Config'}: {fault['msg'].removeprefix('Value error, ')}.")
    if fault["type"] == "less_than_equal" and (limit := fault["ctx"]["le"]) > 1:
        raise UsageError(f"{key} = {fault['input']!r:.80}: it is over the limit of {limit}.")
    problem = "Input should be a table" if fault["type"] == "model_type" else fault["msg"]
    raise UsageError(f"{key} = {fault['input']!r:.80}: {problem.replace('Input', 'it', 1)}.")


def section_of(annotation: Any) -> type[BaseModel] | None:
    """The table of settings that a field holds, directly or as the values of a dict."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(section_of, get_args(annotation))), None)


def _unknown_key(path: list[str]) -> UsageError:
    model: type[BaseModel] = Settings
    for part in path[:-1]:
        if field := model.model_fields.get(part):
            model = LearnerSettings if part == "learner" else section_of(field.annotation) or model
    known = [".".join([*path[:-1], name]) for name in model.model_fields]
    for table, field in Settings.model_fields.items():
        section = section_of(field.annotation)
        if section is field.annotation and section and path[-1] in section.model_fields:
            return UsageError(
                f"Unknown setting {'.'.join(path)!r}. Did you mean '{table}.{path[-1]}'?"
            )
    return unknown("setting", ".".join(path), known)


def _table(layer: Any, key: str) -> Layer:
    value = layer.get(key) if isinstance(layer, dict) else None
    return value if isinstance(value, dict) else {}


def expand(layer: Layer) -> Layer:
    """A copy with the short forms written out, so that they merge with the long ones."""
    layer = copy.deepcopy(layer)
    if isinstance(layer.get("game"), str):
        layer["game"] = {"name": layer["game"]}
    for name, source in (references := _table(layer, "references")).items():
        if isinstance(source, str):
            references[name] = {"source": source}
    for player in _table(layer, "players").values():
        for name, rule in (rules := _table(player, "opponents")).items():
            if isinstance(rule, int | float | str):
                rules[name] = {"weight": rule}
    return layer


def _overlay(base: Layer, layer: Layer, whole_roster: bool) -> Layer:
    """Like `merge`, but a budget replaces the old one, as does a roster that gives roles."""
    base, layer = dict(base), dict(layer)
    if "budget" in layer:
        base.pop("budget", None)
    roles = _packaged("roles")["players"]
    players = _table(layer, "players")
    with_roles = {name: p for name, p in players.items() if isinstance(p, dict) and "role" in p}
    old = _table(base, "players")
    for name, player in with_roles.items():
        defaults = roles.get(str(player["role"]), {})
        learner = merge(_table(defaults, "learner"), _table(player, "learner"))
        players[name] = defaults | player | {"learner": learner}
    if with_roles:
        kept = players if whole_roster else old
        base["players"] = {n: p for n, p in old.items() if n in kept and n not in with_roles}
    for name in _without_unset(players).keys() - with_roles.keys() - old.keys():
        error = unknown("player", name, old)
        raise UsageError(f"{error} A new player needs players.{name}.role first.")
    return _without_unset(merge(base, layer))


def _without_unset(layer: Layer) -> Layer:
    return {
        key: _without_unset(value) if isinstance(value, dict) else value
        for key, value in layer.items()
        if value is not None
    }


def _game_defaults(given: Layer) -> Layer:
    games, name = _packaged("games"), str(_table(given, "game").get("name"))
    return _table(games, "matrix" if name in _MATRIX_GAMES else name) or games["other"]


def _packaged(name: str) -> Layer:
    text = resources.files(__package__).joinpath("presets", f"{name}.toml").read_text("utf-8")
    return expand(tomllib.loads(text))


def _refuse_other_encodings(value: Any) -> None:
    """Python passes on a command line's stray bytes as surrogates, which a league cannot store."""
    if isinstance(value, str) and any("\ud800" <= letter <= "\udfff" for letter in value):
        raise UsageError(f"The setting {value!a} is not valid UTF-8. Rename what it names.")
    if isinstance(value, dict | list | tuple):
        for part in value.items() if isinstance(value, dict) else value:
            _refuse_other_encodings(part)
