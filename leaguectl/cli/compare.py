"""`compare`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from leaguectl.cli import options, output


def compare(
    leagues: Annotated[list[Path], Argument(metavar="DIR...", help="Leagues of one game.")],
    player: Annotated[
        str | None, Option(metavar="NAME", help="The player that each sends. Default: best.")
    ] = None,
    games: Annotated[
        int, Option(min=2, max=10**7, metavar="N", help="Between each pair of leagues.")
    ] = 400,
    file: Annotated[Path | None, options.output_file("Also write a page of curves.")] = None,
    seed: options.Seed = 0,
    league: options.Unused = None,
    trust: options.Trust = False,
    json: options.Json = False,
    csv: options.Csv = False,
) -> None:
    """Play leagues' players against each other, and say which settings are better.

    Runs that differ only in their seed form a group. No league is changed.
    """
    from leaguectl.commands import compare
    from leaguectl.report import comparison
    from leaguectl.report.page import check_page

    if file is not None:
        check_page(file)
    with output.quiet():
        result = compare.compare(leagues, player, games + games % 2, seed, trust, output.progress())
    if file is not None:
        comparison.write_page(file, result)
        output.note(f"Wrote {file}.")
    if json:
        output.show_json(result)
    elif csv:
        output.show_sheet(comparison.sheet(result), csv)
        for sentence in comparison.sentences(result):
            output.note(sentence)
    else:
        output.show(comparison.sheet(result).table(), "", *comparison.sentences(result))
