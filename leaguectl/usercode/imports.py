"""Importing a user's file as its author would run it: beside its neighbours, or in its package."""

import ast
import hashlib
import importlib
import importlib.util
import os
import pkgutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from importlib.machinery import PathFinder
from itertools import takewhile
from pathlib import Path
from stat import S_IWOTH
from types import FunctionType, ModuleType

from platformdirs import user_cache_path

from leaguectl.core.remarks import remark
from leaguectl.usercode.watchdog import watch_calls_from

watch_calls_from(__file__)

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


class Project:
    """A folder that users' code imports from. Within `with`, names mean this folder's modules.

    Python keeps one module for each name. Where an earlier project has a module of the same name,
    as two versions of a bot do, this one's is in `sys.modules` only within the block.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._folders: dict[Path, set[str]] = {}
        """The modules in its root, and in each folder that its code has put on sys.path."""
        self._taken: set[str] = set()
        self._rivals: set[Path] = set()
        self._absent: dict[str, ModuleType] = {}
        self._depth = 0
        self.hold(root, _module_names(root))
        # Another version of the same code will put the same folders there, relative to itself.
        for layout in _layouts:
            folder = (root / layout).resolve()
            self._claim(folder, _module_names(folder))
        if str(root) not in sys.path:
            sys.path.append(str(root))
            _added_paths[str(root)] = root

    def hold(self, folder: Path, names: set[str]) -> None:
        self._folders.setdefault(folder, set()).update(names)
        self._claim(folder, names)

    def adopt(self, paths: Iterable[str]) -> None:
        """Notes what an import of its code has added to sys.path. Not within `with`."""
        for path in paths:
            folder = Path(path).resolve()
            if not _LIBRARY_FOLDERS.isdisjoint(folder.parts):
                continue
            _added_paths[path], foreseen = folder, set(self._taken)
            with suppress(ValueError):  # It is on another drive.
                _layouts.add(os.path.relpath(folder, self._root))
            self.hold(folder, _module_names(folder))
            for name in sorted((self._taken - foreseen) & sys.modules.keys()):
                loaded = getattr(sys.modules[name], "__file__", None)
                if loaded and not Path(loaded).resolve().is_relative_to(folder):
                    remark(
                        "namesake_module",
                        f"The code in {self._root} looks for {name} in {folder}, but {loaded} "
                        "was already loaded under that name, so it may be using that. Rename "
                        "one, or put it beside the file that imports it.",
                    )

    def owns_name(self, file: Path) -> bool:
        """Whether importing the file by its name gives this file, outside `with` too."""
        name = file.stem
        if name in self._taken or not name.isidentifier() or name.startswith("__"):
            return False
        spec = importlib.util.find_spec(name)
        return bool(spec and spec.origin == str(file))

    def _claim(self, folder: Path, names: set[str]) -> None:
        for other in takewhile(lambda project: project is not self, _projects.values()):
            for theirs, held in other._folders.items():
                if theirs != folder and (taken := {n for n in held & names if not is_installed(n)}):
                    self._taken |= taken
                    self._rivals.add(theirs)

    def __enter__(self) -> None:
        self._depth += 1
        if self._taken and self._depth == 1:
            self._swap()
            self._path, hidden = sys.path[:], self._rivals - self._folders.keys()
            others = (entry for entry in sys.path if _added_paths.get(entry) not in hidden)
            sys.path[:] = [str(self._root), *others]

    def __exit__(self, *exception: object) -> None:
        self._depth -= 1
        if self._taken and not self._depth:
            sys.path[:] = dict.fromkeys([*self._path, *sys.path])  # With any that the code added.
            self._swap()

    def _swap(self) -> None:
        names = [name for name in sys.modules if name.partition(".")[0] in self._taken]
        leaving = {name: sys.modules.pop(name) for name in names}
        sys.modules.update(self._absent)
        self._absent = leaving


_projects: dict[Path, Project] = {}
_added_paths: dict[str, Path] = {}
"""The entries of sys.path that are there for users' code, and their folders."""
_layouts: set[str] = set()
"""Those that the code added itself, relative to its root."""


def import_file(file: Path) -> ModuleType:
    project = project_of(file)
    sources = local_sources(file)
    importlib.invalidate_caches()
    with project, _numba_cache_apart(sources):
        before = set(sys.path)
        try:
            module = _import(file, project)
        except ModuleNotFoundError:
            if not _reach_outward(sources):
                raise
            module = _import(file, project)
        _reach_outward(sources)  # For the imports within its functions.
        added = set(sys.path) - before
    project.adopt(added)
    return module


def project_of(file: Path) -> Project:
    root = import_root(file)
    if root not in _projects:
        _projects[root] = Project(root)
    if root != file.parent:
        _projects[root].hold(root, {file.relative_to(root).parts[0]})  # It may lack __init__.py.
    return _projects[root]


def import_root(file: Path) -> Path:
    """The folder that holds the file's package, if its imports show one. Else its own folder."""
    depth = int(file.stem == "__init__")
    for level, names in _imports(file):
        for height, folder in enumerate(file.parents, 1):
            within = folder.joinpath(*names[1:2])
            exists = len(names) > 1 and (within.is_dir() or within.with_suffix(".py").is_file())
            if level == height or (not level and exists and folder.name == names[0]):
                depth = max(depth, height)
                break
    folders = [*file.parents, file.parents[-1]]
    tops = {names[0] for level, names in _imports(file) if not level}
    while (
        depth and _is_package(folders[depth]) and not any(_holds(folders[depth], n) for n in tops)
    ):
        depth += 1
    top = folders[depth - 1]
    is_usable = depth and top.name.isidentifier() and _origin(top.name) in (None, top)
    return folders[depth] if is_usable else file.parent


