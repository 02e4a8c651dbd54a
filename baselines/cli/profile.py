"""Teach a memory model the exact belief, and measure how long it remembers, how much it holds, how well it weighs
evidence, and whether it tracks a state.
Each question is printed as it finishes. Ctrl-C keeps the work so far, and --resume goes on from there."""

import argparse
import textwrap
from pathlib import Path
from typing import Any

from pursuit_env.errors import InputValueError
from pursuit_env.tasks import task_rules

from ..agents.neural.kinds import MODELS
from ..agents.neural.learners import BELIEF_LEARNER
from ..agents.neural.run_folder import SUITE_NAME
from ..agents.spec_text import key_values, split_specs
from ..evaluation.reports.formats import formatted
from ..evaluation.reports.plots import PICTURES
from ..experiments.suites.catalogue import PROFILE, benchmark_names, find_benchmark
from ..experiments.suites.definition import KEPT, Benchmark
from ..experiments.suites.figure import SIZE_QUESTION
from ..experiments.suites.profiles import Profile, find_profile, references_on
from ..experiments.suites.profiling import profile
from ..experiments.suites.sizes import profile_sizes, read_sizes
from ..training.folders import checked_folder
from ..training.settings import checked_settings
from .arguments import add_format_argument, add_worker_arguments
from .output import check_writable
from .train import seed_list

_PASSED_ON = (
    "memory",
    "trainer",
    "workers",
    "suite",
    "questions",
    "seeds",
    "tune",
    "budget",
    "test_share",
    "test_seed",
    "name",
    "device",
)


def _names(text: str) -> list[str]:
    return [word.strip().lower() for word in text.split(",")]


def _settings_help(benchmark: Benchmark) -> str:
    """The learner's settings on each question, as the profile has them by default."""
    questions_by_settings: dict[str, list[str]] = {}
    for question in benchmark.questions:
        settings = checked_settings(BELIEF_LEARNER, dict(question.settings), task_rules(question.env_id))
        listed = ", ".join(f"{name}={value}" for name, value in settings.items())
        questions_by_settings.setdefault(listed, []).append(question.name)
    paragraphs = []
    for listed, names in questions_by_settings.items():
        paragraphs.append(f"settings on {', '.join(names)}:\n{textwrap.indent(textwrap.fill(listed, 100), '  ')}\n\n")
    return "".join(paragraphs)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    benchmark = find_benchmark(PROFILE)
    usual_questions = ",".join(question.name for question in benchmark.chosen_questions(None))
    repeated: dict[str, Any] = {"action": "append", "default": [], "metavar": "KEY=VALUE"}
    add = parser.add_argument
    add("--memory", metavar="MODEL", help=f"{', '.join(MODELS)}, or your own as FILE.py:CLASS")
    add("--trainer", metavar="FILE.py:NAME", help="in place of --memory: a trainer of your own, in any framework")
    add("--memory-option", **repeated, help="a keyword argument of the memory model, such as size=128; may be repeated")
    add("--sizes", metavar="KEY=A,B", help="profile each of these sizes on load; --plot draws that against the state")
    add("--questions", type=_names, metavar="A,B", help=f"some of the questions (default: {usual_questions})")
    add("--seeds", "--seed", type=seed_list, metavar="A,B", help="training seeds (default: 1,2,3)")
    add("--tune", action="store_true", help="search for the best learning rate, and go on with it")
    add("--set", **repeated, help="a setting of the learner, from those below; may be repeated")
    add("--budget", type=float, metavar="X", help="multiplies the training steps (default: 1)")
    add("--test-share", type=float, metavar="X", help="multiplies the test games (default: 1; --resume keeps the last)")
    add("--test-seed", type=int, metavar="S", help="0, the default, is the test set: choose among models on another")
    add("--suite", metavar="NAME", help=f"the version: {', '.join(benchmark_names(KEPT))} (default: {PROFILE})")
    add("--name", help="what the tables and the figure call the model")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--out", metavar="FOLDER", help="for the runs and the result (default: a new one in runs/)")
    where.add_argument("--resume", metavar="FOLDER", help="go on with a profile; --questions and --seeds may add to it")
    add("--beside", metavar="A,B", help="compare level by level with these references or profiles' folders alone")
    add("--plot", type=Path, metavar="FILE", help=f"also write the figure, as {', '.join(PICTURES)}")
    add("--device", default="cpu", metavar="NAME", help="torch's, such as cuda (default: cpu)")
    add_format_argument(parser)
    add_worker_arguments(parser)
    parser.epilog = _settings_help(benchmark) + "example:\n  pursuit profile --memory cells.py:Cell --plot profile.pdf"


def _chosen_others(arguments: argparse.Namespace) -> list[Profile] | None:
    """The profiles that --beside names. They are read before the training, so that a mistake costs no time."""
    if arguments.beside is None:
        return None
    benchmark = find_benchmark(arguments.suite or PROFILE, KEPT)
    return [find_profile(name, benchmark) for name in split_specs(arguments.beside)]


def _run_sizes(arguments: argparse.Namespace, options: dict[str, Any], beside: list[Profile] | None) -> None:
    if arguments.resume is not None:
        raise InputValueError("to go on with --sizes, give the same command again, with --out in place of --resume")
    option, sizes = read_sizes(arguments.sizes)
    first, *others = profile_sizes(option, sizes, out=arguments.out, **options)
    tables = [found.table() for found in (first, *others)]
    print(formatted([*tables, first.comparison([*others, *(beside or [])])], arguments.format), flush=True)
    if arguments.plot is not None:
        first.plot_against_size(arguments.plot, [*others, *(beside or references_on(first.benchmark, SIZE_QUESTION))])


def run(arguments: argparse.Namespace) -> None:
    check_writable("--plot", arguments.plot, PICTURES)
    options: dict[str, Any] = {name: getattr(arguments, name) for name in _PASSED_ON} | {
        "memory_options": key_values("--memory-option", arguments.memory_option),
        "settings": key_values("--set", arguments.set),
    }
    beside = _chosen_others(arguments)
    if arguments.sizes is not None:
        _run_sizes(arguments, options, beside)
        return
    resume = arguments.resume is not None
    if resume and not (checked_folder(arguments.resume) / SUITE_NAME).exists():
        raise InputValueError(f"{arguments.resume!r} holds no profile to resume")
    found = profile(**options, out=arguments.resume if resume else arguments.out, resume=resume)
    differences = [found.difference(other) for other in beside or []]
    print(formatted([found.table(), *differences, found.comparison(beside)], arguments.format), flush=True)
    if arguments.plot is not None:
        found.plot(arguments.plot, beside)
