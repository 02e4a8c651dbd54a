"""Several agents' scores on a suite."""

import os
import zipfile
from dataclasses import dataclass, field

import numpy as np

from pursuit_env.errors import InputValueError
from pursuit_env.files import replacing
from pursuit_env.game import checks
from pursuit_env.game.arrays import Floats

from ...evaluation.reports.formats import Table
from ...evaluation.statistics.intervals import Interval
from ...evaluation.statistics.results import Result
from .figure import draw_levels
from .profiles import Profile
from .tables import aggregates_table

TaskResults = dict[str, list[Result]]  # by task, one for each training seed


@dataclass(frozen=True, repr=False)
class Scores:
    """What a suite's `evaluate` gives. Print it, or take its `table`.

    Attributes:
        profiles: Each agent's scores at every level, by its name.
        results: On a suite with no dials, each agent's games by task, as a `Result` for each training seed.
    """

    profiles: dict[str, Profile]
    results: dict[str, TaskResults] = field(default_factory=dict)

    def table(self) -> Table:
        """A row for each agent."""
        return aggregates_table(list(self.profiles.values()))

    def tables(self) -> list[Table]:
        """The summary, and then each agent's levels if the suite has dials."""
        levels = [profile.table() for profile in self.profiles.values() if profile.benchmark.has_dials]
        return [self.table(), *levels]

    def to_rliable(self) -> dict[str, Floats]:
        """Each agent's normalised scores as [training seed, question], which is what rliable's functions take."""
        return {name: profile.to_rliable() for name, profile in self.profiles.items()}

    def save_rliable(self, path: str | os.PathLike[str]) -> None:
        """Write those arrays to an .npz, for `dict(np.load(path))`. Each is named by its agent's name and marks."""
        with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
            for profile in self.profiles.values():  # np.savez would take an agent called "file" for its own argument
                with archive.open(f"{profile.label}.npy", "w") as member:
                    np.lib.format.write_array(member, profile.to_rliable())

    def compare(self, first: str, second: str) -> dict[str, dict[int | None, Interval]]:
        """One agent's points minus another's, on the same hunts, by question and level."""
        ours = self.profiles[checks.one_of("agent", first, self.profiles)]
        theirs = self.profiles[checks.one_of("agent", second, self.profiles)]
        differences: dict[str, dict[int | None, Interval]] = {}
        for question in ours.questions:
            differences[question.name] = {}
            for level in question.levels:
                lead = ours.answers[question.name].lead_over(theirs.answers[question.name], level.value)
                if lead is None:
                    raise InputValueError(f"{first} and {second} played different hunts: a trial is tested on fewer")
                differences[question.name][level.value] = lead.times(level.points_a_unit)
        return differences

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Write a figure with a panel for each question. The first agent is drawn boldest."""
        draw_levels(path, list(self.profiles.values()))

    def __repr__(self) -> str:
        return self.table().to_text()
