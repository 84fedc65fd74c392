"""`train`."""

from dataclasses import asdict
from typing import Annotated

import typer
from typer import Option

from leaguectl.cli import options, output
from leaguectl.core.errors import UsageError


def train(
    game: options.Game = None,
    config: options.Config = None,
    preset: Annotated[
        str | None, Option(metavar="NAME", help="solo, league, alphastar, selfplay or window.")
    ] = None,
    assignments: options.Assignments = None,
    iterations: Annotated[int | None, Option(metavar="N", help="Budget in iterations.")] = None,
    steps: Annotated[int | None, Option(metavar="N", help="Budget in learners' moves.")] = None,
    time: Annotated[float | None, Option(metavar="SECONDS", help="Budget in time.")] = None,
    no_budget: Annotated[
        bool, Option("--no-budget", help="Train until Ctrl-C, or until progress stops.")
    ] = False,
    seed: Annotated[int | None, Option(metavar="N", help="The league's seed.")] = None,
    workers: Annotated[
        int | None, Option(metavar="N", help="Processes that step the game. 0 also stops actors.")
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
    from leaguectl.report.live import LiveView, choices, conclusion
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
    if no_budget and flags.setdefault("budget", {}):
        raise UsageError("--no-budget cannot go with a budget. Leave one of them out.")
    request = make_request(config, flags, league, trust, ray)
    with output.quiet(), open_trainer(request, output.note, choose_workers=True) as trainer:
        state, machine = trainer.state, trainer.context.device_config
        before = state.counters.iterations
        output.note(
            f"League: {request.league}, {f'from iteration {before:,}' if before else 'new'} "
            f"({machine.device}, {machine.precision})"
        )
        if not before:
            output.note(choices(trainer.context.settings))
        with LiveView(output.console(stderr=True), trainer) as view:
            summary = trainer.run([TensorBoard(trainer.context.store), view])

    verdict = verdict_of(trainer.context.store)
    width, trained = output.console(stderr=json).width, summary.iterations > before
    output.show(*conclusion(summary, trainer.state, verdict, trained, width), stderr=json)
    if json:
        output.show_json(asdict(summary) | {"verdict": asdict(verdict)})
    if summary.stopped_by == "interrupt":
        raise typer.Exit(130)
