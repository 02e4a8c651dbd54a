"""`suite.json`: what a folder says of the model that is trained in it, and the one rule for going on there.

A folder keeps its benchmark, its model, its choices and its budget. A later call may add seeds and tasks. With
`resume`, what that call leaves out is taken from the folder. Without, it means the default, so that the folder of a
trial cannot pass for a whole training. Any difference is refused.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from pursuit_env.errors import InputValueError
from pursuit_env.files import read_text, readable_version, replacing
from pursuit_env.game import checks
from pursuit_env.tasks import task_rules

from ...agents.device import CPU, Device
from ...agents.neural.agent import trained_agent
from ...agents.neural.kinds import ClassOrPlace, ModelSpec
from ...agents.neural.run_folder import SUITE_NAME, RunFolder
from ...training.config import chosen_model, is_same_class
from ...training.folders import checked_seeds
from .definition import KEPT, Benchmark
from .profile_file import ANSWERS_FOLDER
from .profile_file import FILE_NAME as PROFILE_NAME

FORMAT = 3
CHOICES = ("memory_options", "critic", "auxiliary", "settings", "tune", "init")  # of `train`, beside the model
MAX_BYTES = 1 << 20
TRAINER = "trainer"  # the key by which the folder of a user's own trainer is known

Parsed = TypeVar("Parsed")


@dataclass(frozen=True, kw_only=True)
class SuiteTraining:
    """One model's training on a benchmark."""

    suite: str
    model: ModelSpec  # without its options, which are among the choices
    choices: dict[str, Any]  # those of CHOICES that were given
    seeds: list[int]
    tasks: list[str]  # that have been asked for. Format 1 lacks this and the next two
    budgets: dict[str, int]
    testing: dict[str, Any]  # how a profile is to be named and tested

    def share_of(self, budgets: dict[str, int]) -> float:
        """Its steps, as a share of these budgets."""
        return sum(self.budgets.get(task, steps) for task, steps in budgets.items()) / sum(budgets.values())

    def write(self, folder: Path, benchmark: Benchmark) -> None:
        """Write `suite.json`, and the copy of a user's memory model."""
        if self.model.location:
            from ...agents.neural.classes import keep_copy

            keep_copy(self.model.location, RunFolder(folder))
        memory = self.model.stored_memory()
        model = {"agent": self.model.kind, "memory": memory["memory"], "source": memory["source"]}
        about = {
            "format": FORMAT,
            "suite": self.suite,
            "seeds": self.seeds,
            "model": model | self.choices,
            "tasks": self.tasks,
            "budgets": self.budgets,
            "testing": self.testing,
        }
        if benchmark.measure == KEPT:
            about["questions"] = {question.env_id: question.name for question in benchmark.questions}
        with replacing(folder / SUITE_NAME) as scratch:
            scratch.write_text(json.dumps(about, indent=2), encoding="utf-8")


def read_config(folder: Path, parse: Callable[[dict[str, Any]], Parsed]) -> Parsed | None:
    """What `parse` makes of a folder's `suite.json`, less its version, or None if the folder has no such file."""
    path = folder / SUITE_NAME
    if not path.exists():
        return None
    try:
        about = dict(json.loads(read_text(path, "the file", MAX_BYTES)))
        readable_version("it", about.pop("format"), FORMAT)
        return parse(about)
    except (KeyError, TypeError, ValueError) as error:
        raise InputValueError(f"cannot read {str(path)!r} as the config of a suite or a profile: {error}") from None


def _parse_training(about: dict[str, Any]) -> SuiteTraining:
    if TRAINER in about:
        raise InputValueError(f"it is of the trainer {about[TRAINER]}, whose weights we do not keep")
    model = dict(about["model"])
    return SuiteTraining(
        suite=str(about["suite"]),
        model=ModelSpec.from_stored(model.get("agent", "ppo"), model.get("memory"), model.get("source"), {}),
        choices={name: model[name] for name in CHOICES if model.get(name)},
        seeds=checked_seeds(about["seeds"]),
        tasks=list(about.get("tasks", [])),
        budgets=dict(about.get("budgets", {})),
        testing=dict(about.get("testing", {})),
    )


def trained_on(folder: Path) -> SuiteTraining | None:
    """The training in a folder, or None if the folder is not a benchmark's."""
    return read_config(folder, _parse_training)


