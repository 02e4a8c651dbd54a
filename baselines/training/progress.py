"""Showing how far a training is."""

import bisect
import math
import shlex
import statistics
import sys
from contextlib import ExitStack
from pathlib import Path
from types import TracebackType
from typing import TextIO

from tqdm import tqdm

from ..agents.marks import PRETRAINED, TUNING_FOUND_NOTHING, labelled
from .run_state import Run

_LINES = 10  # of a run, in a log file
_ROWS_OF_A_FIGURE = 8  # one rollout has few decisions that need an old report


class _RunBar:
    """The bar of one run. A log file shows no bar, and gets a few lines."""

    def __init__(self, run: Run, title: str) -> None:
        self.total = _trainings(run) * run.config.last_step
        self._title = title
        self._lines_printed = 0
        self._bar = tqdm(total=self.total, desc=title, unit=" steps", leave=False, disable=None, dynamic_ncols=True)

    def advance(self, steps: int, figure: str) -> None:
        self._bar.set_postfix_str(figure, refresh=False)
        self._bar.update(steps - self._bar.n)
        lines_due = _LINES * steps // self.total
        if not sys.stderr.isatty() and lines_due > self._lines_printed:
            self._lines_printed = lines_due
            title = f"{self._title}: " if self._title else ""
            print(f"{title}{steps:,} of {self.total:,} steps, {figure}", file=sys.stderr)

    def close(self) -> None:
        self._bar.close()


class TrainingProgress(ExitStack):
    """A `progress` for `train`, with a bar for each run that is being trained."""

    run: Run | None = None  # the latest

    def __init__(self, headings: TextIO | None = None, command: str = "train", in_suite: bool = False) -> None:
        super().__init__()
        self._headings = headings
        self._command = command
        self._in_suite = in_suite
        self._bars: dict[Path, _RunBar] = {}

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        super().__exit__(kind, error, traceback)
        if isinstance(error, KeyboardInterrupt) and self.run and self.run.files.holds_a_run:
            folder = self.run.folder.parent if self._in_suite else self.run.folder
            command = f"pursuit {self._command} --resume {shlex.quote(str(folder))}"
            print(f"The work so far is kept. Go on with: {command}", file=sys.stderr)

    def __call__(self, run: Run, steps: int, score: float | None) -> None:
        if score is None:
            self._begin(run)
            return
        bar = self._bars[run.folder]
        bar.advance(steps, _figure(run, score))
        if steps == bar.total:
            bar.close()

    def _begin(self, run: Run) -> None:
        self.end(run.folder)  # the bar of its tuning
        tqdm.write(_heading(run), file=self._headings)
        (self._headings or sys.stdout).flush()
        self.run = run
        self._bars[run.folder] = _RunBar(run, run.config.env_id if self._in_suite else "")
        self.callback(self.end, run.folder)

    def end(self, folder: Path) -> None:
        """Take the bar of a run's folder away, if it has one."""
        if folder in self._bars:
            self._bars.pop(folder).close()


def _figure(run: Run, score: float) -> str:
    """The share kept, where the curve has it: a score in bits is high even for a model that remembers nothing."""
    shares = [row.get("kept", math.nan) for row in run.latest_rows]
    latest = [share for share in shares if math.isfinite(share)][-_ROWS_OF_A_FIGURE:]
    figure = f"share kept {statistics.fmean(latest):z.2f}" if latest else run.config.learner.unit.template.format(score)
    rung_ends = run.config.rung_ends
    if len(rung_ends) == 1:
        return figure
    rung = bisect.bisect_left(rung_ends, run.latest_rows[-1]["steps"]) + 1
    return f"rung {rung} of {len(rung_ends)}, {figure}"


def _trainings(run: Run) -> int:
    """How many networks are being trained: one for each rate while tuning, and then one for each seed."""
    return len(run.config.untried_rates or run.seeds)


def _heading(run: Run) -> str:
    config = run.config
    marks = []
    if config.pretraining_steps:
        marks.append(PRETRAINED)
    if config.tuning_found_nothing:
        marks.append(TUNING_FOUND_NOTHING)
    name = labelled(config.name, marks)
    if not config.untried_rates and not run.unfinished_seeds:
        return f"{name} has finished its training on {config.env_id}, in {shlex.quote(str(run.folder))}"
    if config.untried_rates:
        what = f"Tuning {name} on {config.env_id}"
    elif config.tuned:
        what = f"Training {name} on {config.env_id} at the learning rate {config.learning_rate:g}"
    else:
        what = f"Training {name} on {config.env_id}"
    steps = f"{config.last_step:,} steps"
    if _trainings(run) > 1:
        steps = f"{_trainings(run)} × {steps}"
    return f"{what} for {steps}, in {shlex.quote(str(run.folder))}"
