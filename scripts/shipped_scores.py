"""Train a benchmark's references, test them at every level, and put their scores into the package.

    python scripts/shipped_scores.py profile-v1|memory-v1 [NAME ...] [--questions A,B] [--workers 3]
    python scripts/shipped_scores.py profile-v1|memory-v1 --scale

Each question ships as soon as all its seeds are tested. One that the package holds is skipped, and one that
runs/SUITE holds in part goes on from there. To make a reference again, delete its file in baselines/agents/shipped.
On memory-v1 a question also ships its first seed's policy, unless the package has one for that task.

--scale measures the zero and the one of the scale again, and prints them in the form of the frozen file in
baselines/experiments/suites/scales. The references of memory-v0 are the tasks' own, which shipped_policies.py makes.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from shipped_policies import FROZEN_MEMORY, ship

import baselines
from baselines.agents.neural.shipped import spec_of
from baselines.experiments.suites.catalogue import CEILING, find_benchmark
from baselines.experiments.suites.definition import KEPT, Benchmark, Question


class Reference(NamedTuple):
    memory: str
    options: dict[str, Any] | None = None
    questions: tuple[str, ...] | None = None  # by default those of the mean
    pretrained: bool = False  # it begins with the memories of its earlier profile, and leaves them frozen


MODELS = ("gru", "delta", "transformer", "mingru", "stateless", "lstm", "lru", "mamba2")
SIZES = {f"delta-{keys}": Reference("delta", {"keys": keys}, ("load",)) for keys in (8, 128)}
# Tracking is in no mean, and hardly tells models apart. So only one model and the control answer it.
EVERY_QUESTION = ("delay", "load", "evidence", "swaps", "tracking")
WITH_TRACKING = {model: Reference(model, questions=EVERY_QUESTION) for model in ("gru", "stateless")}
# The earlier profile has no references. It made the pretrained memories, and the zero of tracking in both versions.
EARLIER_PROFILE = "profile-v0"
PROFILE_SEEDS = {EARLIER_PROFILE: [1, 2, 3], "profile-v1": [1, 2, 3, 4, 5]}
REFERENCES = {  # by suite, and by the name of the file
    "profile-v1": {model: Reference(model) for model in MODELS}
    | WITH_TRACKING
    | SIZES
    | {
        "delta-negative": Reference("delta", {"negative_eigenvalues": True}),
        "transformer-large": Reference("transformer", {"layers": 2, "window": 256}),
    },
    "memory-v1": {f"ppo-{model}": Reference(model) for model in ("stateless", "gru", "delta", "transformer")}
    | {"ppo-delta+pretrained": Reference("delta", pretrained=True)},
}


def profiled(suite: str, name: str, question: str, root: Path, workers: int) -> baselines.Profile:
    reference = REFERENCES["profile-v1"][name]
    return baselines.profile(
        reference.memory,
        memory_options=reference.options,
        suite=suite,
        questions=[question],
        seeds=PROFILE_SEEDS[suite],
        out=root / suite / name,
        workers=workers,
    )


def played(benchmark: Benchmark, name: str, question: Question, root: Path, workers: int) -> baselines.Profile:
    reference = REFERENCES[benchmark.name][name]
    options: dict[str, Any] = {}
    if reference.pretrained:
        profiled(EARLIER_PROFILE, reference.memory, question.name, root, workers)
        options = {"init": root / EARLIER_PROFILE / reference.memory, "settings": FROZEN_MEMORY}
    folder = baselines.Suite(benchmark).train(
        memory=reference.memory, tasks=[question.env_id], out=root / benchmark.name / name, workers=workers, **options
    )
    one_question = baselines.Suite(replace(benchmark, questions=(question,)))
    (profile,) = one_question.evaluate([folder], workers=workers, cache=folder.parent).profiles.values()
    return replace(profile, name=spec_of(name))


def answered(benchmark: Benchmark, name: str, question: Question, root: Path, workers: int) -> baselines.Profile:
    """A reference's scores on one question."""
    if benchmark.measure == KEPT:
        return profiled(benchmark.name, name, question.name, root, workers)
    return played(benchmark, name, question, root, workers)


def ship_scores(benchmark: Benchmark, name: str, only: list[str] | None, root: Path, workers: int) -> None:
    file = benchmark.store / benchmark.name / f"{name}.json"
    file.parent.mkdir(exist_ok=True)
    answers = baselines.Profile.load(file).answers if file.exists() else {}
    for question in benchmark.chosen_questions(REFERENCES[benchmark.name][name].questions):
        if question.name in answers or (only and question.name not in only):
            continue
        found = answered(benchmark, name, question, root, workers)
        if benchmark.measure != KEPT:
            kind, _, _ = name.partition("+")
            arguments = {"agent": kind, "env_id": question.env_id, "steps": question.steps}
            run = root / benchmark.name / name / question.env_id
            ship(f"{name}.{question.env_id}", arguments, run, workers, trains=False)
        answers |= found.answers
        in_order = {each.name: answers[each.name] for each in benchmark.chosen_questions(list(answers))}
        baselines.Profile(found.name, benchmark, in_order).save(file)
        print(found, flush=True)


def measured_bits(benchmark: Benchmark, root: Path, workers: int) -> dict[str, Any]:
    """What the model with no state loses at a decision of "tracking", where no memory's loss is not known exactly."""
    floor = profiled(EARLIER_PROFILE, benchmark.floor, "tracking", root, workers)
    level = floor.answers["tracking"].levels[None]
    by_seed = (1 - level.by_seed) * level.bits
    return {"bits by seed": by_seed.tolist(), "bits": by_seed.mean()}


def measured_points(benchmark: Benchmark, root: Path, workers: int) -> dict[str, Any]:
    """The points of the floor and of the ceiling, at each level."""
    ceiling = baselines.Suite(benchmark).evaluate([CEILING], workers=workers).profiles[CEILING]
    scale = {}
    for question in benchmark.questions:
        floor = played(benchmark, benchmark.floor, question, root, workers)
        for level in question.levels:
            scores = [profile.answers[question.name].levels[level.value].by_episode for profile in (floor, ceiling)]
            key = question.name if level.value is None else f"{question.name} {level.value}"
            scale[key] = [level.in_points(each).mean() for each in scores]
    return {"scale": scale}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", choices=REFERENCES)
    parser.add_argument("names", nargs="*", metavar="NAME", help="some of its references (default: all)")
    parser.add_argument("--questions", type=lambda text: text.split(","), metavar="A,B")
    parser.add_argument("--scale", action="store_true")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--folder", type=Path, default=Path("runs"))
    given = parser.parse_args()
    chosen = find_benchmark(given.suite)
    unknown = set(given.names) - REFERENCES[given.suite].keys()
    if unknown:
        parser.error(f"unknown names: {', '.join(unknown)}. The choices are: {', '.join(REFERENCES[given.suite])}")
    if given.scale:
        measured = measured_bits if chosen.measure == KEPT else measured_points
        print(json.dumps(measured(chosen, given.folder, given.workers), indent=2))
    else:
        for each in given.names or REFERENCES[given.suite]:
            ship_scores(chosen, each, given.questions, given.folder, given.workers)
