"""Agents that play a suite's levels, and are scored in points."""

import os
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pursuit_env.errors import InputValueError
from pursuit_env.game import checks
from pursuit_env.game.campaign import needs_old_report

from ...agents.device import CPU, Device
from ...agents.marks import Marks
from ...agents.neural.kinds import KINDS
from ...agents.neural.run_folder import RunFolder
from ...agents.neural.shipped import shipped_name, spec_of
from ...agents.specs import name_of, resolved
from ...evaluation.beliefs.batches import Counted
from ...evaluation.playing.jobs import Evaluation, play_agents
from ...evaluation.playing.store import open_store
from ...evaluation.playing.workers import Workers, open_workers
from ...evaluation.protocol import check_device_is_used, evaluations_of
from ...evaluation.references import TEST_SEED, references
from ...evaluation.reports.forgetting import lags_in_steps
from ...evaluation.reports.tables import about, training_of
from ...evaluation.statistics.intervals import by_episode
from ...evaluation.statistics.results import Result, marks_of, values_of
from ..benchmark import STORE_NAME
from .answers import Answer, LevelScore
from .definition import Benchmark, Level, Question
from .finished import check_finished
from .folder import trained_on
from .marks import budget_marks, is_protocol_mark, testing_marks
from .profiles import Profile, shipped_profiles
from .scores import Scores, TaskResults

TRIAL_SHARE = 1 / 16  # of the test games, for a run with less than the budget
_CAMPAIGNS_A_JOB = 128  # a level's are long, and slow in a small batch

Test = tuple[Question, Level]


def _level_score(question: Question, level: Level, runs: list[Result]) -> LevelScore:
    first = runs[0]
    counted = np.ones(len(first.scores), np.bool_)
    if question.counted is Counted.OLD_REPORTS:
        counted = needs_old_report(first.lags)
    if not counted.any():
        raise InputValueError(f"these few games of {first.task} hold no hunt that needs a memory: test on more")
    points = by_episode(values_of("score", runs), counted.reshape(-1, first._rules.episode_hunts))
    delay = np.mean([lags_in_steps(run)[counted] for run in runs])
    return LevelScore(level.normalised(points), decisions=int(counted.sum()), delay=float(delay))


def _answer(question: Question, level: Level, runs: list[Result], test_share: float) -> Answer:
    """The answer at one level. It keeps no single hunts, since a long streak has very many."""
    details = about(runs)
    return Answer(
        levels={level.value: _level_score(question, level, runs)},
        seeds=[run.training_seed for run in runs],
        training=training_of(runs),
        marks=frozenset(mark for mark in marks_of(runs) if not is_protocol_mark(mark)),
        test_share=test_share,
        observation=details.get("observation"),
        actions=details.get("actions"),
    )


def _joined(parts: list[Answer]) -> Answer:
    """A question's answer, from those at each of its levels."""
    levels = {value: score for part in parts for value, score in part.levels.items()}
    marks = frozenset(mark for part in parts for mark in part.marks)
    return replace(parts[0], levels=levels, marks=marks)


def profile_of_games(name: str, benchmark: Benchmark, results: TaskResults) -> Profile:
    """An agent's scores on a suite with no dials, from its games on each task's test set."""
    answers = {}
    for question in benchmark.questions:
        (level,) = question.levels
        answers[question.name] = _answer(question, level, results[question.env_id], test_share=1)
    return Profile(name, benchmark, answers)


def _shipped_scores(benchmark: Benchmark, name: str, kind: str, options: dict[str, Any]) -> Scores:
    """The stored scores of a shipped policy. A suite with no dials is played on the tasks' own test sets."""
    others = options.keys() - {"auxiliary", "pretrained"}
    if others:
        raise InputValueError(f"a shipped policy's results on a suite are stored, so it takes no option {min(others)}")
    spec = spec_of(shipped_name(kind, **options))
    if benchmark.has_dials:
        stored = shipped_profiles(benchmark).get(spec)
        missing = [each.name for each in benchmark.questions if not stored or each.name not in stored.answers]
        if stored and not missing:
            return Scores({name: replace(stored, name=name)})
    else:
        results = {
            each.env_id: references(each.env_id, each.levels[0].games).get(spec, []) for each in benchmark.questions
        }
        missing = [env_id for env_id, runs in results.items() if len(runs) < len(benchmark.seeds)]
        if not missing:
            return Scores({name: profile_of_games(name, benchmark, results)}, {name: results})
    raise InputValueError(
        f"{name} lacks shipped results of three seeds on {', '.join(missing)}, so it has no score: "
        f"take one from the leaderboard, or train it with `pursuit train --suite {benchmark.name} --agent {kind}`"
    )


def _with_marks(evaluations: list[Evaluation], marks: Marks) -> list[Evaluation]:
    return [replace(each, player=replace(each.player, extra_marks=marks)) for each in evaluations]


