"""The whole profile with a user's own trainer: every question and seed, kept in a folder as each finishes."""

import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pursuit_env.errors import InputTypeError, InputValueError
from pursuit_env.game import checks
from pursuit_env.tasks import task_rules

from ...agents.declared import is_declared
from ...agents.importing import import_object
from ...agents.neural.learners import BELIEF_LEARNER
from ...agents.neural.run_folder import SUITE_NAME
from ...evaluation.playing.workers import Workers
from ...evaluation.references import TEST_SEED
from ...training.folders import locked, new_folder
from ...training.ladder_games import LadderGames
from ...training.settings import checked_settings
from .answer_store import AnswerStore
from .answers import Answer
from .catalogue import PROFILE, find_benchmark
from .definition import KEPT, Question
from .folder import check_unused
from .kept import BeliefTest
from .own_trainer import OwnTraining, Trainer, joined_seeds
from .profiles import Profile
from .trainer_folder import TrainerProfile, locate_trainer, trainer_profile_in


def _stored_profile(folder: Path | None, resume: bool) -> TrainerProfile | None:
    stored = trainer_profile_in(folder) if folder else None
    if resume and stored is None:
        raise InputValueError(f"{str(folder)!r} holds no profile of your own trainer to resume")
    if not resume and folder and (folder / SUITE_NAME).exists():
        raise InputValueError(
            f"{str(folder)!r} holds a profile already. If it is of just this trainer, go on with --resume, or with "
            "resume=True. Otherwise give another folder"
        )
    return stored


def _training(trainer: Trainer, about: TrainerProfile, question: Question, quiet: bool) -> OwnTraining:
    if question.ladder is None:
        raise InputValueError(f"{about.suite} has no rungs to give to a trainer: use {PROFILE}")
    ladder = question.ladder.with_steps(round(about.budget * question.steps))
    settings = checked_settings(BELIEF_LEARNER, dict(question.settings), task_rules(question.env_id))
    test = BeliefTest(find_benchmark(about.suite), question, about.test_share, about.test_seed)
    return OwnTraining(trainer, about.name, LadderGames(question.env_id, ladder, settings), test, quiet)


def _answer_all(
    trainings: list[OwnTraining], seeds: list[int], store: AnswerStore, workers: Workers, quiet: bool
) -> dict[str, Answer]:
    """Train the seeds that the folder lacks. Each question is published as soon as it has them all."""
    answers: dict[str, Answer] = {}

    def publish_if_whole(training: OwnTraining) -> None:
        by_seed = [store.find(training.test, [seed]) for seed in seeds]
        if all(by_seed):
            question = training.test.question
            answers[question.name] = joined_seeds([answer for answer in by_seed if answer])
            store.publish(question, answers[question.name])
            if not quiet and len(answers) < len(trainings):  # the last is printed with the whole
                finished = Profile(store.name, store.benchmark, {question.name: answers[question.name]})
                print(f"\n{finished}\n", file=sys.stderr, flush=True)

    for training in trainings:
        publish_if_whole(training)
    jobs = [(training, seed) for training in trainings for seed in seeds if not store.find(training.test, [seed])]
    for number, answer in workers.run(OwnTraining.answer, jobs):
        training, seed = jobs[number]
        store.keep(training.test, [seed], answer)
        publish_if_whole(training)
    return answers


def profile_trainer(
    trainer: Trainer | str | None,
    *,
    suite: str | None,
    questions: Iterable[str] | None,
    seeds: list[int] | None,
    budget: float | None,
    testing: dict[str, Any],
    folder: Path | None,
    resume: bool,
    workers: Workers,
    quiet: bool,
) -> Profile:
    """`baselines.profile` for a user's trainer. With `resume`, what is left out is taken from the folder."""
    stored = _stored_profile(folder, resume)
    if trainer is None and stored:
        trainer = stored.trainer
    if isinstance(trainer, str):
        trainer = import_object(trainer, "the trainer")
    if not callable(trainer):
        raise InputTypeError(f"trainer must be a function of a question and a seed, not {trainer!r}")
    place, digest = locate_trainer(trainer)

    kept: dict[str, Any] = vars(stored) if stored else {}
    benchmark = find_benchmark(suite or kept.get("suite", PROFILE), KEPT)
    asked = benchmark.chosen_questions(kept.get("questions") if questions is None else questions)
    added_seeds = seeds or ([] if stored else list(benchmark.seeds))
    about = TrainerProfile(
        suite=benchmark.name,
        trainer=place,
        source=digest,
        name=testing.get("name") or kept.get("name") or place.rpartition(":")[2].rpartition(".")[2],
        seeds=list(dict.fromkeys(kept.get("seeds", []) + added_seeds)),
        questions=list(dict.fromkeys(kept.get("questions", []) + [question.name for question in asked])),
        budget=checks.real_number("budget", kept.get("budget", 1) if budget is None else budget, 1e-9, 100),
        test_share=testing.get("test_share", kept.get("test_share", 1.0)),
        test_seed=testing.get("test_seed", kept.get("test_seed", TEST_SEED)),
    )
    trainings = [_training(trainer, about, question, quiet) for question in asked]
    if folder and stored:
        about.check_goes_on_from(stored, folder)
    elif folder:
        check_unused(folder, benchmark)

    folder = folder or new_folder(f"own-trainer-{benchmark.name}")
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        _stored_profile(folder, resume)  # another profile may have begun meanwhile
        about.write(folder)
        if not quiet:
            print(f"Profiling {about.name} on {benchmark.name}, in {shlex.quote(str(folder))}", file=sys.stderr)
        store = AnswerStore(folder, benchmark, about.name, is_sound=lambda _, answer: is_declared(answer.training))
        answers = _answer_all(trainings, about.seeds, store, workers, quiet)
    return Profile(about.name, benchmark, {question.name: answers[question.name] for question in asked})
