"""A run: its seeds, trained a stage at a time into its folder."""

import csv
import dataclasses
import itertools
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pursuit_env.extras import needs_extra
from pursuit_env.files import replacing
from pursuit_env.game import checks

from ..agents.neural.policy_file import read_policy
from ..agents.neural.run_folder import FORMAT, RunFolder
from ..evaluation.playing.workers import Workers
from ..evaluation.reports.plots import figure
from .config import ROLLOUTS_PER_STAGE, TrainingConfig
from .curves import draw_curves

MAX_SEEDS = 256


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as scratch:
        scratch.write_bytes(data)


def checked_seeds(seeds: Any) -> list[int]:
    if isinstance(seeds, str) or not isinstance(seeds, Iterable):
        raise TypeError(f"seeds must be a list of integers, such as [1, 2, 3], not {seeds!r}")
    numbers = [checks.whole_number("a training seed", seed, 0, 2**32 - 1) for seed in seeds]
    if not 0 < len(numbers) == len(set(numbers)) <= MAX_SEEDS:
        raise ValueError(f"give 1 to {MAX_SEEDS} different training seeds, not {numbers}")
    return numbers


def new_folder(stem: str) -> Path:
    """Making it is what claims it, so trainings that start together take different ones."""
    for number in itertools.count(1):
        if not os.path.lexists(folder := Path("runs", f"{stem}-{number}")):
            Path("runs").mkdir(exist_ok=True)
            with suppress(FileExistsError):
                folder.mkdir()
                break
    return folder


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """One training at a time in a folder. The system frees the lock however the process ends."""
    with needs_extra("train"):
        import filelock
    try:
        with filelock.FileLock(folder / ".lock", blocking=False):
            yield
    except filelock.Timeout:
        raise ValueError(
            f"another training is running in {str(folder)!r}. Give each its own folder, or one of them all the seeds"
        ) from None


class Run:
    def __init__(self, folder: str | os.PathLike[str], config: TrainingConfig, seeds: Iterable[int]) -> None:
        self.folder, self.config, self.seeds = Path(folder), config, checked_seeds(seeds)
        self.files = RunFolder(folder)

    @classmethod
    def open(cls, folder: str | os.PathLike[str], moved: str | None = None) -> "Run":
        """`moved` is where the run's own memory model now is."""
        about = (files := RunFolder(folder)).description()
        seeds = about.pop("seeds")
        if moved and str(about.get("memory")).rpartition(":")[2] == moved.rpartition(":")[2]:
            about["memory"] = moved
        try:
            return cls(folder, TrainingConfig(**about), seeds)
        except (TypeError, ValueError) as error:
            raise files.unreadable(error) from None

    def _policy_steps(self, seed: int) -> int | None:
        """None if the policy is missing or damaged."""
        with suppress(FileNotFoundError, ValueError):
            return read_policy(self.files.policy(seed)).steps
        return None

    def _checkpoint(self, seed: int) -> tuple[bytes | None, int]:
        """A seed's checkpoint, if it has one, and its steps."""
        from .checkpoints import unpacked

        path = self.files.checkpoint(seed)
        if not path.exists():
            first_stage = ROLLOUTS_PER_STAGE * self.config.rollout_steps
            if (self._policy_steps(seed) or 0) > first_stage or self.files.stages(seed) > 1:
                raise ValueError(
                    f"the checkpoint {str(path)!r} is missing, and starting again would overwrite that seed's policy: "
                    "restore it, or delete its seed's folder"
                )
            return None, 0
        saved = unpacked(checkpoint := path.read_bytes(), repr(str(path)))
        if saved.get("seed", seed) != seed:
            raise ValueError(f"the checkpoint {str(path)!r} belongs to seed {saved['seed']}")
        if saved["steps"] > self.config.last_step:
            raise ValueError(f"this run has taken {saved['steps']:,} steps, more than {self.config.steps:,}")
        return checkpoint, saved["steps"]

    def train(self, workers: Workers, device: str) -> Iterator[tuple[int, int, list[dict[str, float]]]]:
        """Train each seed from its checkpoint to the end. Only this process touches the folder, and it has the lock.

        Once a stage is safe on disk, this gives its seed, all seeds' steps so far, and its rows of the curve.
        """
        from .stages import train_stage

        found = {seed: self._checkpoint(seed) for seed in self.seeds}
        checkpoints, steps = ({seed: pair[part] for seed, pair in found.items()} for part in range(2))  # type: Any, Any
        self.files.remove_scratch_files()
        for seed in self.seeds:
            if checkpoints[seed]:
                stage = train_stage(self.config, seed, checkpoints[seed], rollouts=0)  # it must fit the config
                if self._policy_steps(seed) != steps[seed] or not self.files.curve(seed).exists():
                    self._keep_results(seed, stage)
        about = {"format": FORMAT, "seeds": self.seeds, **dataclasses.asdict(self.config)}
        _write(self.files.config, json.dumps(about, indent=2).encode())
        while unfinished := [seed for seed in self.seeds if steps[seed] < self.config.last_step]:
            jobs = [(self.config, seed, checkpoints[seed], device) for seed in unfinished]
            for number, stage in workers.run(train_stage, jobs):
                seed = unfinished[number]
                self._keep_results(seed, stage)
                # The checkpoint comes last: a stage whose other files are missing is then trained again.
                _write(self.files.checkpoint(seed), stage.checkpoint)
                rows = [row for row in stage.curve if row["steps"] > steps[seed]]
                checkpoints[seed], steps[seed] = stage.checkpoint, stage.policy.steps
                yield seed, sum(steps.values()), rows

    def _keep_results(self, seed: int, stage: Any) -> None:
        policy = stage.policy.to_bytes()
        _write(self.files.earlier_policy(seed, stage.policy.steps), policy)
        _write(self.files.policy(seed), policy)
        with replacing(self.files.curve(seed)) as scratch, scratch.open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(stage.curve[0])
            writer.writerows([f"{value:.10g}" for value in row.values()] for row in stage.curve)

    def log_to_tensorboard(self, seed: int, rows: Iterable[dict[str, float]]) -> None:
        from torch.utils.tensorboard import SummaryWriter

        with SummaryWriter(str(self.files.of_seed(seed) / "tensorboard")) as writer:
            for row in rows:
                for name in row.keys() - {"steps"}:
                    writer.add_scalar(name, row[name], int(row["steps"]))

    def draw(self, levels: dict[str, float]) -> None:
        """The learning curves so far, with other agents' scores across them."""
        if curves := [read_policy(file).curve for file in self.files.policies().values()]:
            with figure(self.files.picture) as (axes,):
                draw_curves(axes, self.config.env_id, {self.config.name: curves}, levels)
