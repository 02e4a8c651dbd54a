"""`suite.json` for a profile with a user's own trainer, whose folder holds answers and no weights.

We cannot see all that decides what a function trains, such as the flags of its script. So such a folder goes on only
when the caller says `resume`, and then only if the trainer's files are as they were.
"""

import functools
import inspect
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pursuit_env.errors import InputValueError
from pursuit_env.files import replacing

from ...agents.neural.class_files import digest_of, files_of
from ...agents.neural.run_folder import SUITE_NAME
from .folder import FORMAT, TRAINER, read_config


@dataclass(frozen=True, kw_only=True)
class TrainerProfile:
    """What a folder says of the trainer that is profiled in it, and of how that is tested."""

    suite: str
    trainer: str  # "file.py:function", or only its name if it has no file
    source: str | None  # the digest of that file, and of those that it imports from beside it
    name: str
    seeds: list[int]
    questions: list[str]
    budget: float
    test_share: float
    test_seed: int

    def write(self, folder: Path) -> None:
        with replacing(folder / SUITE_NAME) as scratch:
            scratch.write_text(json.dumps({"format": FORMAT, **asdict(self)}, indent=2), encoding="utf-8")

    def check_goes_on_from(self, stored: "TrainerProfile", folder: Path) -> None:
        """Refuse to add to the answers of another trainer or of another test. The trainer's file may have moved."""
        function = self.trainer.rpartition(":")[2]
        if (function, self.source) != (stored.trainer.rpartition(":")[2], stored.source):
            raise InputValueError(
                f"{self.trainer} is not the trainer that was profiled in {str(folder)!r}, or its text has changed "
                "since: give another folder"
            )
        for name in "suite", "budget", "test_share", "test_seed":
            if getattr(self, name) != getattr(stored, name):
                raise InputValueError(f"{str(folder)!r} keeps its {name}, {getattr(stored, name)}: give another folder")


def trainer_profile_in(folder: Path) -> TrainerProfile | None:
    """The profile in a folder, or None if it holds none of a user's trainer."""
    return read_config(folder, lambda about: TrainerProfile(**about) if TRAINER in about else None)


def locate_trainer(trainer: Any) -> tuple[str, str | None]:
    """Where a function is defined, and the digest of its files."""
    while isinstance(trainer, functools.partial):
        trainer = trainer.func
    function = inspect.unwrap(trainer)
    name = getattr(function, "__qualname__", type(function).__qualname__)
    file = getattr(function, "__globals__", {}).get("__file__")
    if file is None:
        return name, None
    place = f"{os.path.abspath(file)}:{name}"
    return place, digest_of(files_of(place).values())
