"""Running a sweep: play what is missing, and keep the CSV up to date."""

import itertools
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

from pursuit_env.files import replacing

from ...evaluation.workers import Workers
from .ledger import Ledger, open_ledger
from .measuring import measure
from .plotting import MAX_PANELS, MAX_SERIES, draw
from .points import Row, Sweep
from .table import csv_bytes

Note = Callable[[str], Any]
_WRITING_SHARE = 0.02  # of the time, at most, goes on rewriting the CSV


def plot_path(csv: Path) -> Path:
    return csv.with_suffix(".png")


def _finished(sweep: Sweep, ledger: Ledger) -> Iterator[Row]:
    return ((point, measured) for point in sweep.points if (measured := ledger.get(point.key)))


def _make_way(path: Path, ledger: Ledger, note: Note) -> None:
    """A file that is not as the sweep left it may hold someone's work."""
    if path.exists() and not ledger.wrote(path):
        names = (path.with_stem(f"{path.stem}.saved-{number}") for number in itertools.count(1))
        aside = path.rename(next(name for name in names if not name.exists()))
        note(f"{path} was saved by another program, so it is kept as {aside.name}, and written afresh.")


def _write_csv(path: Path, sweep: Sweep, ledger: Ledger, note: Note) -> None:
    content = csv_bytes(sweep, _finished(sweep, ledger))
    try:
        _make_way(path, ledger, note)
        ledger.sign(content)
        with replacing(path) as scratch:
            scratch.write_bytes(content)
    except PermissionError as error:  # Windows locks a file that a spreadsheet has open
        raise PermissionError(
            f"cannot write {path}. If a spreadsheet has it open, close it and run again: no finished point is lost"
        ) from error


def _note_resumption(sweep: Sweep, ledger: Ledger, note: Note) -> None:
    kept = [point.key for point, _ in _finished(sweep, ledger)]
    if kept:
        note(f"{len(kept):,} of {len(sweep.points):,} points are finished already.")
    if stale := len(ledger) - len(set(kept)):
        note(f"The sweep has changed: {stale:,} points of earlier runs no longer match it, and are left out.")


def run_sweep(
    sweep: Sweep,
    csv: Path,
    workers: Workers,
    note: Note,
    progress_bar: Callable[[int, str], AbstractContextManager[Any]],
    fresh: bool = False,
) -> list[Row]:
    """Write the CSV, and beside it the plot and the ledger. However it ends, the CSV holds the finished points."""
    with open_ledger(csv.with_suffix(".progress")) as ledger:
        if fresh:
            ledger.forget_points()
        _note_resumption(sweep, ledger, note)
        missing = {point.key: point for point in sweep.points if not ledger.get(point.key)}.values()
        next_write = 0.0
        try:
            with progress_bar(sum(point.games for point in missing), "games") as bar:
                for point, measured in measure(missing, sweep.measures, workers, bar.update):
                    ledger.add(point.key, measured)
                    if (began := time.monotonic()) >= next_write:
                        with suppress(PermissionError):
                            _write_csv(csv, sweep, ledger, note)
                        next_write = began + (time.monotonic() - began) / _WRITING_SHARE
        except BaseException:
            if done := sum(1 for _ in _finished(sweep, ledger)):
                with suppress(OSError):
                    _write_csv(csv, sweep, ledger, note)
                note(f"{done:,} of {len(sweep.points):,} points are saved. Run it again, without --fresh, to go on.")
            raise
        _write_csv(csv, sweep, ledger, note)
        rows = list(_finished(sweep, ledger))
        _make_way(plot_path(csv), ledger, note)
        if not draw(plot_path(csv), sweep, rows):
            note(f"The plot shows only the first {MAX_SERIES} series and {MAX_PANELS} panels. The CSV has them all.")
        ledger.sign(plot_path(csv).read_bytes())
    return rows
