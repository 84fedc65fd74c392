"""`train`."""

from __future__ import annotations

import shlex
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from leaguectl.cli import options, output

if TYPE_CHECKING:
    from leaguectl.config.settings import Settings
    from leaguectl.league.state import LeagueState
    from leaguectl.report.verdict import Verdict
    from leaguectl.training.events import Summary


def train(
    game: options.Game = None,
    config: options.Config = None,
    preset: Annotated[
        str | None, Option(metavar="NAME", help="league, alphastar, selfplay or window.")
    ] = None,
    assignments: options.Assignments = None,
    iterations: Annotated[int | None, Option(metavar="N", help="Budget in iterations.")] = None,
    steps: Annotated[int | None, Option(metavar="N", help="Budget in learners' moves.")] = None,
    time: Annotated[float | None, Option(metavar="SECONDS", help="Budget in time.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="The league's seed.")] = None,
    workers: Annotated[
        int | None, Option(metavar="N", help="Processes that step the game. Default: as it pays.")
    ] = None,
    device: Annotated[str | None, Option(metavar="D", help="auto, cpu, cuda or mps.")] = None,
    init: Annotated[str | None, Option(metavar="MODEL", help="Weights to start from.")] = None,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="`local`, or a cluster.")] = None,
    league: options.NewLeague = None,
    trust: options.Trust = False,
    json: options.Json = False,
) -> None:
    """Create a league, or continue it.

    A budget is the league's total: the same command finishes an interrupted run, and a larger
    budget extends it.
    """
    from leaguectl.commands.train import open_trainer
    from leaguectl.report.live import LiveView
    from leaguectl.report.tensorboard import TensorBoard
    from leaguectl.report.verdict import verdict_of
    from leaguectl.session.request import flag_layer, make_request

    flags = flag_layer(
        assignments or (),
        game=game,
        preset=preset,
        iterations=iterations,
        steps=steps,
        time=time,
        seed=seed,
        workers=workers,
        device=device,
        init=init,
    )
    request = make_request(config, flags, league, trust, ray)
    with output.quiet(), open_trainer(request, output.note, choose_workers=True) as trainer:
        state, machine = trainer.state, trainer.context.device_config
        before = state.counters.iterations
        output.note(
            f"League: {request.league}, {f'from iteration {before:,}' if before else 'new'} "
            f"({machine.device}, {machine.precision})"
        )
        if not before:
            output.note(_choices(trainer.context.settings))
        with LiveView(output.console(stderr=True), trainer) as view:
            summary = trainer.run([TensorBoard(trainer.context.store), view])

    verdict = verdict_of(trainer.context.store)
    _sum_up(summary, trainer.state, verdict, trained=summary.iterations > before, stderr=json)
    if json:
        output.show_json(asdict(summary) | {"verdict": asdict(verdict)})
    if summary.stopped_by == "interrupt":
        raise typer.Exit(130)


def _choices(settings: Settings) -> str:
    """The main settings that follow from the game, in the form that `--set` takes."""
    chosen = {
        "network": settings.network.model_dump(mode="json", include={"hidden", "critic"})
        | ({"patterns": "true"} if settings.network.patterns else {}),
        "learner": settings.learner.model_dump(
            mode="json", include={"batch", "minibatch", "entropy", "magnet"}
        ),
    }
    pairs = (f"{table}.{key}={v}" for table in chosen for key, v in chosen[table].items())
    return f"Settings: {' '.join(pair.replace(' ', '') for pair in pairs)}"


def _sum_up(
    summary: Summary, state: LeagueState, verdict: Verdict, trained: bool, stderr: bool
) -> None:
    from leaguectl.report import payoff
    from leaguectl.report.live import evaluation_sheet

    counters, where = state.counters, f"-l {shlex.quote(summary.league)}"
    larger = f"leaguectl train {where} --time {max(60, round(2 * summary.seconds))}"
    ending, onwards = {
        "budget": ("The budget is spent", larger),
        "stop_rule": ("The stop rule is met", f"{larger} --set stop.fixed= --set stop.uniform="),
        "interrupt": ("Interrupted and saved", f"leaguectl train {where}"),
    }[summary.stopped_by]
    if trained:
        width = output.console(stderr).width
        output.show(*payoff.view(state, state.select(), "score", width), stderr=stderr)
        has_scores = counters.latest and counters.latest.against
        scores = evaluation_sheet(counters.latest).table()
        skipped = "There was no time to evaluate within the budget."
        output.show("", scores if has_scores else skipped, "", stderr=stderr)
    rate = f", {summary.steps_per_second:,.0f} steps/s" if trained else ""
    lines = [
        f"{ending}: {summary.iterations:,} iterations, {summary.steps:,} steps, "
        f"{summary.seconds:,.1f} s{rate}."
    ]
    if counters.latest and counters.latest.nash_conv is not None:
        lines.append(f"NashConv: {counters.latest.nash_conv:.4f} (0 is an equilibrium).")
    if counters.truncated:
        lines.append(f"{counters.truncated:,} of {counters.games:,} episodes were truncated.")
    if counters.dropped:
        lines.append(f"{counters.dropped:,} episode(s) were dropped for a fault.")
    lines += [
        "",
        *verdict.sentences(),
        "",
        f"To go on:  {onwards}",
        f"To judge:  leaguectl eval {where}",
        "See also:  watch, report, ratings, exploit, play",
    ]
    output.show(*lines, stderr=stderr)
