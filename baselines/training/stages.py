"""Training, a stage at a time.

A stage takes a checkpoint and gives the next, and draws its random numbers from the seed and the steps so far. So it
can run on any worker, and a run that was stopped and resumed ends just as one that was not.
"""

import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from pursuit_env.extras import needs_extra
from pursuit_env.game.random_streams import seed_series

from ..agents.device import Device
from ..agents.neural.policy_file import SavedPolicy
from ..evaluation.playing.randomness import seeded_globals
from ..evaluation.playing.threads import one_thread
from ..memories.devices import check_device, seeded_torch
from ..memories.handling import check_unchanged, fingerprint
from .checkpoints import curve_of, packed, unpacked
from .config import TrainingConfig
from .learners.base import Learner

with needs_extra("train"):
    import torch


class Stage(NamedTuple):
    """What a stage of training gives."""

    checkpoint: bytes
    policy: SavedPolicy
    curve: list[dict[str, float]]  # a row for each rollout so far


@contextmanager
def _small_network_arithmetic() -> Iterator[None]:
    """Speed up small networks. The denormal probabilities of ruled-out actions would slow their training."""
    torch.set_flush_denormal(True)
    # Once glibc has freed a block this large, it stops handing each batch's tensors back to the system.
    np.empty(30 << 20, np.uint8)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def restored_learner(config: TrainingConfig, stage_seed: int, saved: dict[str, Any], device: str = "cpu") -> Learner:
    """Give the learner and its games at a checkpoint, or new ones."""
    with needs_extra("train"):
        trainer_class = pkgutil.resolve_name(config.learner.trainer_class)
    learner: Learner = trainer_class(config, stage_seed, saved, device)
    if config.model.location and "fingerprint" in saved:
        check_unchanged(learner.memory_as_played(), config.input_width, saved["fingerprint"], device)
    return learner


def _finished_stage(config: TrainingConfig, seed: int, learner: Learner, curve: list[dict[str, float]]) -> Stage:
    """Pack what the learner has become into a checkpoint and a policy."""
    model_fingerprint = None
    if config.model.location:
        model_fingerprint = fingerprint(learner.memory_as_played(), config.input_width, learner.device)
    # A model may give a loss of its own in only some rollouts.
    columns = list(dict.fromkeys(name for row in curve for name in row))
    table = np.array([[row.get(name, np.nan) for name in columns] for row in curve], dtype=float)
    saved = learner.saved() | {
        "seed": seed,
        "fingerprint": None if model_fingerprint is None else torch.tensor(model_fingerprint),
        "columns": columns,
        "curve": torch.from_numpy(table),
    }
    policy = SavedPolicy(
        seed=seed,
        steps=learner.steps,
        seconds=sum(row["seconds"] for row in curve),
        weights=learner.played_weights(),
        curve=np.array([(row["steps"], row["score"]) for row in curve]),
        fingerprint=model_fingerprint,
        **config.policy_fields(),
    )
    return Stage(packed(saved), policy, curve_of(saved))


def _timed_rollout(learner: Learner) -> dict[str, float]:
    """Play and learn one rollout, and give its row of the curve."""
    clock = Device(learner.device).clock
    began = clock()
    figures = learner.rollout()
    learner.steps += learner.config.rollout_steps
    seconds = clock() - began
    return {"steps": learner.steps, **figures, "seconds": seconds, "env_seconds": learner.take_env_seconds()}


def train_stage(
    config: TrainingConfig, seed: int, checkpoint: bytes | None, device: str = "cpu", rollouts: int | None = None
) -> Stage:
    """Train a seed on from its checkpoint, or from the start, for a stage or for at most `rollouts`.

    With 0 rollouts, it only makes the checkpoint's policy and curve again.
    """
    check_device(device)  # here, since a worker may have other devices than the process that sent the stage
    saved = unpacked(checkpoint) if checkpoint else {}
    saved["seed"] = seed
    stage_seed = int(seed_series(seed, "training", saved.get("steps", 0), 1)[0]) % 2**32
    with seeded_globals(stage_seed), seeded_torch(stage_seed, device), one_thread(), _small_network_arithmetic():
        learner = restored_learner(config, stage_seed, saved, device)
        curve = curve_of(saved) if "curve" in saved else []
        if rollouts is None:
            rollouts = config.stage_rollouts(learner.steps)
        for _ in range(rollouts):
            curve.append(_timed_rollout(learner))
        stage = _finished_stage(config, seed, learner, curve)
        learner.close()
    return stage
