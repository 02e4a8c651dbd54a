"""Measure how much the profile's protocol matters, and print the tables of docs/studies/profiles.md.

    python scripts/check_profile.py first-levels [--workers 3]
    python scripts/check_profile.py variations [MODEL ...] [--workers 3]

`first-levels` trains three seeds on the first rung of `delay` and of `load`, to show that the ladder starts models
whose first weights were not chosen for it. `variations` trains one seed of five models in each of several ways.

All tests are on other games than the test set. Each score goes into scripts/results/check_profile.json as it arrives,
and one that is there is not made again. Commands for different models may run side by side.
"""

import argparse
import json
import statistics
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch_weights
from filelock import FileLock

import baselines
from baselines.agents.neural.kinds import MODELS
from baselines.agents.neural.learners import BELIEF_LEARNER
from baselines.evaluation.reports.text import markdown
from baselines.experiments.suites.catalogue import find_benchmark, register_benchmark
from baselines.experiments.suites.definition import Question
from baselines.training.closing import VALIDATION_SEED
from pursuit_env.files import replacing

PROFILE = find_benchmark("profile-v1")
QUESTIONS = PROFILE.chosen_questions(None)
RESULTS = Path(__file__).parent / "results" / "check_profile.json"
FAMILIES = ("gru", "lstm", "mingru", "delta", "mamba2")
LONE_LEVELS = {"delay": 16, "load": 4, "evidence": 16, "swaps": 4}  # on which a model also trains alone
TEST_SHARE = 0.5

Kept = dict[str, list[float]]  # by level, the share that each seed keeps


def up_to_the_first_rung(question: Question) -> Question:
    """A rung owes nothing to later ones, so this gives the first level's score in the whole profile."""
    return replace(question, steps=question.rungs[0].steps, rungs=question.rungs[:1], levels=question.levels[:1])


def on_one_level(question: Question) -> Question:
    """The question's whole budget in one rung, at one level, which alone is tested."""
    (level,) = (each for each in question.levels if each.value == LONE_LEVELS[question.name])
    rung = question.rungs[question.rung_of(level)]
    options = dict(rung.options) | {question.dial: level.value}
    only_rung = replace(rung, steps=question.steps, options=tuple(options.items()))
    return replace(question, rungs=(only_rung,), levels=(replace(level, rung=0),))


FIRST_RUNGS = replace(PROFILE, name="first-rungs", questions=tuple(map(up_to_the_first_rung, QUESTIONS)))
ONE_LEVEL = replace(PROFILE, name="one-level", questions=tuple(map(on_one_level, QUESTIONS)))
register_benchmark(FIRST_RUNGS)
register_benchmark(ONE_LEVEL)


def with_torch_weights(model: str) -> type:
    return getattr(torch_weights, MODELS[model].class_name)


class Trials:
    """Profiles of one question each, which are made only if the results do not hold them."""

    def __init__(self, folder: Path, workers: int) -> None:
        self._folder = folder
        self._workers = workers

    def kept(self, name: str, question: Question, memory: str | type, **arguments: Any) -> Kept:
        key = f"{name}, {question.name}"
        if key not in _stored():
            usual = {"suite": PROFILE.name, "seeds": [1], "test_seed": VALIDATION_SEED, "test_share": TEST_SHARE}
            out = self._folder / key.replace(",", "").replace(" ", "-")
            profile = baselines.profile(
                memory, questions=[question.name], out=out, workers=self._workers, **usual | arguments
            )
            levels = profile.answers[question.name].levels
            with FileLock(self._folder / "results.lock"):
                _store(key, {str(value): score.by_seed.round(4).tolist() for value, score in levels.items()})
        return _stored()[key]


def _stored() -> dict[str, Kept]:
    return json.loads(RESULTS.read_bytes()) if RESULTS.exists() else {}


def _store(key: str, kept: Kept) -> None:
    results = _stored() | {key: kept}
    lines = [f"{json.dumps(name)}: {json.dumps(results[name])}" for name in sorted(results)]
    RESULTS.parent.mkdir(exist_ok=True)
    with replacing(RESULTS) as scratch:
        scratch.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def first_levels(trials: Trials) -> str:
    """A table of what each seed keeps at the first level."""
    questions = PROFILE.chosen_questions(["delay", "load"])
    models: dict[str, str | type] = {
        "mamba2": "mamba2",
        "lstm, torch's weights": with_torch_weights("lstm"),
        "gru, torch's weights": with_torch_weights("gru"),
    }
    rows = []
    for name, memory in models.items():
        row = [name]
        for question in questions:
            kept = trials.kept(f"{name}, first rung", question, memory, suite=FIRST_RUNGS.name, seeds=[1, 2, 3])
            (by_seed,) = kept.values()
            row.append(", ".join(f"{share:.2f}" for share in by_seed))
        rows.append(row)
    return markdown(["model", *(question.name for question in questions)], rows)


def score_of(kept: Kept) -> float:
    """A question's score, for the only seed."""
    return statistics.mean(max(0, share) for (share,) in kept.values())


def cells_of(trials: Trials, model: str, question: Question) -> dict[str, str]:
    """One model's scores on one question, by the way in which it was trained."""
    usual = trials.kept(model, question, model)
    plain = trials.kept(f"{model}, torch's weights", question, with_torch_weights(model))
    longer = trials.kept(f"{model}, twice the budget", question, model, budget=2)
    ((level, (alone,)),) = trials.kept(f"{model}, one level", question, model, suite=ONE_LEVEL.name).items()

    usual_rate = dict(question.settings).get("learning_rate", BELIEF_LEARNER.settings["learning_rate"].default)
    by_rate = {usual_rate: score_of(usual)}
    for rate in usual_rate / 2, usual_rate * 2:
        kept = trials.kept(f"{model}, rate {rate:g}", question, model, settings={"learning_rate": rate})
        by_rate[rate] = score_of(kept)
    best_rate = max(by_rate, key=by_rate.__getitem__)
    return {
        "as usual": f"{score_of(usual):.2f}",
        "torch's weights": f"{score_of(plain):.2f}",
        "the best of three rates": f"{by_rate[best_rate]:.2f} at {best_rate:g}",
        "twice the budget": f"{score_of(longer):.2f}",
        "one level: on the ladder, and alone": f"{usual[level][0]:z.2f}, {alone:z.2f}",
    }


def variations(trials: Trials, models: list[str]) -> str:
    """A table of each question's score, for each model and each way of training it."""
    rows = []
    for model in models:
        columns = [cells_of(trials, model, question) for question in QUESTIONS]
        for training in columns[0]:
            rows.append([f"`{model}`", training, *(column[training] for column in columns)])
    return markdown(["model", "training", *(question.name for question in QUESTIONS)], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", choices=["first-levels", "variations"])
    parser.add_argument("models", nargs="*", metavar="MODEL", help=f"some of {', '.join(FAMILIES)}")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--folder", type=Path, default=Path("runs/check-profile"))
    given = parser.parse_args()
    if not set(given.models) <= set(FAMILIES):
        parser.error(f"the models are {', '.join(FAMILIES)}")
    all_trials = Trials(given.folder, given.workers)
    if given.table == "first-levels":
        print(first_levels(all_trials))
    else:
        print(variations(all_trials, given.models or list(FAMILIES)))
