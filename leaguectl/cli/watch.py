"""`watch`."""

import sys
import time
from pathlib import Path
from typing import Annotated

from typer import Option

from leaguectl.cli import options, output
from leaguectl.core.errors import UsageError

_DELAY = 0.6


def watch(
    player: options.Player = None,
    against: Annotated[
        str | None,
        Option(metavar="NAME", help="A player, or anything that `add` takes. Default: itself."),
    ] = None,
    seat: Annotated[int, Option(metavar="N", help="The player's seat.")] = 0,
    file: Annotated[Path | None, options.output_file("Write a .gif instead.")] = None,
    delay: Annotated[
        float | None,
        Option(
            min=0, max=60, metavar="SECONDS", help="Between moves. Default: 0.6, or 0 in a pipe."
        ),
    ] = None,
    greedy: options.Greedy = False,
    temperature: options.Temperature = None,
    search: options.Search = 0,
    seed: options.Seed = 0,
    league: options.League = None,
    trust: options.Trust = False,
    json: options.Json = False,
) -> None:
    """Show a game move by move, with the network's likeliest moves and its value."""
    from leaguectl.commands import watch
    from leaguectl.report import replays
    from leaguectl.session.open_league import open_league
    from leaguectl.store.outputs import check_output

    if file is not None:
        if file.suffix.lower() != ".gif":
            raise UsageError(f"The picture is a GIF, so {file} must end in .gif.")
        check_output(file)
    film = watch.Film() if file else None
    with output.quiet(), open_league(options.find_league(league), trust) as opened:
        mine = player or opened.name_of(player), opened.player(player, greedy, temperature, search)
        theirs = (against, opened.policy(against, 0.0 if greedy else 1.0)) if against else mine
        replay = watch.watch(opened, mine, theirs, seed, seat, film)
    if file and film:
        replays.write_gif(file, replay, film, _DELAY if delay is None else delay)
    if json:
        output.show_json(replay)
    elif file:
        output.show(f"Wrote {file}: {len(replay.moves):,} moves, and {replay.ending}.")
    else:
        for position, caption in replays.frames(replay):
            output.show(*filter(None, [position]), caption, *[""] * bool(position))
            time.sleep(_DELAY * sys.stdout.isatty() if delay is None else delay)
