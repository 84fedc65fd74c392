"""`payoff` and `status`. They import no torch and run none of the league's code."""

from collections import Counter
from typing import Annotated, Literal

from typer import Option

from leaguectl.cli import options, output


def payoff(
    metric: Annotated[
        Literal["score", "return", "games"], Option(help="What the cells show.")
    ] = "score",
    patterns: Annotated[
        list[str] | None,
        Option(
            "--players", metavar="PATTERN", help="A name or a glob, as in 'main@*'. Repeatable."
        ),
    ] = None,
    everyone: Annotated[bool, Option("--all", help="Show everyone, in several blocks.")] = False,
    league: options.League = None,
    json: options.Json = False,
    csv: options.Csv = False,
) -> None:
    """Show the payoff matrix."""
    from leaguectl.report import payoff as matrix
    from leaguectl.store.folder import Folder

    state = Folder(options.find_league(league)).read().state
    players = matrix.select(state, patterns or ())
    if json:
        output.show_json(matrix.document(state, players))
    elif csv:
        output.show_sheet(matrix.sheet(state, players, metric), csv)
    else:
        output.show(*matrix.view(state, players, metric, output.console().width, everyone))


def status(
    league: options.League = None, json: options.Json = False, csv: options.Csv = False
) -> None:
    """Show progress, the roster, and whether a trainer is running."""
    from leaguectl.report.sheet import Column, Sheet
    from leaguectl.store.folder import Folder

    folder = Folder(options.find_league(league))
    checkpoint, running = folder.read(), folder.is_training()
    counters, game, budget = (
        checkpoint.state.counters,
        checkpoint.settings["game"]["name"],
        checkpoint.settings["budget"],
    )
    keys = ("name", "kind", "role", "parent", "iteration", "steps", "mu", "sigma")
    if json:
        totals = {
            key: getattr(counters, key) for key in ("iterations", "steps", "games", "seconds")
        }
        players = [
            {key: getattr(player, key) for key in keys} for player in checkpoint.state.roster
        ]
        more = {"budget": budget, "best": counters.best, "running": running, "players": players}
        output.show_json({"game": game} | totals | more)
        return
    if csv:
        rows = [[getattr(player, key) for key in keys] for player in checkpoint.state.roster]
        output.show_sheet(Sheet(list(map(Column, keys)), rows), csv)
        return

    snapshots = Counter(p.parent for p in checkpoint.state.roster if p.kind == "historical")
    columns = [Column("player"), Column("role"), Column("steps", ","), Column("snapshots", ",")]
    rows = [
        [
            p.name,
            p.role or p.kind,
            *((p.steps, snapshots[p.name]) if p.role else (None, None)),
            p.mu,
        ]
        for p in checkpoint.state.roster
        if p.parent is None
    ]
    output.show(
        f"{game}: {'a trainer is running' if running else 'no trainer is running'}.",
        f"{counters.iterations:,} iterations, {counters.steps:,} steps, {counters.games:,} games, "
        f"{counters.seconds:,.0f} s.",
        f"Budget: {', '.join(f'{key} {value:,}' for key, value in budget.items())}. "
        f"Best: {counters.best or 'none yet'}.",
        "",
        Sheet([*columns, Column("online rating", ".1f")], rows).table(),
    )
