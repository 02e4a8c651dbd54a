"""A run: how far each of its seeds has got, as its folder records it."""

import csv
import json
import os
import textwrap
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pursuit_env.errors import InputValueError
from pursuit_env.files import replacing
from pursuit_env.game import checks

from ..agents.device import Device
from ..agents.marks import labelled
from ..agents.neural.kinds import ClassOrPlace, ModelSpec
from ..agents.neural.policy_file import SavedPolicy, inherited_marks_of, read_policy
from ..agents.neural.run_folder import FORMAT, RunFolder, write_file
from ..evaluation.reports.plots import figure
from .config import TrainingConfig
from .curves import draw_curves
from .folders import checked_seeds
from .ladder import Ladder

if TYPE_CHECKING:  # it needs torch
    from .stages import Stage

Row = dict[str, float]  # of a learning curve
_LEGEND_WIDTH = 48  # in characters


class Run:
    """A config, its training seeds and their folder. `read_checkpoints` finds how far each seed is."""

    def __init__(self, folder: str | os.PathLike[str], config: TrainingConfig, seeds: Iterable[int]) -> None:
        self.folder = Path(folder)
        self.files = RunFolder(folder)
        self.config = config
        self.seeds = checked_seeds(seeds)
        self.pretrained: list[SavedPolicy] = []  # whose memory models its seeds begin with
        self.closing_games: int | None = None  # of the comparison that ends `pursuit train`, if the user has said
        self.latest_rows: list[Row] = []  # of the stage that finished last, be it a trial's
        self.checkpoints: dict[int, bytes | None] = {}  # by seed
        self.steps: dict[int, int] = {}  # by seed
        self._to_mend: dict[int, Stage] = {}  # by seed, the stage whose policy or curve is missing or out of date

    @classmethod
    def open(cls, folder: str | os.PathLike[str], named: ClassOrPlace | None = None) -> "Run":
        """The run in a folder. `named` is its own memory model, if the user has named that again."""
        files = RunFolder(folder)
        about = files.description()
        seeds = about.pop("seeds")
        closing_games = about.pop("closing_games", None)
        try:
            model = ModelSpec.from_stored(
                kind=about.pop("agent"),
                place=about.pop("memory", None),
                digest=about.pop("source", None),
                options=about.pop("memory_options", {}),
            )
        except (TypeError, ValueError) as error:
            raise files.unreadable(error) from None
        if model.location:
            from ..agents.neural.classes import class_to_resume

            model = model.with_location(class_to_resume(model.location, files, named))
        try:
            if about.get("ladder") is not None:
                about["ladder"] = Ladder.from_stored(about["ladder"])
            run = cls(folder, TrainingConfig(model, **about), seeds)
            if closing_games is not None:
                run.closing_games = checks.whole_number("closing_games", closing_games, 0)
        except (TypeError, ValueError) as error:
            raise files.unreadable(error) from None
        if run.config.pretraining_steps:
            run.pretrained = [read_policy(file) for file in files.pretrained.policy_files()]
            if "inherited_marks" not in about:  # a run of version 3
                run.config.inherited_marks = inherited_marks_of(run.pretrained)
        return run

    def changed(self, config: TrainingConfig, seeds: Iterable[int], folder: Path | None = None) -> "Run":
        """A run like this one, with another config and other seeds. It has yet to read its checkpoints."""
        run = Run(folder or self.folder, config, seeds)
        run.pretrained = self.pretrained
        run.closing_games = self.closing_games
        return run

    @property
    def unfinished_seeds(self) -> list[int]:
        return [seed for seed in self.seeds if self.steps.get(seed, 0) < self.config.last_step]

    @property
    def steps_of_all_seeds(self) -> int:
        return sum(self.steps.values())

    def write_config(self) -> None:
        """Write `run.json`, and the copies of a user's memory model and of the pretrained policies."""
        for policy in self.pretrained:
            if not self.files.pretrained.policy(policy.seed).exists() or not self.files.holds_a_run:
                write_file(self.files.pretrained.policy(policy.seed), policy.to_bytes())
        location = self.config.model.location
        if location:
            from ..agents.neural.classes import keep_copy

            keep_copy(location, self.files)
        about = {"format": FORMAT, "seeds": self.seeds, "closing_games": self.closing_games, **self.config.stored()}
        write_file(self.files.config, json.dumps(about, indent=2).encode())

    def read_checkpoints(self, device: Device) -> None:
        """Read each seed's checkpoint, and refuse one that does not fit the config. It writes nothing."""
        from .stages import train_stage

        for seed in self.seeds:
            self._read_checkpoint(seed)
        for seed in self.seeds:
            if self.steps[seed]:
                stage = device.call(
                    partial(train_stage, rollouts=0), self.config, seed, self.checkpoints[seed], device.name
                )
                if not self._has_results_of(seed, stage):
                    self._to_mend[seed] = stage

    def prepare_folder(self) -> None:
        """Write the config, and mend what a killed process left. It follows `read_checkpoints`."""
        self.files.remove_scratch_files()
        self.write_config()
        for seed, stage in self._to_mend.items():
            self._write_results(seed, stage)
        self._to_mend = {}

    def keep(self, seed: int, stage: "Stage") -> list[Row]:
        """Write a stage that has been trained, and give the rows that it added to the curve."""
        self._write_results(seed, stage)
        # The checkpoint comes last: a stage whose other files are missing is then trained again.
        write_file(self.files.checkpoint(seed), stage.checkpoint)
        rows = [row for row in stage.curve if row["steps"] > self.steps[seed]]
        self.checkpoints[seed] = stage.checkpoint
        self.steps[seed] = stage.policy.steps
        return rows

    def curve(self, seed: int) -> list[Row]:
        """The rows of a seed's `curve.csv`."""
        with self.files.curve(seed).open(newline="") as file:
            return [{name: float(text) for name, text in row.items()} for row in csv.DictReader(file)]

    def draw(self, levels: dict[str, float]) -> None:
        """Draw the learning curves so far, with other agents' scores across them."""
        curves = []
        marks: set[str] = set()
        for file in self.files.policies().values():
            policy = read_policy(file)
            curves.append(policy.curve)
            marks |= policy.marks
        if curves:
            name = textwrap.fill(labelled(self.config.name, marks), _LEGEND_WIDTH)
            with figure(self.files.picture) as (axes,):
                draw_curves(axes, self.config.env_id, {name: curves}, levels, self.config.learner.unit)

    def _read_checkpoint(self, seed: int) -> None:
        from .checkpoints import unpacked
        from .pretraining import first_checkpoint

        path = self.files.checkpoint(seed)
        if not path.exists():
            if self._is_past_first_stage(seed):
                raise InputValueError(
                    f"the checkpoint {str(path)!r} is missing, and starting again would overwrite that seed's policy: "
                    "restore it, or delete its seed's folder"
                )
            self.checkpoints[seed] = None
            if self.config.pretraining_steps:
                self.checkpoints[seed] = first_checkpoint(self.files, self.pretrained, seed)
            self.steps[seed] = 0
            return
        checkpoint = path.read_bytes()
        saved = unpacked(checkpoint, repr(str(path)))
        if saved.get("seed", seed) != seed:
            raise InputValueError(f"the checkpoint {str(path)!r} belongs to seed {saved['seed']}")
        if saved["steps"] > self.config.last_step:
            raise InputValueError(f"this run has taken {saved['steps']:,} steps, more than {self.config.steps:,}")
        self.checkpoints[seed] = checkpoint
        self.steps[seed] = saved["steps"]

    def _stored_policy(self, seed: int) -> SavedPolicy | None:
        """A seed's latest policy, or None if that is missing or damaged."""
        with suppress(FileNotFoundError, ValueError):
            return read_policy(self.files.policy(seed))
        return None

    def _is_past_first_stage(self, seed: int) -> bool:
        """Whether a seed has more than a process leaves if it is killed just before its first checkpoint."""
        policy = self._stored_policy(seed)
        first_stage_steps = self.config.stage_rollouts(0) * self.config.rollout_steps
        return self.files.stages(seed) > 1 or (policy is not None and policy.steps > first_stage_steps)

    def _has_results_of(self, seed: int, stage: "Stage") -> bool:
        """Whether a seed's curve and policy are on disk, and the policy describes itself as this stage's does."""
        stored = self._stored_policy(seed)
        if stored is None or not self.files.curve(seed).exists():
            return False
        wanted = stage.policy
        return (
            stored.steps == wanted.steps
            and stored.model.location == wanted.model.location
            and stored.tuning_found_nothing == wanted.tuning_found_nothing
            and stored.budget in (None, wanted.budget)
        )

    def _write_results(self, seed: int, stage: "Stage") -> None:
        policy = stage.policy.to_bytes()
        write_file(self.files.earlier_policy(seed, stage.policy.steps), policy)
        write_file(self.files.policy(seed), policy)
        with replacing(self.files.curve(seed)) as scratch, scratch.open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(stage.curve[0].keys())
            for row in stage.curve:
                writer.writerow(f"{value:.10g}" for value in row.values())
