"""Showing how far a training is."""

import shlex
import sys
from contextlib import ExitStack
from typing import TextIO

from tqdm import tqdm

from .folders import Run

_LINES = 10


class TrainingProgress(ExitStack):
    """A `progress` for `train`, with a bar for each run in turn. A log file shows no bar, and gets a few lines."""

    run: Run | None = None

    def __init__(self, headings: TextIO | None = None) -> None:
        super().__init__()
        self._headings = headings

    def __call__(self, run: Run, steps: int, score: float | None) -> None:
        config, rates = run.config, run.config.untried_rates
        total = config.last_step * len(rates or run.seeds)
        if score is None:
            self.close()
            what = f"{'Tuning' if rates else 'Training'} {config.name} on {config.env_id}"
            rate = f"at the learning rate {config.settings['learning_rate']:g} " * (config.tuned and not rates)
            where = shlex.quote(str(run.folder))
            print(f"{what} {rate}for {config.last_step:,} steps, in {where}", file=self._headings, flush=True)
            bar = tqdm(total=total, unit=" steps", leave=False, disable=None, dynamic_ncols=True)
            self.run, self._bar, self._lines = run, self.enter_context(bar), 0
            return
        figure = f"score {score:.1f}" if config.learner == "ppo" else f"{score:.2f} bits gained"
        self._bar.set_postfix_str(figure, refresh=False)
        self._bar.update(steps - self._bar.n)
        if self._bar.disable and (lines := _LINES * steps // total) > self._lines:
            self._lines = lines
            print(f"{steps:,} of {total:,} steps, {figure}", file=sys.stderr)
