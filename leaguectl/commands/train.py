"""`train`: opens everything that training needs, and closes it again."""

import _thread
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

import numpy as np
import torch

from leaguectl.config.settings import Settings
from leaguectl.core.errors import LeagueError, UsageError, require
from leaguectl.core.threads import use_threads
from leaguectl.games.wrappers.workers import WorkerGame, make_parallel_game
from leaguectl.learning.device import runs_in_numpy
from leaguectl.session.request import Request
from leaguectl.session.setup import prepare, settings_for
from leaguectl.store.writer import Writer
from leaguectl.training.context import TrainingContext
from leaguectl.training.overlap.pipeline import Overlap
from leaguectl.training.references import ReferenceLoader
from leaguectl.training.runner import LocalRunner, PipelinedRunner
from leaguectl.training.trainer import Trainer
from leaguectl.training.workers import obstacle_to_actors, paying_actors, paying_workers
from leaguectl.usercode.watchdog import every

_LOOKS_BEFORE_DROPPING = 20


@contextmanager
def open_trainer(
    request: Request, notify: Callable[[str], None] = lambda _: None, choose_workers: bool = False
) -> Iterator[Trainer]:
    """Opens a league for training. With `choose_workers`, it gets actors or workers if they pay.

    A user's program should not set that, since it may have changed the game's modules.
    """
    with ExitStack() as stack:
        store = stack.enter_context(Writer(request.league))
        stored = store.checkpoint.settings if store.checkpoint else {}
        if any(layer.get("loader") for layer in (stored, *request.layers)):
            raise UsageError(
                f"The league in {request.league} is for a trainer of your own, through "
                "leaguectl.open_league. Run that, or name another folder with -l DIR."
            )
        settings = settings_for(request, store.checkpoint)
        workers = settings.machine.workers if request.ray is None else 0
        game = stack.enter_context(closing(make_parallel_game(settings.game, workers or 0)))
        context = prepare(request, settings, game, store)
        overlap = None if request.ray else _start_actors(context, choose_workers, stack)
        if workers is None and choose_workers and not overlap:
            context = _with_paying_workers(context, stack, notify)
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        machine = context.device_config
        in_numpy = runs_in_numpy(context.settings, machine.device, machine.precision)
        torch.set_num_threads(1 if in_numpy else machine.threads)
        if machine.device == "cuda":
            stack.enter_context(torch.backends.cudnn.flags(enabled=True, deterministic=True))
        stack.enter_context(use_threads(machine.threads, overlap.free_cores if overlap else None))
        references = ReferenceLoader(context, request.trust)
        runner = _make_runner(context, request.ray, stack)
        if overlap and isinstance(runner, LocalRunner):
            overlap = _once_ready(overlap, runner, context.settings, notify)
        trainer = Trainer(context, runner, references, overlap)
        stack.enter_context(_interruptible(trainer, notify))
        yield trainer


def _start_actors(context: TrainingContext, may_choose: bool, stack: ExitStack) -> Overlap | None:
    settings, actors = context.settings, context.settings.machine.actors
    if actors is None:
        actors = may_choose * paying_actors(settings, is_enumerated=context.tree is not None)
    elif actors and (obstacle := obstacle_to_actors(settings)):
        raise UsageError(f"This league cannot have actors: {obstacle}, or set machine.actors = 0.")
    return stack.enter_context(closing(Overlap(context, actors))) if actors else None


def _once_ready(
    overlap: Overlap, runner: LocalRunner, settings: Settings, notify: Callable[[str], None]
) -> Overlap | None:
    try:
        overlap.warm_up(runner)
    except LeagueError:
        if settings.machine.actors:
            raise
        overlap.close()  # Nobody asked for actors, so a game may be one that cannot run in them.
        return None
    if not settings.machine.actors:
        notify(f"{overlap.actors} actors play during updates. --workers 0 keeps to one process.")
    return overlap


def _with_paying_workers(
    context: TrainingContext, stack: ExitStack, notify: Callable[[str], None]
) -> TrainingContext:
    settings, seconds = context.settings, context.league.state.counters.seconds
    if not (workers := paying_workers(settings, context.game, seconds)):
        return context
    game = WorkerGame(context.game, settings.game, workers)
    stack.callback(game.close_workers)
    try:
        game.reset(np.arange(workers))
    except LeagueError:  # Nobody asked for workers, so a game may be one that cannot run in them.
        game.close_workers()
        return context
    notify(f"The game is slow, so {workers} workers step it. --workers 0 keeps it in one process.")
    return replace(context, game=game)


def _make_runner(
    context: TrainingContext, address: str | None, stack: ExitStack
) -> LocalRunner | PipelinedRunner:
    if address is None:
        return LocalRunner(context)
    for module in ("ray", "lz4"):
        require(module, "ray")
    from leaguectl.distributed.actors import open_actors
    from leaguectl.distributed.runner import RayRunner

    return RayRunner(stack.enter_context(open_actors(address, context)), context)


@contextmanager
def _interruptible(trainer: Trainer, notify: Callable[[str], None]) -> Iterator[None]:
    """The first Ctrl-C or SIGTERM asks the trainer to stop. A second, or a timeout, forces it."""
    main = threading.main_thread()
    numbers = [signal.SIGINT, signal.SIGTERM] if threading.current_thread() is main else []
    looks = 0

    def first(*_: object) -> None:
        for number in numbers:
            signal.signal(number, signal.default_int_handler)
        trainer.interrupt()

    def look() -> None:
        nonlocal looks
        if not (trainer.is_interrupted and trainer.is_running):
            return
        looks += 1
        if looks == 1:
            notify("Stopping after this iteration, or at the last commit if it takes long.")
        if looks % _LOOKS_BEFORE_DROPPING == 0 and numbers:  # A game may swallow one.
            if hasattr(signal, "pthread_kill"):  # Unlike the other, it ends a sleep.
                signal.pthread_kill(main.ident or 0, signal.SIGINT)
            else:
                _thread.interrupt_main()

    before = [(number, signal.signal(number, first)) for number in numbers]
    try:
        with every(0.1, look):
            yield
    finally:
        for number, handler in before:
            signal.signal(number, handler)
