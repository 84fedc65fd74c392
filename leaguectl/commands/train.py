"""`train`: opens everything that training needs, and closes it again."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

import torch

from leaguectl.commands.request import Request
from leaguectl.commands.setup import prepare, settings_for
from leaguectl.core.errors import require
from leaguectl.core.threads import use_threads
from leaguectl.games.workers import make_parallel_game
from leaguectl.learning.device import runs_in_numpy
from leaguectl.store.writer import Writer
from leaguectl.training.context import TrainingContext
from leaguectl.training.references import ReferenceLoader
from leaguectl.training.runner import LocalRunner, PipelinedRunner
from leaguectl.training.trainer import Trainer


@contextmanager
def open_trainer(request: Request) -> Iterator[Trainer]:
    with ExitStack() as stack:
        store = stack.enter_context(Writer(request.league))
        settings = settings_for(request, store.checkpoint)
        workers = settings.machine.workers if request.ray is None else 0
        game = stack.enter_context(closing(make_parallel_game(settings.game, workers)))
        context = prepare(request, settings, game, store)
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(
            1
            if runs_in_numpy(context.settings, context.device_config)
            else context.device_config.threads
        )
        if context.device_config.device == "cuda":
            stack.enter_context(torch.backends.cudnn.flags(enabled=True, deterministic=True))
        stack.enter_context(use_threads(context.device_config.threads))
        references = ReferenceLoader(context, request.trust)
        trainer = Trainer(context, _make_runner(context, request.ray, stack), references)
        stack.enter_context(_on_signal(trainer.interrupt))
        yield trainer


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
def _on_signal(stop: Callable[[], None]) -> Iterator[None]:
    """The first Ctrl-C or SIGTERM calls `stop`. A second one raises KeyboardInterrupt."""
    may_listen = threading.current_thread() is threading.main_thread()
    numbers = [signal.SIGINT, signal.SIGTERM] if may_listen else []

    def first(*_: object) -> None:
        for number in numbers:
            signal.signal(number, signal.default_int_handler)
        stop()

    before = [(number, signal.signal(number, first)) for number in numbers]
    try:
        yield
    finally:
        for number, handler in before:
            signal.signal(number, handler)
