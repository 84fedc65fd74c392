"""`eval`."""

from contextlib import suppress
from typing import Annotated

from typer import Option

from leaguectl.cli import options, output
from leaguectl.core.errors import UsageError


def evaluate(
    player: options.Player = None,
    against: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="A player, or anything that `add` takes. Repeatable. Default: every reference.",
        ),
    ] = None,
    games: Annotated[int, Option(metavar="N", help="Games against each opponent.")] = 1000,
    greedy: Annotated[bool, Option("--greedy", help="Networks play their likeliest move.")] = False,
    temperature: options.Temperature = None,
    search: options.Search = 0,
    openings: options.Openings = 0,
    sprt: Annotated[
        str | None,
        Option(metavar="ELO0,ELO1", help="Play until a sequential test tells these leads apart."),
    ] = None,
    record: Annotated[
        bool, Option("--record", help="Keep the games in the league. A test goes on from them.")
    ] = False,
    seed: options.Seed = 0,
    league: options.League = None,
    trust: options.Trust = False,
    json: options.Json = False,
    csv: options.Csv = False,
) -> None:
    """Play a player against others, from both sides."""
    from leaguectl.commands import evaluate
    from leaguectl.report.evaluation import sheet, view
    from leaguectl.session.open_league import open_league

    plan = evaluate.Plan(games, seed, greedy, search, openings, _leads(sprt), temperature)
    with output.quiet(), open_league(options.find_league(league), trust, record) as opened:
        if not against and "fixed" not in opened.state.roster and opened.state.has_main:
            hint = " Try --against mcts:100." if opened.game.perfect_information else ""
            output.note(f"This game has no fixed policy, so that match is left out.{hint}")
        result = evaluate.evaluate(opened, player, against or (), plan, output.progress())
    if json:
        output.show_json(result)
    elif csv:
        output.show_sheet(sheet(result), csv)
    else:
        output.show(*view(result, search))


def _leads(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    with suppress(ValueError):
        low, high = map(float, text.split(","))
        if -1000 <= low < high <= 1000:
            return low, high
    raise UsageError(
        f"--sprt takes two leads in Elo within ±1,000, the lower first, as in 0,20. Not {text!r}."
    )
