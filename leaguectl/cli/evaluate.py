"""`eval`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from typer import Option

from leaguectl.cli import options, output

if TYPE_CHECKING:
    from leaguectl.commands.evaluate import Evaluation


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
                f"{match.wins}-{match.draws}-{match.losses}",
                f"{match.score:.3f} ({score[0]:.2f} to {score[1]:.2f})",
                seats,
                f"{match.mean_return:+.3f} ± {(mean[1] - mean[0]) / 2:.2f}",
            )
        )
        episodes = sum(seat.games for seat in match.by_seat)
        cut = f", {match.truncated:,} truncated" if match.truncated else ""
        remarks.append(
            f"Against {match.opponent}: {match.verdict} "
            f"({match.distinct:,} of {episodes:,} episodes distinct{cut})."
        )
    columns = [
        Column("opponent"),
        *(Column(t, "") for t in ("W-D-L", "score", "by seat", "return")),
    ]
    title = f"{evaluation.player}, with 95% intervals:"
    output.show(title, Sheet(columns, rows).table(), "", *remarks)


def _show_csv(evaluation: Evaluation) -> None:
    from leaguectl.report.sheet import Sheet

    rows = [
        {
            "player": evaluation.player,
            **{key: value for key, value in vars(m).items() if not isinstance(value, tuple | list)},
            **dict(zip(("score_low", "score_high"), m.score_interval, strict=True)),
            **dict(zip(("return_low", "return_high"), m.return_interval, strict=True)),
            **{f"score_seat_{seat.seat}": seat.score for seat in m.by_seat},
        }
        for m in evaluation.results
    ]
    output.show_sheet(Sheet.of(rows), csv=True)
