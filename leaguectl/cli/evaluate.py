"""`eval`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from typer import Option

from leaguectl.cli import options, output

if TYPE_CHECKING:
    from leaguectl.commands.evaluate import Evaluation, MatchResult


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
    search: options.Search = 0,
    seed: options.Seed = 0,
    league: options.League = None,
    trust: options.Trust = False,
    json: options.Json = False,
    csv: options.Csv = False,
) -> None:
    """Play a player against others, from both sides."""
    from leaguectl.commands import evaluate
    from leaguectl.commands.open_league import open_league

    with output.quiet(), open_league(options.find_league(league), trust) as opened:
        if not against and "fixed" not in opened.state.roster:
            hint = " Try --against mcts:100." if opened.game.perfect_information else ""
            output.note(f"This game has no fixed policy, so that match is left out.{hint}")
        result = evaluate.evaluate(opened, player, against or (), games, greedy, seed, search)
    if json:
        output.show_json(result)
    elif csv:
        _show_csv(result)
    else:
        _show_table(result)


def _show_table(evaluation: Evaluation) -> None:
    from leaguectl.report.sheet import Column, Sheet

    rows, remarks = [], []
    for match in evaluation.results:
        score, mean = match.score_interval, match.return_interval
        seats = " / ".join("-" if s.score is None else f"{s.score:.2f}" for s in match.by_seat)
        rows.append(
            (
                match.opponent,
                f"{match.wins:.0f}-{match.draws:.0f}-{match.losses:.0f}",
                f"{match.score:.3f} ({score[0]:.2f} to {score[1]:.2f})",
                *([] if match.alone else [seats]),
                f"{match.mean_return:+.3f} ± {(mean[1] - mean[0]) / 2:.2f}",
            )
        )
        cut = f", {match.truncated:,} truncated" if match.truncated else ""
        remarks.append(
            f"Against {match.opponent}: {match.verdict} "
            f"({match.distinct:,} of {match.episodes:,} episodes distinct{cut})."
        )
    titles = ["W-D-L", "score", "by seat", "return"]
    if evaluation.results[0].alone:
        titles.remove("by seat")
    table = Sheet([Column("opponent"), *(Column(title, "") for title in titles)], rows).table()
    output.show(f"{evaluation.player}, with 95% intervals:", table, "", *remarks)
    for match in evaluation.results:
        _show_places(evaluation.player, match)


def _show_places(player: str, match: MatchResult) -> None:
    from leaguectl.report.sheet import Column, Sheet

    if (alone := match.alone) is None:
        return
    first, place = alone.first_interval, alone.place_interval
    columns = [Column("seat", "d"), Column("games", ","), Column("first", ".2f")]
    columns += [Column("place", ".2f"), Column("return", "+.3f")]
    rows = [(s.seat, s.games, s.first, s.mean_place, s.mean_return) for s in match.by_seat]
    output.show(
        "",
        f"One {player} among {len(rows) - 1} of {match.opponent}, over {alone.games:,} games:",
        f"  comes first {alone.first:.2f} of the time ({first[0]:.2f} to {first[1]:.2f}), "
        f"where {alone.fair_first:.2f} is even;",
        f"  has a mean place of {alone.mean_place:.2f} ({place[0]:.2f} to {place[1]:.2f}), "
        f"where {alone.fair_place:g} is even.",
        Sheet(columns, rows).table(),
    )


def _show_csv(evaluation: Evaluation) -> None:
    from leaguectl.report.sheet import Sheet

    output.show_sheet(Sheet.of([_csv_row(evaluation.player, m) for m in evaluation.results]), True)


def _csv_row(player: str, match: MatchResult) -> dict[str, object]:
    plain = {
        key: value for key, value in vars(match).items() if isinstance(value, str | int | float)
    }
    episodes = plain.pop("episodes")
    row: dict[str, object] = {"player": player, **plain}
    row["score_low"], row["score_high"] = match.score_interval
    row["return_low"], row["return_high"] = match.return_interval
    row |= {f"score_seat_{seat.seat}": seat.score for seat in match.by_seat}
    if match.alone:
        row |= {"first": match.alone.first, "mean_place": match.alone.mean_place}
        row |= {f"first_seat_{seat.seat}": seat.first for seat in match.by_seat}
        row |= {f"mean_place_seat_{seat.seat}": seat.mean_place for seat in match.by_seat}
    return row | {"episodes": episodes}
