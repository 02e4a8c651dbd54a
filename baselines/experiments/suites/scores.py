"""Normalised scores on a suite, and their aggregates, after Agarwal and others (2021)."""

import math
import os
import zipfile
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from pursuit_env.files import replacing
from pursuit_env.game.arrays import Floats

from ...agents.neural.policy_file import Training
from ...evaluation.reports.tables import Column, Table, about, about_training, agent_columns, training_of
from ...evaluation.statistics.intervals import Interval, t_quantile
from ...evaluation.statistics.results import Result, estimate


def _around(estimate: float, scores: Floats) -> Interval:
    """For an estimate that varies as the mean of these [seed, task] scores does.

    Each task's variance takes its own t (Banerjee's interval). A bootstrap of three seeds covers only about 80%.
    """
    seeds, tasks = scores.shape
    half = t_quantile(seeds - 1) * math.sqrt(scores.var(0, ddof=1).sum() / seeds) / tasks if seeds > 1 else math.inf
    return Interval(float(estimate), float(estimate - half), float(estimate + half))


def aggregates(scores: Floats) -> dict[str, Interval]:
    """The "mean" and the "iqm" of [seed, task] scores. The intervals cover new training seeds on the same games."""
    from scipy import stats

    ordered, cut = np.sort(scores, axis=None), scores.size // 4
    # A trimmed mean varies as the winsorised scores do, scaled up by the share that it keeps (Tukey and McLaughlin).
    winsorised = scores.clip(ordered[cut], ordered[-cut - 1]) / (1 - 2 * cut / scores.size)
    return {"mean": _around(scores.mean(), scores), "iqm": _around(stats.trim_mean(ordered, 0.25), winsorised)}


def whole_training(each: list[Training]) -> Training:
    """One seed's steps and time on all the tasks, and the largest network, since the inputs differ between tasks."""
    seconds = [training.seconds for training in each if training.seconds is not None]
    return max(each, key=lambda training: training.parameters)._replace(
        steps=sum(training.steps for training in each),
        pretraining_steps=sum(training.pretraining_steps for training in each),
        state_floats=max(training.state_floats for training in each),
        seconds=sum(seconds) if len(seconds) == len(each) else None,
    )


@dataclass(frozen=True, repr=False)
class Scores(ABC):
    """Some agents' scores on a suite. Its *parts* are its tasks, or its questions."""

    suite: str
    floor: str  # the agent that scores 0

    @property
    @abstractmethod
    def _parts(self) -> dict[str, str]:
        """Their titles."""

    @abstractmethod
    def _about(self, name: str) -> dict[str, Any]:
        """What an agent's row holds beside its normalised scores."""

    @abstractmethod
    def to_rliable(self) -> dict[str, Floats]:
        """Each agent's normalised scores as [training seed, part], which is what rliable's functions take."""

    def save_rliable(self, path: str | os.PathLike[str]) -> None:
        """An .npz of which `dict(np.load(path))` is `to_rliable()`."""
        with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
            for name, scores in self.to_rliable().items():  # np.savez would take an agent called "file" for its own
                with archive.open(f"{name}.npy", "w") as member:
                    np.lib.format.write_array(member, scores)

    def table(self) -> Table:
        """A row for each agent."""
        rows = [
            {"suite": self.suite, **self._about(name), **aggregates(scores)}
            | dict(zip(self._parts, scores.mean(0).tolist(), strict=True))
            for name, scores in self.to_rliable().items()
        ]
        titles = {"mean": "mean", "iqm": "interquartile mean"} | self._parts
        columns = [Column("label", "agent"), *(Column(key, title, "z.2f") for key, title in titles.items())]
        columns += agent_columns(rows)
        notes = [f"On the frozen scale, {self.floor} scored 0 and lookahead 1. Intervals are over training seeds."]
        if any("training" in row for row in rows):
            notes.append("Steps are summed over the tasks, and sizes are the largest.")
        if any(row["training_seeds"] == 1 for row in rows):
            notes.append("One seed, or none, gives no interval.")
        return Table(f"{self.suite}: normalised scores on the test set", columns, rows, notes)

    def tables(self) -> list[Table]:
        return [self.table()]

    def __repr__(self) -> str:
        return self.table().to_text()


@dataclass(frozen=True, repr=False)
class SuiteScores(Scores):
    """The scores on `memory-v0`. The records of its table also hold each task's plain score."""

    scale: dict[str, list[float]]  # each task's scores at 0 and at 1
    results: dict[str, dict[str, list[Result]]]  # by agent and by task, one for each training seed

    @property
    def _parts(self) -> dict[str, str]:
        return {task: task.removeprefix("Pursuit").removesuffix("-v0") for task in self.scale}

    def to_rliable(self) -> dict[str, Floats]:
        """Each agent's normalised scores as [training seed, task], which is what rliable's functions take."""
        low, high = np.array(list(self.scale.values())).T
        return {
            name: (np.array([[run.scores.mean() for run in tasks[task]] for task in self.scale]).T - low) / (high - low)
            for name, tasks in self.results.items()
        }

    def _about(self, name: str) -> dict[str, Any]:
        tasks = self.results[name]
        marked = about(max(tasks.values(), key=lambda runs: len(runs[0].caveat)))
        shown = ("agent", "label", "caveat", "training_seeds", "observation", "actions")
        row = {key: marked[key] for key in shown if key in marked}
        if len(trainings := [found for runs in tasks.values() if (found := training_of(runs))]) == len(tasks):
            row |= about_training(whole_training(trainings), row["training_seeds"])
        return row | {f"{task}_score": estimate("score", tasks[task]) for task in self.scale}