def local_sources(file: Path) -> list[Path]:
    """The file, and those in its project that it imports, directly or not."""
    root, found = import_root(file), [file]
    for source in found:
        for level, names in _imports(source):
            bases = source.parents[level - 1 : level] if level else (root, source.parent)
            if not level and not any(_holds(base, names[0]) for base in bases):
                bases = _outer_folders(source, names[0])
            for base in bases:
                for module in (base.joinpath(*names[: n + 1]) for n in range(len(names))):
                    files = module.parent / f"{module.name}.py", module / "__init__.py"
                    found += [each for each in files if each not in found and each.is_file()]
    return found


def is_installed(module: str) -> bool:
    """Whether Python finds it without the folders of users' files."""
    return _origin(module.partition(".")[0]) is not None


def installed_paths() -> list[str]:
    """sys.path without the folders of users' files.

    A spawned process starts from these. It would take those that it inherits for installed code.
    """
    return [entry for entry in sys.path if entry not in _added_paths]


def _is_package(folder: Path) -> bool:
    return folder.name.isidentifier() and (folder / "__init__.py").is_file()


def _holds(folder: Path, module: str) -> bool:
    """Whether the folder has a module or a package of this name."""
    return (folder / f"{module}.py").is_file() or any((folder / module).glob("*.py"))


def _outer_folders(file: Path, module: str) -> list[Path]:
    """The nearest folder above the file that has a module which is not installed, if one does.

    A folder that anyone may write to, as /tmp, is nobody's project.
    """
    if module in sys.stdlib_module_names:
        return []
    folders = takewhile(
        lambda f: os.name != "posix" or not f.stat().st_mode & S_IWOTH, file.parents
    )
    nearest = next((folder for folder in folders if _holds(folder, module)), None)
    return [] if nearest is None or is_installed(module) else [nearest]


def _reach_outward(sources: list[Path]) -> bool:
    """Puts on sys.path each folder above these files that has a module which they cannot import.

    Their author runs them from there. Returns whether it has added any.
    """
    known = len(sys.path)
    for source in sources:
        for name in sorted({names[0] for level, names in _imports(source) if not level}):
            for folder in _outer_folders(source, name):
                if name not in sys.modules and not importlib.util.find_spec(name):
                    sys.path.append(str(folder))
    return len(sys.path) > known


@contextmanager
def _numba_cache_apart(sources: list[Path]) -> Iterator[None]:
    """Functions that are defined within the block are not cached beside their files.

    Numba's cache keeps the module's name, under which the user's own scripts may not find it.
    """
    if not any(names[0] == "numba" for source in sources for _, names in _imports(source)):
        yield
        return
    from numba import config

    before = vars(config)["CACHE_DIR"]
    vars(config)["CACHE_DIR"] = str(Path(before or user_cache_path("leaguectl"), "users"))
    try:
        yield
    finally:
        vars(config)["CACHE_DIR"] = before


def _module_names(folder: Path) -> set[str]:
    """With the packages that have no __init__.py."""
    names = {module.name for module in pkgutil.iter_modules([str(folder)])}
    return names | {file.parent.name for file in folder.glob("[!.]*/*.py")}


def _origin(name: str) -> Path | None:
    """Of an installed top-level module: its file, or its package's folder."""
    for finder in sys.meta_path:
        path = installed_paths() if finder is PathFinder else None
        if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path)):
            # A namespace package's locations follow sys.path, which may have grown since.
            return Path(next(iter(spec.submodule_search_locations or [spec.origin or name])))
    return None


def _imports(file: Path) -> list[tuple[int, list[str]]]:
    """Each import's number of leading dots, and its dotted name in parts."""
    try:
        return _imports_in(file.read_bytes())
    except (SyntaxError, ValueError, OSError):  # Importing it will say so.
        return []


@lru_cache(maxsize=256)
def _imports_in(source: bytes) -> list[tuple[int, list[str]]]:
    """It is cached, since one file may hold hundreds of bots that are loaded one by one."""
    found = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            found += [(0, alias.name.split(".")) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            package = node.module.split(".") if node.module else []
            found += [(node.level, [*package, alias.name]) for alias in node.names]
    return found


def _import(file: Path, project: Project) -> ModuleType:
    if (root := import_root(file)) == file.parent:
        return _import_alone(file, project)
    parts = file.relative_to(root).with_suffix("").parts
    return importlib.import_module(".".join(parts).removesuffix(".__init__"))


def _import_alone(file: Path, project: Project) -> ModuleType:
    """Imports a file under its own name if that is free, and always under one from its path."""
    name = f"leaguectl_user_{hashlib.sha256(bytes(file)).hexdigest()[:12]}"
    # A file that edits sys.path may wrap a namesake there, so its name stays free while it loads.
    may_wrap = b"sys.path" in file.read_bytes()
    if name not in sys.modules and not may_wrap and project.owns_name(file):
        sys.modules[name] = importlib.import_module(file.stem)
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, file)
        assert spec is not None and spec.loader is not None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
        if file.stem not in sys.modules and project.owns_name(file):
            _rename(module, file.stem)
    return sys.modules[name]


def _rename(module: ModuleType, name: str) -> None:
    """Pickles of its classes and functions then load in the user's own scripts."""
    sys.modules[name] = module
    for value in vars(module).values():
        if isinstance(value, type | FunctionType) and value.__module__ == module.__name__:
            value.__module__ = name
