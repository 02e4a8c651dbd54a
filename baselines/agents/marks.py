"""Marks: the few words beside an agent's name that tell a reader how its row was made, such as "cheats" or "tuned".

They travel as a set, and are merged by union. They become text only to be shown or stored.
"""

import json
import re
from collections.abc import Iterable

from .neural.learners import LEARNERS
from .neural.training_record import Training

Marks = frozenset[str]
NO_MARKS: Marks = frozenset()
CHEATS = "cheats"
UNFINISHED = "unfinished"
PRETRAINED = "pretrained"
TUNED = "tuned"
TUNING_FOUND_NOTHING = "tuning found nothing"

# The order in which marks are shown, by how they begin. The empty text stands for any other mark.
_ORDER = (
    CHEATS,
    "assumes",
    "privileged",
    "untrained",
    "trained with",
    "",
    UNFINISHED,
    PRETRAINED,
    TUNED,
    TUNING_FOUND_NOTHING,
    "wiped",
)


def _place_in_order(mark: str) -> int:
    beginning = max((words for words in _ORDER if mark.startswith(words)), key=len)
    return _ORDER.index(beginning)


def marks_text(marks: Iterable[str]) -> str:
    """The marks as one phrase, with the gravest first."""
    return ", ".join(sorted(marks, key=lambda mark: (_place_in_order(mark), mark)))


def marks_from_text(text: str) -> Marks:
    """The marks in a file that stores them as one phrase."""
    return frozenset(text.split(", ")) - {""}


def _is_among(mark: str, options_in_name: set[str]) -> bool:
    """Whether a name's options say what a mark does. They are the model's, so they never stand for a setting."""
    key, is_option, _ = mark.partition("=")
    if any(key in learner.settings for learner in LEARNERS.values()):
        return False
    option = mark.removeprefix("memory ").lower() if is_option else f"{mark}=true"
    return option in options_in_name


def marks_beside(name: str, marks: Iterable[str]) -> list[str]:
    """The marks that a name does not show already, as `ppo-delta(pretrained=true)` shows one."""
    options_in_name = set(re.split(r"[(), ]", name.lower())[1:])
    return [mark for mark in marks if not _is_among(mark, options_in_name)]


def labelled(name: str, marks: Iterable[str]) -> str:
    """A name with its marks."""
    shown = marks_beside(name, marks)
    return f"{name} ({marks_text(shown)})" if shown else name


def training_marks(training: Training | None) -> Marks:
    """The marks that a training earns by departing from the usual one."""
    if training is None:
        return NO_MARKS
    marks = {*training.inherited_marks, *_setting_marks(training), *_tuning_marks(training)}
    for name, value in training.memory_options.items():
        is_also_a_setting = name in LEARNERS[training.learner].settings  # as `layers` is
        marks.add(option_mark(f"memory {name}" if is_also_a_setting else name, value))
    if _is_unfinished(training):
        marks.add(UNFINISHED)
    if training.pretraining_steps:
        marks.add(PRETRAINED)
    return frozenset(marks)


def marks_to_inherit(training: Training) -> Marks:
    """The marks that a run takes from the training of the memory model that it begins with.

    The memory options are left out, since the later run has the same ones.
    """
    marks = {*training.inherited_marks, *_tuning_marks(training)}
    marks |= {f"{PRETRAINED} with {mark}" for mark in _setting_marks(training)}
    if _is_unfinished(training):
        marks.add(f"{PRETRAINED} by an unfinished run")
    return frozenset(marks)


def option_mark(name: str, value: object) -> str:
    """A setting as the command line takes it, as in "width=384". A list has no spaces, so it stays one mark."""
    text = value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
    return f"{name}={text}"


def _setting_marks(training: Training) -> list[str]:
    return [option_mark(name, value) for name, value in training.settings.items()]


def _tuning_marks(training: Training) -> list[str]:
    if training.tuning_found_nothing:
        return [TUNING_FOUND_NOTHING]
    return [TUNED] if training.tuned else []


def _is_unfinished(training: Training) -> bool:
    if training.steps is None or training.budget is None:
        return False
    return training.steps < training.budget
