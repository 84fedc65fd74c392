"""Snapshots from a user's own trainer, as policies."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from leaguectl.core.errors import UsageError, blaming
from leaguectl.core.game import Seat
from leaguectl.core.policy import Policy
from leaguectl.policies.bots import as_bot
from leaguectl.policies.foreign import sb3
from leaguectl.policies.foreign.onnx import OnnxPolicy
from leaguectl.policies.foreign.shared_spaces import SharedSpaces
from leaguectl.usercode.code import is_code, load_code, own_imports
from leaguectl.usercode.trust import check_trust

AUTO, SB3, ONNX = "auto", "sb3", "onnx"


def check_loader(loader: str) -> None:
    if not (loader in (AUTO, SB3, ONNX) or (isinstance(loader, str) and is_code(loader))):
        raise UsageError(f'The loader must be "{SB3}", or a function such as "my_bot.py:load".')


def loader_for(file: Path, named: str) -> str:
    if file.suffix.lower() == ".onnx":
        return ONNX
    if named == AUTO and not sb3.is_model(file):
        raise UsageError(
            f"{file} is neither ONNX nor a Stable-Baselines3 model. Name a function that loads it, "
            'as in open_league(..., loader="my_bot.py:load").'
        )
    return SB3 if named == AUTO else named


def load_snapshot(
    data: bytes, suffix: str, loader: str, name: str, seats: Sequence[Seat], trust: bool
) -> Policy:
    """The loader gets a copy of the file, and returns anything that is a bot."""
    check_loader(loader)
    check_trust([loader], trust)
    shared = SharedSpaces(seats)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        file = Path(folder, f"snapshot{suffix}")
        file.write_bytes(data)
        loaded: Any
        with blaming(f"Loading {name} with {loader}"):
            if loader == ONNX:
                loaded = OnnxPolicy(file, shared.seats[0])
            elif loader == SB3:
                loaded = sb3.load(file)
            else:
                function = load_code(loader)
                with own_imports(loader):
                    loaded = function(file)
    return as_policy(loaded, loader, name, seats)


def as_policy(player: Any, origin: str, name: str, seats: Sequence[Seat]) -> Policy:
    """A bot or a Stable-Baselines3 model, which sees the game as a vector environment shows it."""
    shared = SharedSpaces(seats)
    if sb3.is_algorithm(player):
        player = sb3.Sb3Policy(player.policy)
    if isinstance(player, sb3.Sb3Policy):
        player.check_spaces(name, shared.seats[0])
    else:
        player = as_bot(player, origin, name, shared.seats)
    return shared.adapt(player)
