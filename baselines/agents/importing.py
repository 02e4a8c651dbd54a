"""Users' own code: importing it, sending it to workers, and reporting its errors."""

import dis
import hashlib
import importlib
import importlib.util
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

OBJECT_SPEC = re.compile(r"(?P<module>[\w.]+|.+\.py):(?P<name>[\w.]+)")
_OURS = ("baselines", "pursuit_env")

# By folder and then by name: the modules that were imported from beside a user's file.
_imported: dict[Path, dict[str, ModuleType]] = {}


def _is_from(folder: Path, name: str, module: Any) -> bool:
    """Found through this folder, and not through a venv inside it."""
    top = name.partition(".")[0]
    places = [getattr(module, "__file__", None) or "", *getattr(module, "__path__", ())]
    return top not in _OURS and any(
        Path(place) == folder / f"{top}.py" or Path(place).is_relative_to(folder / top) for place in places
    )


def _import_from(folder: Path, name: str, file: Path | None) -> ModuleType:
    """Two folders may each have an `agent.py` and a `helpers.py`, so each import sees only its own folder's."""
    for other, modules in _imported.items():
        for known, module in modules.items():
            if other == folder:
                sys.modules[known] = module
            elif sys.modules.get(known) is module:
                del sys.modules[known]
    others = {str(other) for other in _imported}
    sys.path[:] = [str(folder), *(entry for entry in sys.path if entry not in others and entry != str(folder))]
    importlib.invalidate_caches()
    before, own = set(sys.modules), _imported.setdefault(folder, {})
    try:
        if file is None or _finds(name, file):
            return importlib.import_module(name)
        alias = f"users_file_{hashlib.sha256(bytes(file)).hexdigest()[:12]}"  # its name is taken, as by random.py
        if alias not in own:
            spec: Any = importlib.util.spec_from_file_location(alias, file)
            sys.modules[alias] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(sys.modules[alias])
            own[alias] = sys.modules[alias]
        return own[alias]
    finally:
        new = {known: sys.modules[known] for known in set(sys.modules) - before}
        own |= {known: module for known, module in new.items() if _is_from(folder, known, module)}


def _finds(name: str, file: Path) -> bool:
    spec = importlib.util.find_spec(name) if name.isidentifier() and name != "__main__" else None
    return spec is not None and spec.origin == str(file)


def import_object(spec: str, what: str = "the agent") -> Any:
    """What "module:object" or "file.py:object" names. A module may be in the current folder."""
    if not (match := OBJECT_SPEC.fullmatch(spec)):
        raise ValueError(f"{what} {spec!r} must look like module:object or file.py:object")
    folder, name, file = Path.cwd(), match["module"], None
    if name.endswith(".py"):
        if not (file := Path(name).expanduser().resolve()).is_file():
            raise FileNotFoundError(f"{what} {spec!r}: there is no such file")
        folder, name = file.parent, file.stem
    with blaming(f"{what} {spec!r}"):
        try:
            found: Any = _import_from(folder, name, file)
        except (ImportError, SyntaxError) as error:
            raise ImportError(f"{what} {spec!r} cannot be imported: {error}") from error
    for part in match["name"].split("."):
        if not hasattr(found, part):
            raise ValueError(f"{what} {spec!r}: {getattr(found, '__name__', 'it')} has no {part!r}")
        found = getattr(found, part)
    return found


def source_files(spec: str) -> list[Path]:
    """The user's files that an imported spec has brought in."""
    name = spec.rpartition(":")[0]
    folder = Path(name).expanduser().resolve().parent if name.endswith(".py") else Path.cwd()
    modules = [*_imported.get(folder, {}).values(), sys.modules.get(name)]
    return sorted({Path(file) for module in modules if (file := getattr(module, "__file__", None))})


def pickled(job: Any) -> bytes:
    """With the code of users' modules inside, because a worker may not have their files."""
    import cloudpickle

    theirs = [module for own in _imported.values() for name, module in own.items() if sys.modules.get(name) is module]
    for module in theirs:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(job)
    except (TypeError, cloudpickle.pickle.PicklingError):
        pass  # such as a lock among a module's globals, which a worker can still import for itself
    finally:
        for module in theirs:
            cloudpickle.unregister_pickle_by_value(module)
    try:
        return cloudpickle.dumps(job)
    except (TypeError, cloudpickle.pickle.PicklingError) as error:
        raise TypeError(f"this cannot be sent to a worker, so use just one: {error}") from error


def _is_users(frame: traceback.FrameSummary) -> bool:
    packages, file = Path(__file__).parents[2], Path(frame.filename)
    is_plumbing = file.name == "contextlib.py" or "importlib" in frame.filename
    return not is_plumbing and not any(file.is_relative_to(packages / name) for name in _OURS)


def is_refusal(error: BaseException) -> bool:
    """A `raise` of this package's made it, on purpose. Any other ValueError, such as numpy's, may be a bug of ours.

    The answer is kept on the error, so that it survives the way back from a worker.
    """
    last: Any = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    is_ours = last.tb_frame.f_globals.get("__name__", "").partition(".")[0] in _OURS
    is_raised = last.tb_frame.f_code.co_code[last.tb_lasti] == dis.opmap["RAISE_VARARGS"]
    return vars(error).setdefault("is_refusal", is_ours and is_raised and isinstance(error, ValueError | TypeError))


@contextmanager
def blaming(culprit: str) -> Iterator[None]:
    """Note on an error whose code raised it. Its `users_traceback` survives the way back from a worker."""
    try:
        yield
    except Exception as error:
        if not hasattr(error, "users_traceback"):
            frames = [  # code that travelled by value has lost its file's name, but its module has not
                traceback.FrameSummary(
                    frame.f_globals.get("__file__") or frame.f_code.co_filename, line, frame.f_code.co_name
                )
                for frame, line in traceback.walk_tb(error.__traceback__)
            ]
            first = next((index for index, frame in enumerate(frames) if _is_users(frame)), len(frames))
            lines = [*traceback.format_list(frames[first:]), *traceback.format_exception_only(error)]
            if frames[first:]:
                vars(error)["users_traceback"] = f"{culprit} failed:\n{''.join(lines).rstrip()}"
            elif is_refusal(error):
                vars(error)["users_traceback"] = str(error) if culprit in str(error) else f"{culprit}: {error}"
            error.add_note(f"This came from {culprit}.")
        raise
