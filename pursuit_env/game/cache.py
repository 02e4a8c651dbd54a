"""A disk cache for kernels that notices an edit to anything they import.

numba's own watches only the kernel's file, so it runs stale code after an edit to a function that it calls.
"""

import contextlib
import functools
import hashlib
import pickle
import re
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching, serialize

from ..files import replacing

_PACKAGE = Path(__file__).resolve().parents[1]
_IMPORT = re.compile(rb"^[ \t]*(?:from|import) (\.+|pursuit_env\b\.?)([\w.]*)", re.MULTILINE)


@functools.cache
def _read(path: Path) -> tuple[bytes, list[Path]]:
    """A source file's digest, and the project's files that it imports. A package counts with all its files."""
    source = path.read_bytes()
    imported = []
    for anchor, name in _IMPORT.findall(source):
        base = path.parents[len(anchor) - 1] if anchor.startswith(b".") else _PACKAGE
        module = base.joinpath(*name.decode().split("."))
        imported += sorted(module.glob("*.py")) if module.is_dir() else [module.with_suffix(".py")]
    return hashlib.sha256(source).digest(), [file for file in imported if file.exists()]


@functools.cache
def fingerprint(path: Path) -> bytes:
    """A digest of a source file, of all that it imports from the project, and of the compiler."""
    digests, pending = {}, [path]
    while pending:
        file = pending.pop()
        if file not in digests:
            digests[file], imported = _read(file)
            pending += imported
    compiler = f"{numba.__version__} {llvmlite.__version__} {numba.config.BOUNDSCHECK}".encode()
    return hashlib.sha256(compiler + b"".join(sorted(digests.values()))).digest()


class _Store:
    """One file per signature and no index, so that processes that compile at once cannot mix them up."""

    def __init__(self, folder: str, name: str, stamp: bytes) -> None:
        self._folder, self._name, self._stamp = Path(folder), name, stamp

    def _path(self, key: tuple[Any, ...]) -> Path:
        signature_and_processor = repr(key[:2]).encode()
        return self._folder / f"{self._name}.{hashlib.sha256(signature_and_processor).hexdigest()[:16]}.nbc"

    def load(self, key: tuple[Any, ...]) -> Any:
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError), self._path(key).open("rb") as file:
            if file.read(len(self._stamp)) == self._stamp:
                return pickle.load(file)
        return None

    def save(self, key: tuple[Any, ...], compiled: Any) -> None:
        with contextlib.suppress(OSError), replacing(self._path(key)) as scratch:
            scratch.write_bytes(self._stamp + serialize.dumps(compiled))


def enable_cache(dispatcher: Any) -> Any:
    """Cache a kernel where a folder is writable. Elsewhere each process compiles it."""
    if not hasattr(dispatcher, "py_func"):  # NUMBA_DISABLE_JIT
        return dispatcher
    function = dispatcher.py_func
    with contextlib.suppress(RuntimeError, OSError):
        stamp = fingerprint(Path(function.__code__.co_filename).resolve())
        cache = caching.FunctionCache(function)
        name = re.sub(r"-\d+\.", ".", cache._impl.filename_base)  # without the line number
        cache._cache_file = _Store(cache.cache_path, name, stamp)
        dispatcher._cache = cache
    return dispatcher
