"""Games written for an older PettingZoo."""

import importlib
from types import ModuleType
from typing import Any


class _CallableSelector(ModuleType):
    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.AgentSelector(*arguments, **options)


def allow_old_imports() -> None:
    """`from pettingzoo.utils import agent_selector` gave a class until 1.24, and now its module."""
    module = importlib.import_module("pettingzoo.utils.agent_selector")
    if hasattr(module, "AgentSelector"):
        module.__class__ = _CallableSelector
