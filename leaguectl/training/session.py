"""Opens everything that training needs, and closes it again."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial

import torch

from leaguectl.core.errors import require
from leaguectl.core.stopwatch import Stopwatch
from leaguectl.core.threads import use_threads
from leaguectl.games.loading import make_game
from leaguectl.store.writer import Writer
from leaguectl.training.crew import Crew, LocalCrew
from leaguectl.training.machine import runs_in_numpy
from leaguectl.training.request import Request
from leaguectl.training.setup import Venue, prepare, settings_for
from leaguectl.training.trainer import Trainer


@contextmanager
def open_trainer(request: Request) -> Iterator[Trainer]:
    with ExitStack() as stack:
        store = stack.enter_context(Writer(request.league))
        settings = settings_for(request, store.saved)
        workers = settings.machine.workers if request.ray is None else 0
        game = stack.enter_context(closing(make_game(settings.game, workers)))
        venue = prepare(request, settings, game, store)
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(
            1 if runs_in_numpy(venue.settings, venue.choices) else venue.choices.threads
        )
        if venue.choices.device == "cuda":
            stack.enter_context(torch.backends.cudnn.flags(enabled=True, deterministic=True))
        stack.enter_context(use_threads(venue.choices.threads))
        hire = LocalCrew if request.ray is None else partial(_hire_on_ray, request.ray, stack)
        trainer = Trainer(venue, hire, request.trust)
        stack.enter_context(_on_signal(trainer.interrupt))
        yield trainer


def _hire_on_ray(address: str, stack: ExitStack, venue: Venue, stopwatch: Stopwatch) -> Crew:
    for module in ("ray", "lz4"):
        require(module, "ray")
    from leaguectl.training.cluster.crew import RayCrew
    from leaguectl.training.cluster.staff import open_staff

    return RayCrew(stack.enter_context(open_staff(address, venue)), venue, stopwatch)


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
