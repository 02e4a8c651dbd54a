"""Tuning a run's learning rate: one trial of the first seed for each rate, and the best goes on."""

import dataclasses
import shutil

import numpy as np

from pursuit_env.game.arrays import Floats

from ..agents.neural.policy_file import read_policy
from .folders import Run

FACTORS = (0.5, 1, 2)


def rates_around(rate: float) -> list[float]:
    return [factor * rate for factor in FACTORS if factor * rate <= 1]


def _with_rate(run: Run, rate: float, folder: object, seeds: list[int]) -> Run:
    settings = run.config.settings | {"learning_rate": rate}
    return Run(str(folder), dataclasses.replace(run.config, settings=settings, untried_rates=[]), seeds)


def trials_of(run: Run) -> list[Run]:
    trials = [_with_rate(run, rate, run.files.trial(rate), run.seeds[:1]) for rate in run.config.untried_rates]
    for trial in trials if run.config.pretraining_steps else []:
        shutil.copytree(run.files.pretrained.path, trial.files.pretrained.path, dirs_exist_ok=True)
    return trials


def final_score(curve: Floats) -> float:
    """Over the last tenth of a training. Each of its games was new to the network, and none is in the test set."""
    scores = curve[-max(1, len(curve) // 10) :, 1]
    return float(scores[np.isfinite(scores)].mean()) if np.isfinite(scores).any() else -np.inf


def with_the_best(run: Run, trials: list[Run]) -> Run:
    """The run at the best trial's rate, with that trial as its first seed. A trial that diverged is unfinished."""
    seed, finished = run.seeds[0], [trial for trial in trials if trial.steps[run.seeds[0]] == run.config.last_step]
    best = max(finished, key=lambda trial: final_score(read_policy(trial.files.policy(seed)).curve))
    shutil.copytree(best.files.of_seed(seed), run.files.of_seed(seed), dirs_exist_ok=True)
    return _with_rate(run, best.config.settings["learning_rate"], run.folder, run.seeds)