class _Contestant:
    """An agent that is to play every level: a suite's folder, or any spec that plays all the tasks."""

    def __init__(self, benchmark: Benchmark, name: str, spec: Any, test_share: float | None, device: Device) -> None:
        self._device = device
        self._benchmark = benchmark
        self._given_name = name
        self._given_spec = spec
        self._spec, self._options = resolved(spec)
        self._folder = self._suites_folder()
        self.test_share = test_share or (TRIAL_SHARE if self._is_trial() else 1.0)
        tests = [(question, level) for question in benchmark.questions for level in question.levels]
        loaded = {test: self._evaluations(*test) for test in tests}
        marks = testing_marks(self.test_share, TEST_SEED)
        trainings = {question.name: each[0].player.training for (question, _), each in loaded.items()}
        marks |= budget_marks(benchmark, trainings)
        self.name = loaded[tests[0]][0].player.name
        self.evaluations = {test: _with_marks(each, marks) for test, each in loaded.items()}

    def _suites_folder(self) -> Path | None:
        """The folder of a training on this suite, if the spec is one. It must have finished."""
        if not isinstance(self._spec, str):
            return None
        folder = Path(self._spec).expanduser()
        training = trained_on(folder)
        advice = f"train it with `pursuit train --suite {self._benchmark.name}`"
        if training is None and RunFolder(folder).holds_a_run:
            raise InputValueError(f"{self._given_name!r} is a run on one task: {advice}")
        if training is None:
            return None
        if training.suite != self._benchmark.name:
            raise InputValueError(f"{self._given_name!r} was trained on {training.suite}: {advice}")
        seeds = [self._options["training_seed"]] if "training_seed" in self._options else training.seeds
        check_finished(folder, training, self._benchmark.questions, seeds)
        return folder

    def _is_trial(self) -> bool:
        training = self._folder and trained_on(self._folder)
        return bool(training and training.share_of(self._benchmark.budgets) < 1)

    def _evaluations(self, question: Question, level: Level) -> list[Evaluation]:
        """One for each training seed."""
        changes = question.test_options(level)
        games = level.test_games(self.test_share)
        task = (question.env_id, games, TEST_SEED)
        if self._folder is None:  # the loader names it, since "mine.py:entry" may be an entry with a name of its own
            return evaluations_of(self._given_spec, *task, changes, device=self._device)
        run = self._folder / question.env_id
        plain = evaluations_of(run, *task, {}, self._options, device=self._device, name=self._given_name)
        if not changes:
            return plain
        options = self._options | {"transfer": True}
        moved = evaluations_of(run, *task, changes, options, device=self._device, name=self._given_name)
        for each, before in zip(moved, plain, strict=True):  # the suite asks for other dials, so they earn no mark
            each.player.agent.marks = before.player.agent.marks
        return [replace(each, episodes_a_job=_CAMPAIGNS_A_JOB) for each in moved]


class SuiteTest:
    """Some agents on a suite's test set. Making one loads them all, so that a mistake costs no time."""

    def __init__(
        self, benchmark: Benchmark, agents: Iterable[Any], test_share: float | None = None, device: Device = CPU
    ) -> None:
        is_one = isinstance(agents, str | os.PathLike) or not isinstance(agents, Iterable)
        specs: list[Any] = [agents] if is_one else list(agents)
        if test_share is not None:
            test_share = checks.real_number("test_share", test_share, 1e-6, 1)
        self._benchmark = benchmark
        self._names: list[str] = []
        self._stored: dict[str, Scores] = {}
        self._contestants: dict[str, _Contestant] = {}
        for spec in specs:
            name = name_of(spec)
            kind, options = resolved(spec)
            if isinstance(kind, str) and kind in KINDS:
                self._stored[name] = _shipped_scores(benchmark, name, kind, options)
            else:
                contestant = _Contestant(benchmark, name, spec, test_share, device)
                name = contestant.name
                self._contestants[name] = contestant
            self._names.append(name)
        if not specs or len(set(self._names)) < len(specs):
            raise InputValueError("give at least one agent, and no two with the same name")
        check_device_is_used(device, (each for evaluations in self._to_play.values() for each in evaluations))

    @property
    def _to_play(self) -> dict[tuple[str, Test], list[Evaluation]]:
        return {
            (name, test): evaluations
            for name, contestant in self._contestants.items()
            for test, evaluations in contestant.evaluations.items()
        }

    @property
    def hunts(self) -> int:
        """How many it will play."""
        return sum(each.hunts for evaluations in self._to_play.values() for each in evaluations)

    @property
    def files(self) -> list[Path]:
        """Those that the agents are read from, which no output may replace."""
        return [file for evaluations in self._to_play.values() for each in evaluations for file in each.player.files]

    def _try_first_levels(self) -> None:
        """Find a broken agent before the long work."""
        for (_, (question, level)), evaluations in self._to_play.items():
            if level == question.levels[0]:
                for evaluation in evaluations:
                    evaluation.trial()

    def play(
        self,
        workers: int | str | Workers = 1,
        cache: str | os.PathLike[str] | None = None,
        progress: Callable[[int], Any] | None = None,
    ) -> Scores:
        """Play every level. With a `cache`, it goes on where the last test stopped."""
        profiles: dict[str, Profile] = {}
        results: dict[str, TaskResults] = {}
        for stored in self._stored.values():
            profiles |= stored.profiles
            results |= stored.results

        if not self._benchmark.has_dials:
            results |= {name: {env_id: [] for env_id in self._benchmark.budgets} for name in self._contestants}

        parts: dict[tuple[str, Test], Answer] = {}
        if not cache:  # with one, every level has a trial, and a long campaign's takes as long as a small test
            self._try_first_levels()
        kept_games = open_store(Path(cache, STORE_NAME)) if cache else nullcontext()
        with open_workers(workers) as pool, kept_games as store:
            for (name, test), runs in play_agents(self._to_play, pool, store, progress):
                question, level = test
                parts[name, test] = _answer(question, level, runs, self._contestants[name].test_share)
                if not self._benchmark.has_dials:
                    results[name][question.env_id] = runs

        for name in self._contestants:
            answers = {
                question.name: _joined([parts[name, (question, level)] for level in question.levels])
                for question in self._benchmark.questions
            }
            profiles[name] = Profile(name, self._benchmark, answers)
        return Scores(
            profiles={name: profiles[name] for name in self._names},
            results={name: results[name] for name in self._names if name in results},
        )
