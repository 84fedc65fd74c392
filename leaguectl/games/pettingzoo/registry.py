"""Games named by their id in PettingZoo's registry."""

import re
from contextlib import suppress
from functools import partial
from importlib import import_module
from importlib.util import find_spec

import pettingzoo

from leaguectl.config.settings import GameSettings
from leaguectl.core.errors import UsageError, UserCodeError, unknown
from leaguectl.games.arguments import construct
from leaguectl.games.pettingzoo.game import PettingZooGame


def registered_game(env_id: str, settings: GameSettings) -> PettingZooGame:
    """The game with this id, in its parallel form if it has one."""
    spec = _find(env_id)
    factory = spec.entry_point
    if isinstance(factory, str):
        module, _, attribute = factory.partition(":")
        try:
            factory = getattr(import_module(module), attribute)
        except ImportError as error:
            raise UsageError(
                f"{settings.name} did not import ({error}). "
                f'Run: pip install "pettingzoo[{spec.namespace}]"'
            ) from error
    assert callable(factory)
    cycles = {} if spec.max_cycles is None else {"max_cycles": spec.max_cycles}
    make = partial(construct, settings.name, factory, cycles | spec.kwargs | settings.args)
    try:
        first = make()
    except UserCodeError as error:
        if not settings.args:
            raise
        raise UsageError(f"Check game.args: {error.message}") from error
    return PettingZooGame(settings.name, first, make, settings.sides)


def _find(env_id: str) -> pettingzoo.EnvSpec:
    """Namespace and version may be left out, and the version may be spelled `_v3`."""
    wanted = re.sub(r"_v(?=\d+$)", "-v", env_id)
    if wanted.startswith(("mpe/", "simple")) and find_spec("mpe2") is None:
        raise UsageError(f"{env_id} is part of mpe2, which is not installed. Run: pip install mpe2")
    if wanted not in (known := _spellings()):
        with suppress(ImportError):
            import_module("mpe2")  # Registers its games.
        known = _spellings()
    if wanted not in known:
        alike = [name for name in known if ("/" in name) == ("/" in wanted) and "-v" in name]
        raise unknown("PettingZoo game", env_id, alike)
    return known[wanted]


def _spellings() -> dict[str, pettingzoo.EnvSpec]:
    specs = (pettingzoo.aec_registry | pettingzoo.parallel_registry).values()
    return {
        spelling: spec
        for spec in sorted(specs, key=lambda spec: spec.version or 0)
        for spelling in (
            spec.id,
            spec.id.rpartition("/")[2],
            f"{spec.namespace}/{spec.name}",
            spec.name,
        )
    }
