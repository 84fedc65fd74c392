"""The entry point. Commands import what they need when they run, so that `--help` is quick."""

import io
import os
import re
import sys
from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated

import typer

from leaguectl import __version__
from leaguectl.cli import evaluate, games, imitation, inspect, output, players, ratings, train
from leaguectl.core.errors import LeagueError, UsageError
from leaguectl.core.remarks import remarks_to
from leaguectl.usercode.watchdog import watch_for_hangs

_TORCH_OUT_OF_MEMORY = re.compile("out of memory|allocate memory|not enough memory")

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("train")(train.train)
app.command("init")(players.init)
app.command("eval")(evaluate.evaluate)
app.command("payoff")(inspect.payoff)
app.command("ratings")(ratings.ratings)
app.command("rate")(ratings.rate)
app.command("tournament")(ratings.tournament)
app.command("report")(ratings.report)
app.command("compare")(evaluate.compare)
app.command("watch")(evaluate.watch)
app.command("prune")(inspect.prune)
app.command("status")(inspect.status)
app.command("exploit")(players.exploit)
app.command("add")(players.add)
app.command("export")(players.export)
app.command("play")(players.play)
app.command("record")(imitation.record)
app.command("imitate")(imitation.imitate)
app.command("distill")(imitation.distill)
app.command("games")(games.games)
app.command("check")(games.check)


def _version(wanted: bool) -> None:
    if wanted:
        print(f"leaguectl {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Train, rate and inspect a league of self-play agents for your game."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Exits with 0, with 2 for bad input, with 1 for a failure, or with 130 after Ctrl-C."""
    # Torch's idle threads otherwise spin so long that one busy core slows training a hundredfold.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Names need not fit the locale.
    try:
        _check_one_league(sys.argv[1:] if arguments is None else arguments)
        with remarks_to(output.remark), watch_for_hangs(output.note):
            app(arguments, prog_name="leaguectl")
    except LeagueError as error:
        output.fail(str(error))
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        where, why = error.filename or "A file", error.strerror or error
        output.fail(f"{where}: {why}. Check the path and the disk.")
        sys.exit(1)
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not _TORCH_OUT_OF_MEMORY.search(str(error)):
            raise
        output.fail("Out of memory. Lower learner.batch or network.hidden, or set learner.unroll.")
        sys.exit(1)


def _check_one_league(arguments: Sequence[str]) -> None:
    """The last -l counts, so that a script can override. For `report`, both were meant."""
    words = [part for word in arguments for part in re.split("(?<=^--league)=|(?<=^-l)(?=.)", word)]
    leagues = [value for flag, value in pairwise(words) if flag in ("-l", "--league")]
    if len(set(leagues)) > 1:
        problem = f"A command works on one league, and -l is given {len(leagues)} times"
        if words[0] == "report":
            raise UsageError(f"{problem}. Write a report for each, or see `leaguectl compare`.")
        output.note(f"{problem}. The last counts: {leagues[-1]}")