def check_unused(folder: Path, benchmark: Benchmark) -> None:
    """Refuse a folder in which a new training would overwrite other work, or take it for its own."""
    taken = [name for name in (PROFILE_NAME, ANSWERS_FOLDER, *benchmark.budgets) if (folder / name).exists()]
    if taken:
        raise InputValueError(f"{str(folder)!r} holds {taken[0]} already, from other work: give another folder")
    if not RunFolder(folder).is_free:
        raise InputValueError(f"{str(folder)!r} holds a run already, or is in use: give another folder")


@dataclass(frozen=True, kw_only=True)
class SuiteRequest:
    """What a caller asks to train on a benchmark. None, or a missing key, stands for what it has left out."""

    benchmark: Benchmark
    tasks: list[str]
    resume: bool = False
    agent: str | None = None
    memory: ClassOrPlace | None = None
    learner: str | None = None
    choices: dict[str, Any] = field(default_factory=dict)
    seeds: list[int] | None = None
    budget: float | None = None
    testing: dict[str, Any] = field(default_factory=dict)
    device: Device = CPU  # on which a stored model is checked

    def merge_with_stored(self, folder: Path | None) -> SuiteTraining:
        """The training that this request gives in a folder. It writes nothing."""
        stored = trained_on(folder) if folder else None
        if folder and stored:
            return self._going_on(folder, stored)
        if self.resume:
            raise InputValueError(f"{str(folder)!r} holds no training on {self.benchmark.name} to resume")
        if folder:
            check_unused(folder, self.benchmark)
        return SuiteTraining(
            suite=self.benchmark.name,
            model=self._named_model(self.learner),
            choices=self.choices,
            seeds=self.seeds or list(self.benchmark.seeds),
            tasks=self.tasks,
            budgets=self._budgets(),
            testing=self.testing,
        )

    def _budgets(self) -> dict[str, int]:
        share = 1 if self.budget is None else checks.real_number("budget", self.budget, 1e-9, 100)
        return {task: max(1, round(share * steps)) for task, steps in self.benchmark.budgets.items()}

    def _named_model(self, learner: str | None) -> ModelSpec:
        memory = self.memory
        if "init" in self.choices and not (self.agent or memory):
            from ...training.pretraining import Pretrained

            memory = Pretrained(self.choices["init"], self.tasks[0]).memory()
        return chosen_model(self.agent, memory, learner)

    def _going_on(self, folder: Path, stored: SuiteTraining) -> SuiteTraining:
        """The stored training, with the seeds and the tasks that this request adds."""

        def check_kept(name: str, asked: Any, kept: Any) -> None:
            if asked != kept:
                raise InputValueError(
                    f"{str(folder)!r} keeps its {name}, {kept}: give another folder, or go on with --resume alone"
                )

        check_kept("suite", self.benchmark.name, stored.suite)
        budgets = stored.budgets or self.benchmark.budgets
        if (self.budget is not None or not self.resume) and self._budgets() != budgets:
            share = stored.share_of(self._budgets())
            raise InputValueError(f"{str(folder)!r} has {share:.2g}× this budget, and keeps it: give another folder")
        for name in CHOICES:
            if name in self.choices or not self.resume:
                check_kept(name, self.choices.get(name), stored.choices.get(name))

        learner = stored.model.learner.name
        check_kept("learner", self.learner or learner, learner)
        names_its_class = stored.model.location is not None and is_same_class(self.memory, stored.model.location.place)
        if not names_its_class and (self.agent or self.memory or not self.resume):
            named = self._named_model(learner if self.resume else self.learner)
            check_kept("agent", named.name, stored.model.name)
            check_kept("memory", named.location, stored.model.location)

        added_seeds = self.seeds or ([] if self.resume else list(self.benchmark.seeds))
        return replace(
            stored,
            model=self._with_its_class(folder, stored.model, self.memory if names_its_class else None),
            seeds=list(dict.fromkeys(stored.seeds + added_seeds)),
            tasks=list(dict.fromkeys(stored.tasks + self.tasks)),
            budgets=budgets,
            testing=stored.testing | self.testing if self.resume else self.testing,
        )

    def _with_its_class(self, folder: Path, model: ModelSpec, named: ClassOrPlace | None) -> ModelSpec:
        """The stored model, once its class is loaded. Every task then trains that one text."""
        if model.location is None:
            return model
        from ...agents.neural.classes import class_to_resume

        found = class_to_resume(model.location, RunFolder(folder), named)
        if found != model.location:  # the folder has no copy, so the class must show that it computes what was trained
            for task in self.benchmark.budgets:
                for file in RunFolder(folder / task).policy_files()[:1]:
                    trained_agent(task_rules(task), policy=file, memory=found, device=self.device)
        return model.with_location(found)
