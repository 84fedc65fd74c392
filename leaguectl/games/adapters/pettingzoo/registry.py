"""Games named by their id in PettingZoo's registry."""

import pkgutil
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

import pettingzoo

from leaguectl.config.settings import GameSettings
from leaguectl.core.errors import UsageError, UserCodeError, unknown
from leaguectl.games.adapters.pettingzoo.game import PettingZooGame
from leaguectl.games.arguments import construct


def registered_game(env_id: str, settings: GameSettings) -> PettingZooGame:
    """The game with this id, in its parallel form if it has one."""
    spec = _find(env_id)
    factory = spec.entry_point
    if isinstance(factory, str):
        home, _, attribute = factory.partition(":")
        try:
            module = import_module(home)
        except ImportError as error:
            raise UsageError(
                f"{settings.name} did not import ({error}). "
                f'Run: pip install "pettingzoo[{spec.namespace}]"'
            ) from error
        usual = "parallel_env" if getattr(module, "parallel_env", None) else "env"
        factory = getattr(module, attribute or usual)
    cycles = {} if spec.max_cycles is None else {"max_cycles": spec.max_cycles}
    make = partial(construct, settings.name, factory, cycles | spec.kwargs | settings.args)
    try:
        first = make()
    except UserCodeError as error:
        if not settings.args:
            raise
        raise UsageError(f"Check game.args: {error.message}") from error
    return PettingZooGame(settings.name, first, make, settings.sides)


def _find(env_id: str) -> Any:
    """Namespace and version may be left out, and the version may be spelled `_v3`."""
    wanted = re.sub(r"_v(?=\d+$)", "-v", env_id)
    has_mpe = find_spec("mpe2") or not hasattr(pettingzoo, "aec_registry")
    if wanted.startswith(("mpe/", "simple")) and not has_mpe:
        raise UsageError(f"{env_id} is part of mpe2, which is not installed. Run: pip install mpe2")
    if wanted not in (known := _spellings()):
        with suppress(ImportError):
            import_module("mpe2")  # Registers its games.
        known = _spellings()
    if wanted not in known:
        alike = [name for name in known if ("/" in name) == ("/" in wanted) and "-v" in name]
        raise unknown("PettingZoo game", env_id, alike)
    return known[wanted]


def _spellings() -> dict[str, Any]:
    if hasattr(pettingzoo, "aec_registry"):
        specs = list((pettingzoo.aec_registry | pettingzoo.parallel_registry).values())
    else:
        specs = list(_specs_of_modules())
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


def _specs_of_modules() -> Iterator[SimpleNamespace]:
    """Before PettingZoo had a registry, each game was a module, such as `classic/chess_v6.py`."""
    for family in pkgutil.iter_modules(pettingzoo.__path__):
        for module in pkgutil.iter_modules([f"{pettingzoo.__path__[0]}/{family.name}"]):
            if found := re.fullmatch(r"(\w+)_v(\d+)", module.name):
                yield SimpleNamespace(
                    id=f"{family.name}/{found[1]}-v{found[2]}",
                    namespace=family.name,
                    name=found[1],
                    version=int(found[2]),
                    entry_point=f"pettingzoo.{family.name}.{module.name}",
                    max_cycles=None,
                    kwargs={},
                )
