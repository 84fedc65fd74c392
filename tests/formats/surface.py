"""Lists everything that a program can rely on, a line each. `surface.txt` holds the released lines.

After a release, add the new lines to that file. None is ever removed.
"""

import dataclasses
import inspect
import re
from pathlib import Path
from typing import get_args

import typer
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import leaguectl
from leaguectl.cli.main import app
from leaguectl.config.layers import PRESETS, section_of
from leaguectl.config.settings import Settings
from leaguectl.external.league import OwnLeague
from leaguectl.games.builtin import BUILT_IN
from leaguectl.league.matchmaking import RULES

RELEASED = Path(__file__).with_name("surface.txt").read_text().splitlines()
CONFIG = """
game = "kuhn_poker"
network.hidden = [8]
learner.batch = 64
eval.games = 8
players.main = { role = "main", snapshot_every = 64, opponents = { self = 1, history = 1 } }
players.second.role = "main"
players.exploiter.role = "main_exploiter"
"""
JSON_COMMANDS = [
    "init kuhn_poker -l bots",
    "train -c config.toml --iterations 1 -l other",
    "train -c config.toml --iterations 4",
    "compare checkpoints/kuhn_poker other --games 4",
    "watch",
    "add old main.safetensors",
    "eval --games 4",
    "payoff",
    "ratings",
    "rate results.csv",
    "tournament --games 32",
    "report",
    "status",
    "exploit --method trained --steps 64",
    "export main -o best.safetensors",
    "play",
    "record main -o moves.jsonl.gz --games 40",
    "imitate moves.jsonl.gz -o copy.safetensors --epochs 1 --holdout 0.5",
    "distill main -o small.safetensors --steps 64 --games 4",
    "prune --dry-run",
    "games",
    "check kuhn_poker --episodes 4",
]
CSV_COMMANDS = [
    "eval --games 4",
    "ratings",
    "rate results.csv",
    "tournament --games 32",
    "status",
    "compare checkpoints/kuhn_poker other --games 4",
]


def flags():
    for name, command in typer.main.get_command(app).commands.items():
        for position, parameter in enumerate(command.params):
            is_option = parameter.param_type_name == "option"
            for flag in parameter.opts if is_option else [f"argument {position}"]:
                yield f"flag {name} {flag}"
                usage, _ = parameter.get_help_record(typer.Context(command)) or ("", "")
                choices = re.findall(r"\w+(?=\|)|(?<=\|)\w+", usage)
                yield from (f"flag {name} {flag} {choice}" for choice in choices)


def config(model=Settings, path=""):
    if not path:
        for kind, names in (("preset", PRESETS), ("rule", RULES), ("game", BUILT_IN)):
            yield from (f"config {kind} {name}" for name in names)
    for name, field in model.model_fields.items():
        yield f"config {path}{name}"
        words = (word for word in get_args(field.annotation) if isinstance(word, str))
        yield from (f"config {path}{name} = {word}" for word in words)
        if section := section_of(field.annotation):
            yield from config(section, f"{path}{name}.")


def python(model_file):
    league, events = leaguectl.League(), []
    job = league.next_job(episodes=2)
    changes = league.finish_job(job, leaguectl.Outcomes([[1, -1]] * job.episodes))
    leaguectl.train(callback=events.append)
    returned = {
        "job": job,
        "match": job.matches[0],
        "changes": changes,
        "rating": league.ratings()["main"],
        "player": leaguectl.load_player(model_file),
        "event": events[0],
    }
    yield from (f"python League.payoff {key}" for key in league.payoff("main", "main@0"))
    for name in leaguectl.__all__:
        thing = getattr(leaguectl, name)
        yield from _arguments(name, thing)
        if inspect.isclass(thing):
            yield from _members(name, thing)
    for name, value in returned.items():
        yield from _members(name, type(value))
    yield from _members("own_league", OwnLeague)


def outputs(cli, folder):
    """Trains a league in `folder`, and runs every command on it."""
    (folder / "config.toml").write_text(CONFIG)
    (folder / "results.csv").write_text("player,opponent,result\na,b,win\nb,a,draw\n")
    for line in JSON_COMMANDS:
        command, *arguments = line.split()
        yield from _keys(f"json {command} ", cli(command, *arguments, "--json").json)
        if line.endswith("--iterations 4"):
            cli("export", "main", "-o", "main.safetensors")
    for line in CSV_COMMANDS:
        header = cli(*line.split(), "--csv").out.splitlines()[0]
        yield from (f"csv {line.split()[0]} {column}" for column in header.split(","))
    events = EventAccumulator(str(folder / "checkpoints/kuhn_poker/tensorboard")).Reload()
    yield from (f"tag {tag}" for tag in events.Tags()["scalars"])


def _keys(prefix, value):
    if isinstance(value, list):
        for item in value:
            yield from _keys(prefix, item)
    elif isinstance(value, dict) and not any("@" in key for key in value):  # Else: by player.
        for key, item in value.items():
            yield prefix + key
            yield from _keys(f"{prefix}{key}.", item)


def _arguments(name, function):
    yield f"python {name}"
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        place = "" if parameter.kind is parameter.KEYWORD_ONLY else f" at {position}"
        yield f"python {name}({parameter.name}{place})"
        if parameter.default is not parameter.empty:
            yield f"python {name}({parameter.name} is optional)"


def _members(name, kind):
    fields = [f.name for f in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    for member in {*fields, *dir(kind)}:
        if not member.startswith("_"):
            yield f"python {name}.{member}"
            if inspect.isfunction(method := getattr(kind, member, None)):
                yield from _arguments(f"{name}.{member}", method)
