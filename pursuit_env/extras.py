"""The message for an optional dependency that is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap imports, so that a missing one names the extra that brings it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{error.name} is not installed. It comes with the '{extra}' extra, pursuit-env[{extra}]: "
            f'run  pip install ".[{extra}]"  in a checkout, or add [{extra}] to the wheel or name that you installed',
            name=error.name,
        ) from error
