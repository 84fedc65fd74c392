"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from leaguectl.cli import output

League = Annotated[
    Path | None,
    typer.Option(
        "--league", "-l", metavar="DIR", help="The league. Default: the one trained last."
    ),
]
Unused = Annotated[Path | None, typer.Option("--league", "-l", hidden=True)]
"""For commands that need no league, so that a script may pass -l to all alike."""
Game = Annotated[str | None, typer.Argument(metavar="[GAME]", help="See `leaguectl games`.")]
Config = Annotated[
    Path | None, typer.Option("--config", "-c", metavar="FILE", help="Settings in TOML.")
]
Assignments = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="One setting. Repeatable.")
]
Player = Annotated[
    str | None, typer.Argument(metavar="[PLAYER]", help="A player's name. Default: the main.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Csv = Annotated[bool, typer.Option("--csv", help="Print the table as CSV.")]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="Seed of the episodes.")]
Trust = Annotated[
    bool,
    typer.Option("--trust", help="Run Python code that a league or model from elsewhere names."),
]


def find_league(given: Path | None) -> Path:
    """The league that was named, or else the one trained last, which is then announced."""
    if given is not None:
        return given
    from leaguectl.store.folder import last_trained

    league = last_trained()
    output.note(f"League: {league}")
    return league
