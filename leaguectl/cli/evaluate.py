"""`eval`."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

from typer import Option

from leaguectl.cli import options, output
from leaguectl.core.errors import UsageError

if TYPE_CHECKING:
    from leaguectl.commands.evaluate import Evaluation
    from leaguectl.matches.summary import MatchResult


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
    from leaguectl.session.open_league import open_for_recording, open_league

    plan = evaluate.Plan(games, seed, greedy, search, openings, _leads(sprt), temperature)
    opener = open_for_recording if record else open_league
    with output.quiet(), opener(options.find_league(league), trust) as opened:
        if not against and "fixed" not in opened.state.roster and opened.state.has_main:
            hint = " Try --against mcts:100." if opened.game.perfect_information else ""
            output.note(f"This game has no fixed policy, so that match is left out.{hint}")
        result = evaluate.evaluate(opened, player, against or (), plan, output.progress())
    if json:
        output.show_json(result)
    elif csv:
        _show_csv(result)
    else:
        _show_table(result, search)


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


def _show_table(evaluation: Evaluation, search: int) -> None:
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
        basis = ""
        if margin := match.margin_interval:
            basis = f", by a margin of {match.margin:+.3g} ± {(margin[1] - margin[0]) / 2:.2g}"
        remarks.append(
            f"Against {match.opponent}: {match.verdict}{basis} "
            f"({match.distinct:,} of {match.episodes:,} episodes distinct{cut})."
        )
    titles = ["W-D-L", "score", "by seat", "return"]
    if evaluation.results[0].alone:
        titles.remove("by seat")
    table = Sheet([Column("opponent"), *(Column(title, "") for title in titles)], rows).table()
    how = f" at --search {search}" if search else ""
    output.show(f"{evaluation.player}{how}, with 95% intervals:", table, "", *remarks)
    for match in evaluation.results:
        _show_places(evaluation.player, match)
        _show_test(evaluation.player, match)


def _show_test(player: str, match: MatchResult) -> None:
    if (test := match.sprt) is None:
        return
    lead = f"{player}'s lead over {match.opponent}"
    finding = {
        "elo1": f"passed: {lead} is above {test.elo0:g} Elo, and may be {test.elo1:g} or more",
        "elo0": f"failed: {lead} is below {test.elo1:g} Elo, and may be {test.elo0:g} or less",
        None: "undecided. It needs more games that differ; with --record, a new run adds to these",
    }[test.accepted]
    output.show(
        f"SPRT {finding}.",
        f"  LLR {test.llr:+.2f} against ±{test.bound:.2f}, over {test.pairs:,} pair(s) of games, "
        "with error rates of 5%.",
    )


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
    later = {key: plain.pop(key) for key in ("episodes", "independent")}
    row: dict[str, object] = {"player": player, **plain}
    row["score_low"], row["score_high"] = match.score_interval
    row["return_low"], row["return_high"] = match.return_interval
    row |= {f"score_seat_{seat.seat}": seat.score for seat in match.by_seat}
    if match.alone:
        row |= {"first": match.alone.first, "mean_place": match.alone.mean_place}
        row |= {f"first_seat_{seat.seat}": seat.first for seat in match.by_seat}
        row |= {f"mean_place_seat_{seat.seat}": seat.mean_place for seat in match.by_seat}
    if match.sprt:
        row |= {"llr": match.sprt.llr, "accepted": match.sprt.accepted}
    return row | later
