"""Keeping users' modules apart, and up to date.

Python knows a module by its name alone, and reads its file once. But two folders may each have a `helpers.py`, and a
user may edit a file between two calls.
"""

import ast
import importlib.util
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType

OURS = ("baselines", "pursuit_env")

_added: set[str] = set()  # the folders that are on sys.path only because a spec named them
_set_aside: dict[Path, dict[str, ModuleType]] = defaultdict(dict)  # by their folder, while another is in use
_sources: dict[Path, dict[Path, bytes | None]] = {}  # by folder, the files that specs brought in, as they were then


def module_files(home: Path, name: str) -> list[Path]:
    """Those in a folder that `import name` would run: the module's own, and its packages'."""
    parts = name.split(".")
    stems = [home.joinpath(*parts[:count]) for count in range(1, len(parts) + 1) if parts[0] not in OURS]
    return [file for stem in stems for file in (stem / "__init__.py", Path(f"{stem}.py")) if file.is_file()]


def files_imported_by(files: Iterable[Path], home: Path) -> set[Path]:
    """These files, and all in their folder that their import statements reach, those inside functions too."""
    found, waiting = set[Path](), list(files)
    while waiting:
        if (file := waiting.pop()) in found:
            continue
        found.add(file)
        with suppress(OSError, SyntaxError, ValueError):  # importing it says so, and better
            for node in ast.walk(ast.parse(file.read_bytes())):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    level, package = getattr(node, "level", 0), getattr(node, "module", None)
                    start = file.parents[min(level, len(file.parents)) - 1] if level else home
                    for alias in node.names:
                        waiting += module_files(start, f"{package}.{alias.name}" if package else alias.name)
    return found


def _loaded() -> Iterator[tuple[str, ModuleType, Path]]:
    """The imported modules that are not Python's, a library's or ours, each with its name and file."""
    for name, module in list(sys.modules.items()):
        file, top = getattr(module, "__dict__", {}).get("__file__"), name.partition(".")[0]
        is_own = top not in sys.stdlib_module_names and top not in (*OURS, "__main__", "__mp_main__")
        if is_own and isinstance(file, str) and os.path.isabs(file) and not re.search("(site|dist)-packages", file):
            yield name, module, Path(file)


def switch_to(home: Path) -> None:
    """From now on, imports find this folder's modules, and none that came with another spec's folder."""
    for name, module, file in _loaded():
        folder = Path(*file.parts[: -1 - name.count(".") - (file.stem == "__init__")]).resolve()
        if folder != home and (str(folder) in _added or module_files(home, name.partition(".")[0])):
            _set_aside[folder][name] = module
            del sys.modules[name]
    sys.modules.update(_set_aside.pop(home, {}))
    others = [entry for entry in sys.path if entry not in _added]
    if home not in [Path(entry).resolve() for entry in others]:
        _added.add(str(home))
    sys.path[:] = [str(home), *(entry for entry in others if entry != str(home))]
    importlib.invalidate_caches()


def _read(file: Path) -> bytes | None:
    return file.read_bytes() if file.is_file() else None


def forget_edited(home: Path, files: set[Path]) -> None:
    """Before `files` are imported. If any of the folder's has changed, all are read anew, since they share objects."""
    import psutil

    began, loaded = psutil.Process().create_time(), list(_loaded())
    known = _sources.get(home, {})
    unwatched = (files - known.keys()) & {file for _, _, file in loaded}  # the user imported those, at some time
    edited = [file for file, source in known.items() if _read(file) != source]
    if edited or any(file.stat().st_mtime > began for file in unwatched):
        for name, _, file in loaded:
            if file in known or file in files:
                del sys.modules[name]
        for file in [*edited, *unwatched]:
            with suppress(OSError):  # Python would trust it after an edit of the same size, in the same second
                Path(importlib.util.cache_from_source(str(file))).unlink()
    _sources[home] = {file: _read(file) for file in known.keys() | files}


def imported_modules() -> list[ModuleType]:
    """Those that specs have brought in."""
    return [module for _, module, file in _loaded() if any(file in known for known in _sources.values())]
