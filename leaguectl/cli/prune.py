"""`prune`."""

from collections import Counter
from textwrap import fill
from typing import Annotated

from typer import Option

from leaguectl.cli import options, output


def prune(
    keep: Annotated[
        int, Option(min=0, metavar="N", help="How many of each learner's newest snapshots to keep.")
    ] = 10,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would go.")] = False,
    league: options.League = None,
    json: options.Json = False,
) -> None:
    """Delete the weights of old snapshots, keeping every result.

    Weights stay for each learner's newest snapshots, for `best`, for the Nash mixture's members,
    and for any snapshot that is pinned, or that a matchmaking rule names or has in its window.
    """
    from leaguectl.commands import prune

    result = prune.prune(options.find_league(league), keep, dry_run)
    if json:
        output.show_json(result)
        return
    total = len(result.pruned) + len(result.kept)
    output.show(
        f"{'Would delete' if dry_run else 'Deleted'} the weights of {len(result.pruned):,} of "
        f"{total:,} snapshots: {result.bytes_freed / 1e6:,.2f} MB. Every result stays."
    )
    if dry_run and result.pruned:
        output.show(fill(", ".join(result.pruned), initial_indent="  ", subsequent_indent="  "))
    for why, count in Counter(result.kept.values()).most_common():
        output.show(f"Kept, {why}: {count:,}")
