"""A run's folder: its plan, and for each training seed a policy, checkpoints and a learning curve."""

import csv
import dataclasses
import json
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from pursuit_env.extras import needs_extra
from pursuit_env.files import read_text, replacing
from pursuit_env.game import checks

from ..agents.neural.policy_file import POLICY_NAME, read_policy
from ..evaluation.plots import figure
from ..evaluation.workers import Workers, open_workers
from .config import TrainingConfig
from .curves import draw_curves

FORMAT = 1
PLAN_NAME = "run.json"
MAX_SEEDS = 256
_CHECKPOINT_NAME = "resume.pt"


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as scratch:
        scratch.write_bytes(data)


class Run:
    def __init__(self, folder: str | os.PathLike[str], plan: TrainingConfig, seeds: Sequence[int]) -> None:
        self.folder, self.plan = Path(folder), plan
        self.seeds = [checks.whole_number("a training seed", seed, 0, 2**32 - 1) for seed in seeds]
        if not 0 < len(self.seeds) == len(set(self.seeds)) <= MAX_SEEDS:
            raise ValueError(f"give 1 to {MAX_SEEDS} different training seeds, not {self.seeds}")

    @classmethod
    def open(cls, folder: str | os.PathLike[str]) -> "Run":
        path = Path(folder) / PLAN_NAME
        text = read_text(path, "the run's plan", 1 << 20)
        try:
            about = dict(json.loads(text))
            if (found := about.pop("format")) != FORMAT:
                raise ValueError(f"it has format {found!r}, and this version reads format {FORMAT}")
            seeds = about.pop("seeds")
            return cls(folder, TrainingConfig(**about), seeds)
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"cannot read {str(path)!r} as the plan of a run: {error}") from None

    def seed_folder(self, seed: int) -> Path:
        return self.folder / f"seed-{seed}"

    def policy_files(self) -> dict[int, Path]:
        """Of the seeds that have finished a stage."""
        files = {seed: self.seed_folder(seed) / POLICY_NAME for seed in self.seeds}
        return {seed: file for seed, file in files.items() if file.exists()}

    def train(
        self, workers: int | Workers = 1, tensorboard: bool = False, progress: Callable[[int, float], Any] | None = None
    ) -> None:
        """Train each seed from its checkpoint to the end. Only this process touches the folder.

        `progress` is called with the steps of all seeds so far, and the latest score.
        """
        from .stages import curve_of, train_stage

        if tensorboard:
            with needs_extra("train"):
                import tensorboard as _  # noqa: F401
        checkpoints: dict[int, bytes | None] = dict.fromkeys(self.seeds)
        steps = dict.fromkeys(self.seeds, 0)
        for seed in self.seeds:
            if (path := self.seed_folder(seed) / _CHECKPOINT_NAME).exists():
                checkpoints[seed] = checkpoint = path.read_bytes()
                steps[seed] = int(curve_of(checkpoint, repr(str(path)))[-1]["steps"])
        if max(steps.values()) > self.plan.last_step:
            raise ValueError(f"this run has taken {max(steps.values()):,} steps, more than {self.plan.steps:,}")
        with open_workers(workers) as pool:
            about = {"format": FORMAT, "seeds": self.seeds, **dataclasses.asdict(self.plan)}
            _write(self.folder / PLAN_NAME, json.dumps(about, indent=2).encode())
            while unfinished := [seed for seed in self.seeds if steps[seed] < self.plan.last_step]:
                jobs = [(self.plan, seed, checkpoints[seed]) for seed in unfinished]
                for number, stage in pool.run(train_stage, jobs):
                    seed = unfinished[number]
                    self._keep(seed, stage)
                    if tensorboard:
                        self._log(seed, (row for row in stage.curve if row["steps"] > steps[seed]))
                    checkpoints[seed], steps[seed] = stage.checkpoint, stage.policy.steps
                    if progress:
                        progress(sum(steps.values()), stage.curve[-1]["score"])

    def _keep(self, seed: int, stage: Any) -> None:
        """The checkpoint comes last: a stage whose other files are missing is then trained again."""
        folder, policy = self.seed_folder(seed), stage.policy.to_bytes()
        _write(folder / "checkpoints" / f"{stage.policy.steps:010}.npz", policy)
        _write(folder / POLICY_NAME, policy)
        with replacing(folder / "curve.csv") as scratch, scratch.open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(stage.curve[0])
            writer.writerows([f"{value:.10g}" for value in row.values()] for row in stage.curve)
        _write(folder / _CHECKPOINT_NAME, stage.checkpoint)

    def _log(self, seed: int, rows: Iterable[dict[str, float]]) -> None:
        from torch.utils.tensorboard import SummaryWriter

        with SummaryWriter(str(self.seed_folder(seed) / "tensorboard")) as writer:
            for row in rows:
                for name in row.keys() - {"steps"}:
                    writer.add_scalar(name, row[name], int(row["steps"]))

    def draw(self, levels: dict[str, float]) -> None:
        """The learning curves so far, with other agents' scores across them."""
        if curves := [read_policy(file).curve for file in self.policy_files().values()]:
            with figure(self.folder / "curve.png") as (axes,):
                draw_curves(axes, self.plan.env_id, {self.plan.agent: curves}, levels)
