"""Running a sweep: play what is missing, and keep the CSV up to date."""

import itertools
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

from pursuit_env.files import replacing

from ...evaluation.playing.jobs import play_agents
from ...evaluation.playing.store import Store, open_store
from ...evaluation.playing.workers import Workers
from .plotting import MAX_PANELS, MAX_SERIES, draw
from .points import Row, Sweep, measured
from .points_csv import csv_bytes

Note = Callable[[str], Any]
ProgressBar = Callable[[int, str], AbstractContextManager[Any]]
_WRITING_SHARE = 0.02  # of the time, at most, goes on rewriting the CSV


def plot_path(csv: Path) -> Path:
    return csv.with_suffix(".png")


def store_path(csv: Path) -> Path:
    """A sweep resumes from this, and never from its CSV, which a spreadsheet may have rounded, sorted or reworded."""
    return csv.with_suffix(".progress")


def _make_way(path: Path, store: Store, note: Note) -> None:
    """A file that is not as the sweep left it may hold someone's work."""
    if path.exists() and not store.wrote(path):
        names = (path.with_stem(f"{path.stem}.saved-{number}") for number in itertools.count(1))
        aside = path.rename(next(name for name in names if not name.exists()))
        note(f"{path} was saved by another program, so it is kept as {aside.name}, and written afresh.")


def _write_csv(path: Path, sweep: Sweep, rows: list[Row], store: Store, note: Note) -> None:
    content = csv_bytes(sweep, rows)
    try:
        _make_way(path, store, note)
        store.sign(content)
        with replacing(path) as scratch:
            scratch.write_bytes(content)
    except PermissionError as error:  # Windows locks a file that a spreadsheet has open
        raise PermissionError(
            f"cannot write {path}. If a spreadsheet has it open, close it and run again: no finished point is lost"
        ) from error


def _count_kept(sweep: Sweep, store: Store, note: Note) -> int:
    evaluations = [point.evaluations for point in sweep.points]
    kept = sum(all(store.firsts(each.key) == set(each.firsts) for each in runs) for runs in evaluations)
    if kept:
        note(f"{kept:,} of {len(sweep.points):,} points are finished already.")
    if stale := len(store.keys() - {each.key for runs in evaluations for each in runs}):
        note(f"The sweep has changed: {stale:,} points of earlier runs no longer match it, and are left out.")
    return kept


def run_sweep(
    sweep: Sweep, csv: Path, workers: Workers, note: Note, progress_bar: ProgressBar, fresh: bool = False
) -> list[Row]:
    """Write the CSV, and beside it the plot and the store. However it ends, the CSV holds the finished points."""
    finished: dict[int, Row] = {}

    def rows() -> list[Row]:
        return [finished[number] for number in sorted(finished)]

    with open_store(store_path(csv)) as store:
        if fresh:
            store.forget_games()
        kept, next_write = _count_kept(sweep, store, note), 0.0
        agents = {number: point.evaluations for number, point in enumerate(sweep.points)}
        try:
            with progress_bar(sum(each.hunts for runs in agents.values() for each in runs), "games") as bar:
                for number, runs in play_agents(agents, workers, store, bar.update):
                    finished[number] = sweep.points[number], measured(runs, sweep.measures)
                    if len(finished) > kept and (began := time.monotonic()) >= next_write:
                        with suppress(PermissionError):
                            _write_csv(csv, sweep, rows(), store, note)
                        next_write = began + (time.monotonic() - began) / _WRITING_SHARE
        except BaseException:
            if len(finished) >= max(1, kept):
                with suppress(OSError):
                    _write_csv(csv, sweep, rows(), store, note)
            saved = max(kept, len(finished))
            note(f"{saved:,} of {len(sweep.points):,} points are saved. Run it again, without --fresh, to go on.")
            raise
        _write_csv(csv, sweep, rows(), store, note)
        _make_way(plot_path(csv), store, note)
        if not draw(plot_path(csv), sweep, rows()):
            note(f"The plot shows only the first {MAX_SERIES} series and {MAX_PANELS} panels. The CSV has them all.")
        store.sign(plot_path(csv).read_bytes())
    return rows()
