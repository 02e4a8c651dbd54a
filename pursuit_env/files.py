"""Reading text as people save it, and writing files whole or not at all."""

import codecs
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def read_text(path: str | os.PathLike[str], what: str, max_bytes: int) -> str:
    """The text of a file in UTF-8, or in UTF-16 with its byte-order mark."""
    if Path(path).is_dir():
        raise ValueError(f"{what} {os.fspath(path)!r} is a folder, not a file")
    try:
        with open(path, "rb") as file:
            data = file.read(max_bytes + 1)
    except FileNotFoundError:
        raise FileNotFoundError(f"{what} {os.fspath(path)!r} does not exist") from None
    if len(data) > max_bytes:
        raise ValueError(f"{what} {os.fspath(path)!r} is larger than the limit of {max_bytes:,} bytes")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{what} {os.fspath(path)!r}, line {line}: not text; save it as UTF-8") from None


def readable_version(what: str, found: object, newest: int) -> int:
    """A stored file's format version. Every version up to the newest opens."""
    if type(found) is not int or found < 1:
        raise ValueError(f"{what} has no valid format version, but {found!r}")
    if found > newest:
        raise ValueError(f"{what} has format version {found}, and this pursuit-env reads up to {newest}: upgrade it")
    return found


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a scratch path with the same suffix, which becomes `path` if the block succeeds."""
    final = Path(os.path.realpath(path))
    scratch = final.with_name(f".{final.stem}.{secrets.token_hex(4)}.part{final.suffix}")
    try:
        yield scratch
        os.replace(scratch, final)
    finally:
        scratch.unlink(missing_ok=True)
