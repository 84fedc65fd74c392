"""Where `add` leaves a player for the league's writer."""

import json
from dataclasses import dataclass
from pathlib import Path

from leaguectl.store.folder import Folder, key_of
from leaguectl.store.outputs import write_atomically
from leaguectl.store.writer import explain_os_errors


@dataclass(frozen=True)
class PendingReference:
    """A reference player that is not in the league yet. `model` is None for a bot."""

    name: str
    source: str
    train: bool
    watch: bool
    model: bytes | None


def file_for(folder: Folder, name: str) -> Path:
    return folder.inside("inbox", f"{key_of(name.encode())}.player")


def post(folder: Folder, pending: PendingReference) -> Path:
    """Leaves one file: a line of JSON, then the model."""
    about = json.dumps({k: v for k, v in vars(pending).items() if k != "model"})
    file = file_for(folder, pending.name)
    with explain_os_errors(folder.path):
        file.parent.mkdir(exist_ok=True)
        write_atomically(file, about.encode() + b"\n" + (pending.model or b""))
    return file


def waiting(folder: Folder) -> list[Path]:
    return [folder.inside("inbox", f.name) for f in sorted(folder.path.glob("inbox/*.player"))]


def read(file: Path) -> PendingReference:
    """Raises ValueError or TypeError if `post` did not write the file."""
    about, _, model = file.read_bytes().partition(b"\n")
    return PendingReference(**json.loads(about), model=model or None)
