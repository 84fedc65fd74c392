"""Writes config.md, and the tables of commands.md, from the code: `make docs`."""

import inspect
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from importlib import resources
from pathlib import Path
from typing import Any, get_origin

import typer
from pydantic import BaseModel

from leaguectl.cli.main import app
from leaguectl.config.layers import PRESETS, section_of
from leaguectl.config.settings import RuleSettings, Settings
from leaguectl.league.matchmaking import RULES

DOCS = Path(__file__).parent
MARK = "<!-- Everything below is written by docs/generate.py. Run `make docs`. -->"


def pages() -> dict[Path, str]:
    """Each page as it should be: its own text down to MARK, and then the generated part."""
    generated = {DOCS / "config.md": _config(), DOCS / "commands.md": _commands()}
    return {
        file: "\n\n".join([file.read_text("utf-8").partition(MARK)[0] + MARK, *blocks]) + "\n"
        for file, blocks in generated.items()
    }


def _config() -> Iterator[str]:
    yield "## Settings"
    yield "A game, a preset or a role may have its own defaults: see [Presets](#presets)."
    yield from _section(Settings, ())
    yield "## Presets"
    for name in (*PRESETS, "roles", "games"):
        text = (
            resources.files("leaguectl.config").joinpath(f"presets/{name}.toml").read_text("utf-8")
        )
        yield f"### `{name}`" if name in PRESETS else f"### Defaults of the {name}"
        yield f"```toml\n{text.strip()}\n```"


def _section(model: type[BaseModel], path: tuple[str, ...]) -> Iterator[str]:
    if path:
        yield f"### `[{'.'.join(path)}]`"
        yield _prose(model)
    tables = {name: section_of(field.annotation) for name, field in model.model_fields.items()}
    rows = [
        (f"`{name}`", _default(field), _choices(field) + (field.description or ""))
        for name, field in model.model_fields.items()
        if tables[name] is None
    ]
    yield _table(("key", "default", "meaning"), rows)
    if model is RuleSettings:
        yield "A rule with no candidate is skipped. If all are, the player plays itself."
        yield _table(("rule", "opponent"), ((f"`{n}`", _prose(rule)) for n, rule in RULES.items()))
    for name, table in tables.items():
        if table is not None:
            named = get_origin(model.model_fields[name].annotation) is dict
            label = "RULE" if table is RuleSettings else "NAME"
            yield from _section(table, (*path, name, label) if named else (*path, name))


def _default(field: Any) -> str:
    if field.is_required():
        return "required"
    return "unset" if field.default is None else f"`{json.dumps(field.default)}`"


def _choices(field: Any) -> str:
    """The words that a key takes, unless its help names them all."""
    values = [
        value for value in getattr(field.annotation, "__args__", ()) if isinstance(value, str)
    ]
    if all(f"`{value}`" in (field.description or "") for value in values):
        return ""
    return f"One of {', '.join(f'`{value}`' for value in values)}. "


def _commands() -> Iterator[str]:
    commands = typer.main.get_command(app).commands  # type: ignore[attr-defined]
    rows = ((f"[`{name}`](#{name})", c.help.partition("\n\n")[0]) for name, c in commands.items())
    yield _table(("command", "does"), rows)
    for name, command in commands.items():
        yield f"## {name}"
        yield inspect.cleandoc(command.help)
        context = typer.Context(command)
        records = (parameter.get_help_record(context) for parameter in command.params)
        rows = ((f"`{use.removesuffix(' <str>')}`", text) for use, text in filter(None, records))
        yield _table(("argument", "meaning"), rows)


def _prose(thing: Any) -> str:
    return " ".join(thing.__doc__.split())


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (header, ["---"] * len(header), *rows)
    cells = ([re.sub(r"\s+", " ", cell).replace("|", "\\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, "utf-8")
