"""Sends a library's own state or environment from a worker to the trainer."""

import io
import pickle
import sys
from typing import Any

from leaguectl.core.errors import CODE_FAULTS, UsageError


class _Pickler(pickle.Pickler):
    """An environment goes with its attributes. Its own way may start a new game, as EzPickle's."""

    def reducer_override(self, value: Any) -> Any:
        zoo = sys.modules.get("pettingzoo")
        if zoo is None or not isinstance(value, zoo.AECEnv | zoo.ParallelEnv):
            return NotImplemented
        return _blank, (type(value),), vars(value), None, None, _fill


def _blank(kind: type) -> Any:
    return object.__new__(kind)


def _fill(env: Any, attributes: dict[str, Any]) -> None:
    vars(env).update(attributes)


def pickled(native: Any) -> bytes:
    try:
        _Pickler(stream := io.BytesIO()).dump(native)
    except CODE_FAULTS as error:
        raise UsageError(
            f"A bot needs the game, which cannot leave its worker ({error}). Use --workers 0."
        ) from None
    return stream.getvalue()
