"""`Profile`, which users get, and the profiles that ship with the package."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from pursuit_env.errors import InputValueError
from pursuit_env.files import replacing
from pursuit_env.game import checks

from ...evaluation.reports.formats import Table
from .catalogue import PROFILE, find_benchmark
from .definition import Benchmark
from .figure import SIZE_QUESTION, draw_levels, draw_sizes
from .profile_file import FILE_NAME, as_json, read_scores
from .results import AgentScores
from .tables import difference_table, levels_table, questions_table


@dataclass(frozen=True, repr=False, eq=False)
class Profile(AgentScores):
    """One agent's scores at each level of a benchmark. Print it, or take its `table`, `comparison` or `plot`."""

    def table(self) -> Table:
        """A row for each level of each question."""
        return levels_table(self)

    def comparison(self, others: "Iterable[Profile | str] | None" = None) -> Table:
        """A row of scores for this model and for each other.

        `others` are profiles, their folders or files, or the names of shipped references. By default they are the
        references that have answered every question.
        """
        return questions_table(self._beside(others))

    def difference(self, other: "Profile | str") -> Table:
        """A row for each level, with this model's score, another's, and this one's lead, paired by game."""
        return difference_table(self, self._beside([other])[-1])

    def plot(self, path: str | os.PathLike[str], others: "Iterable[Profile | str] | None" = None) -> None:
        """Write a figure with a panel for each question. `others` are as in `comparison`."""
        draw_levels(path, self._beside(others))

    def plot_against_size(self, path: str | os.PathLike[str], others: "Iterable[Profile | str] | None" = None) -> None:
        """Write a figure of the score on `load` against the floats of state. By default it has every reference."""
        if SIZE_QUESTION not in self.answers:
            raise InputValueError(f"the profile of {self.name} lacks the question {SIZE_QUESTION}")
        if others is None:
            others = references_on(self.benchmark, SIZE_QUESTION)
        draw_sizes(path, self._beside(others))

    def _beside(self, others: "Iterable[Profile | str] | None") -> list["Profile"]:
        """This profile, and then the others on its questions. A reference that has its label is marked as one."""
        if others is None:
            shipped = shipped_profiles(self.benchmark).values()
            others = [each for each in shipped if each.score and each.only(self.answers).answers]
        if isinstance(others, str | os.PathLike | Profile):
            others = [others]
        profiles = [self]
        for given in others:
            other = given if isinstance(given, Profile) else find_profile(given, self.benchmark)
            if other.benchmark != self.benchmark:
                raise InputValueError(
                    f"{other.name} was scored on {other.suite}, and {self.name} on {self.suite}: the scales differ"
                )
            shared = other.only(self.answers)
            if not shared.answers:
                raise InputValueError(
                    f"{other.name} has none of the questions of {self.name}: {', '.join(self.answers)}"
                )
            if other.label != self.label:
                profiles.append(shared)
            elif other.to_json() != self.to_json():
                profiles.append(replace(shared, name=f"{other.name} (reference)"))
        return profiles

    def __repr__(self) -> str:
        return self.table().to_text()

    def to_json(self) -> str:
        """The text that `save` writes."""
        return as_json(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it to a file, which `load` reads."""
        with replacing(path) as scratch:
            scratch.write_text(self.to_json(), encoding="utf-8")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Profile":
        """Read a file that `save` wrote, or a profile's folder."""
        file = Path(path, FILE_NAME) if Path(path).is_dir() else Path(path)
        scores = read_scores(file)
        return cls(scores.name, scores.benchmark, scores.answers)


def shipped_profiles(benchmark: Benchmark) -> dict[str, Profile]:
    """The stored scores of a benchmark's references, by name."""
    files = sorted((benchmark.store / benchmark.name).glob("*.json"))
    return {profile.name: profile for profile in map(Profile.load, files)}


def find_profile(given: str | os.PathLike[str], benchmark: Benchmark) -> Profile:
    """The reference of this name, or else the profile that is stored at this path."""
    shipped = shipped_profiles(benchmark)
    by_plain_name = {_plain(name): profile for name, profile in shipped.items()}
    if isinstance(given, str) and _plain(given) in by_plain_name:
        return by_plain_name[_plain(given)]
    if isinstance(given, os.PathLike) or (isinstance(given, str) and os.path.exists(given)):
        return Profile.load(given)
    if not shipped:
        raise InputValueError(
            f"{benchmark.name} has no references, and {given!r} is no profile's folder. Profile that model on "
            f"{benchmark.name} too, or profile yours on {PROFILE}"
        )
    return shipped[checks.one_of("reference or folder", given, shipped)]


def _plain(name: str) -> str:
    """A name without its spaces and capitals, since commands and Python spell a model's options differently."""
    return name.replace(" ", "").lower()


def references_on(benchmark: Benchmark, question: str) -> list[Profile]:
    """The references that have answered a question."""
    return [profile for profile in shipped_profiles(benchmark).values() if question in profile.answers]


def profile_references(suite: str = PROFILE) -> dict[str, Profile]:
    """The shipped profiles of the built-in models, by name. Nothing is trained or played."""
    return shipped_profiles(find_benchmark(suite))
