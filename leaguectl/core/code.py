"""Users' Python code, named as `file.py:name` or `package.module:name`."""

import hashlib
import importlib
import importlib.util
import os
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from leaguectl.core.errors import UsageError, UserCodeError, unknown

_REFERENCE = re.compile(r"(?P<home>.+\.py|[A-Za-z_][\w.]*):(?P<name>[A-Za-z_]\w*)")
_LIBRARIES = ("pettingzoo:", "openspiel:")
COPIES = "LEAGUECTL_CODE_COPIES"
"""On a cluster's nodes, this variable names the folder that holds copies of users' files."""


def is_code(text: str) -> bool:
    """Whether `text` names something that would have to be imported."""
    return _REFERENCE.fullmatch(text) is not None and not text.startswith(_LIBRARIES)


def code_file(reference: str) -> Path | None:
    """The file that a reference names; None for a module, or for anything that is not code."""
    home = reference.rpartition(":")[0]
    return Path(home) if is_code(reference) and home.endswith(".py") else None


def find_moved(reference: str, *folders: Path) -> str:
    """`reference`, or if its file is gone, a namesake in one of `folders` or in this one."""
    file = code_file(reference)
    if file is not None and not file.is_file() and COPIES not in os.environ:
        for folder in (*folders, Path()):
            if (folder / file.name).is_file():
                return f"{(folder / file.name).resolve()}:{reference.rpartition(':')[2]}"
    return reference


def copy_name(file: Path) -> Path:
    """Where the copy of `file` lies within the folder of copies. Neighbours stay neighbours."""
    return Path(hashlib.sha256(os.fsencode(file.parent)).hexdigest()[:12], file.name)


def load_code(reference: str) -> Any:
    """Imports what `reference` names. A file can import its neighbours."""
    if not is_code(reference):
        raise UsageError(f"{reference!r} names no code. Write file.py:name or package.module:name.")
    home, _, name = reference.rpartition(":")
    file = code_file(reference)
    if file is not None and COPIES in os.environ:
        file = os.environ[COPIES] / copy_name(file)
    if file is not None and not file.is_file():
        raise UsageError(f"There is no file {file}. Check the path in {reference!r}.")
    try:
        module = importlib.import_module(home) if file is None else _import_file(file.resolve())
    except Exception as error:
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        if file is None and f"{home}.".startswith(f"{missing}."):
            raise UsageError(
                f"There is no module {home}. Install it, or name a file: path/to/file.py:{name}."
            ) from error
        raise UserCodeError.wrap(f"Importing {home}", error) from error
    if not hasattr(module, name):
        raise unknown(f"name in {home}:", name, (n for n in vars(module) if n[0] != "_"))
    return getattr(module, name)


def _import_file(file: Path) -> ModuleType:
    name = f"leaguectl_user_{hashlib.sha256(str(file).encode()).hexdigest()[:12]}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, file)
        assert spec is not None and spec.loader is not None
        if str(file.parent) not in sys.path:
            sys.path.append(str(file.parent))
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
