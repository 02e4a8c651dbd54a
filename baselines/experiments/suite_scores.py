"""Normalised scores on a suite, and their aggregates, after Agarwal and others (2021)."""

import math
import os
import zipfile
from dataclasses import dataclass

import numpy as np

from pursuit_env.files import replacing
from pursuit_env.game.arrays import Floats

from ..evaluation.reports.tables import Column, Table, about
from ..evaluation.statistics.intervals import Interval
from ..evaluation.statistics.results import Result, estimate

RESAMPLES = 20_000


def _interquartile_mean(scores: Floats) -> Floats:
    """Over the last two axes, without the lowest and the highest quarter, rounded down."""
    from scipy import stats

    return stats.trim_mean(scores.reshape(*scores.shape[:-2], -1), 0.25, axis=-1)


def aggregates(scores: Floats) -> dict[str, Interval]:
    """The "mean" and the "iqm" of [seed, task] scores. The bootstrap draws each task's seeds anew, not its games."""
    seeds, tasks = scores.shape
    resampled = scores[np.random.default_rng(0).integers(seeds, size=(RESAMPLES, seeds, tasks)), np.arange(tasks)]
    found = {}
    for name, aggregate in ("mean", lambda values: values.mean((-2, -1))), ("iqm", _interquartile_mean):
        ends = np.percentile(aggregate(resampled), (2.5, 97.5)).tolist() if seeds > 1 else (-math.inf, math.inf)
        found[name] = Interval(float(aggregate(scores)), *ends)
    return found


@dataclass(frozen=True, repr=False)
class SuiteScores:
    suite: str
    scale: dict[str, list[float]]  # each task's scores at 0 and at 1
    results: dict[str, dict[str, list[Result]]]  # by agent and by task, one for each training seed

    def to_rliable(self) -> dict[str, Floats]:
        """Each agent's normalised scores as [training seed, task], which is what rliable's functions take."""
        low, high = np.array(list(self.scale.values())).T
        return {
            name: (np.array([[run.scores.mean() for run in tasks[task]] for task in self.scale]).T - low) / (high - low)
            for name, tasks in self.results.items()
        }

    def save_rliable(self, path: str | os.PathLike[str]) -> None:
        """An .npz of which `dict(np.load(path))` is `to_rliable()`."""
        with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
            for name, scores in self.to_rliable().items():  # np.savez would take an agent called "file" for its own
                with archive.open(f"{name}.npy", "w") as member:
                    np.lib.format.write_array(member, scores)

    def table(self) -> Table:
        """A row for each agent. Its records also hold each task's plain score."""
        rows = []
        for name, scores in self.to_rliable().items():
            tasks = self.results[name]
            marked = about(max(tasks.values(), key=lambda runs: len(runs[0].caveat)))
            row = {"suite": self.suite} | {key: marked[key] for key in ("agent", "label", "caveat", "training_seeds")}
            row |= aggregates(scores) | dict(zip(self.scale, scores.mean(0).tolist(), strict=True))
            rows.append(row | {f"{task}_score": estimate("score", tasks[task]) for task in self.scale})
        titles = {"mean": "mean", "iqm": "interquartile mean"}
        titles |= {task: task.removeprefix("Pursuit").removesuffix("-v0") for task in self.scale}
        columns = [Column("label", "agent"), *(Column(key, title, "z.2f") for key, title in titles.items())]
        notes = ["Memoryless PPO scores 0 and lookahead 1. Intervals are a stratified bootstrap over training seeds."]
        if any(row["training_seeds"] == 1 for row in rows):
            notes.append("One seed, or none, gives no interval.")
        return Table(f"{self.suite}: normalised scores on the test set", columns, rows, notes)

    def __repr__(self) -> str:
        return self.table().to_text()
