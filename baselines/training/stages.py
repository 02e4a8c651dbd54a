"""PPO, a stage at a time.

A stage takes a checkpoint and gives the next, and draws its random numbers from the seed and the steps so far. So it
can run on any worker, and a run that was stopped and resumed ends just as one that was not.
"""

import functools
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from pursuit_env.extras import needs_extra
from pursuit_env.game import checks
from pursuit_env.game.arrays import Ints
from pursuit_env.game.random_streams import seed_series

from ..agents.neural.interface import check_model, check_unchanged, fingerprint, shaped_like, tensors_of
from ..agents.neural.network import width_for
from ..agents.neural.policy_file import MAX_BYTES, SavedPolicy, rules_summary
from ..evaluation.playing.randomness import seeded_globals
from ..evaluation.playing.threads import one_thread
from .checkpoints import curve_of, packed, unpacked
from .config import ROLLOUTS_PER_STAGE, TrainingConfig
from .env import Episodes, TrainingEnv
from .networks import WIDTH
from .objective import LOGGED
from .ppo import MemoryPPO

with needs_extra("train"):
    import torch
    from stable_baselines3.common.callbacks import BaseCallback
    from stable_baselines3.common.logger import Logger


class Stage(NamedTuple):
    checkpoint: bytes
    policy: SavedPolicy
    curve: list[dict[str, float]]  # a row for each rollout so far


def _mean(values: Ints) -> float:
    return float(values.mean()) if len(values) else np.nan


class _Rollouts(BaseCallback):
    """Lowers the learning rate and the entropy bonus in a straight line to zero, and notes each rollout's results."""

    def __init__(self, config: TrainingConfig, env: TrainingEnv) -> None:
        super().__init__()
        self._config, self._env = config, env
        self.rows: list[dict[str, float]] = []
        self._began = time.thread_time()

    def _on_step(self) -> bool:
        return True

    def _on_rollout_start(self) -> None:
        self._note_rollout()
        model: Any = self.model
        left = 1 - model.num_timesteps / self._config.last_step
        model.lr_schedule = lambda _: left * self._config.settings["learning_rate"]
        model.ent_coef = left * self._config.settings["ent_coef"]

    def _on_training_end(self) -> None:
        self._note_rollout()

    def _note_rollout(self) -> None:
        if not (logged := self.logger.name_to_value):
            return
        env, now = self._env, time.thread_time()
        scores, wins, lags = np.hstack(env.hunts)
        row = {"steps": self.model.num_timesteps, "games": len(scores), "score": _mean(scores), "win_rate": _mean(wins)}
        if self._config.rules.boats:
            by_lag = {"first_meeting": lags == 0, "lag_1": lags == 1, "lag_2_up": lags >= 2}
            row |= {name: _mean(scores[hunts]) for name, hunts in by_lag.items()}
        losses = [*LOGGED, "explained_variance"] + ["auxiliary_loss"] * bool(self._config.auxiliary)
        row |= {name: float(logged[f"train/{name}"]) for name in losses}
        self.rows.append(row | {"seconds": now - self._began, "env_seconds": env.seconds})
        env.hunts, env.seconds, self._began = [], 0.0, now


@contextmanager
def _small_network_arithmetic() -> Iterator[None]:
    """The denormal probabilities of ruled-out actions would slow training."""
    torch.set_flush_denormal(True)
    # Once glibc has freed a block this large, it stops handing each batch's tensors back to the system.
    np.empty(30 << 20, np.uint8)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def _memory_maker(config: TrainingConfig) -> Any:
    return config.memory_class and functools.partial(config.memory_class, **config.memory_options)


def check_trainable(config: TrainingConfig, device: str) -> None:
    """Refuse a device or a memory model now, not in the middle of the work."""
    try:
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:  # SB3 would fall back to the CPU in silence
        raise ValueError(f"torch cannot use the device {device!r}: {str(error).splitlines()[0]}") from None
    if make_memory := _memory_maker(config):
        width = width_for(config.agent, config.rules)
        with seeded_globals(0):
            try:
                model = make_memory(width)
            except TypeError as error:
                raise TypeError(f"{config.memory_class.__name__}(inputs) cannot be made: {error}") from error
            check_model(model, width)
        if sum(tensor.nbytes for tensor in model.state_dict().values()) + 2 * WIDTH * model.outputs > MAX_BYTES * 0.95:
            raise ValueError(f"this memory model's weights would pass a policy file's limit of {MAX_BYTES:,} bytes")
        state_bytes = sum(tensor.nbytes for tensor in tensors_of(model.initial_state(1)))
        checks.fits_in_memory("the memory model's states", 4 * state_bytes * config.settings["n_envs"])


def restored_model(config: TrainingConfig, stage_seed: int, saved: dict[str, Any], device: str = "cpu") -> MemoryPPO:
    """The model and its games at a checkpoint, or new ones."""
    settings, rules = dict(config.settings), config.rules
    episodes = Episodes.new(stage_seed, settings.pop("n_envs"))
    if "episodes" in saved:
        episodes = Episodes(*(tensor.numpy() for tensor in saved["episodes"]))
    network = {"make_memory": _memory_maker(config), "square": (rules.rows, rules.cols)}
    model = MemoryPPO(TrainingEnv(config, episodes), seed=stage_seed, device=device, policy_kwargs=network, **settings)
    model.set_logger(Logger(None, []))
    if saved:
        try:
            model.policy.load_state_dict(saved["network"])
            model.policy.optimizer.load_state_dict(saved["optimiser"])
        except RuntimeError as error:
            raise ValueError(f"the checkpoint does not fit this run's network: {error}") from None
        model.num_timesteps = saved["steps"]
    if "memory_state" in saved:
        model.memory_state = shaped_like(model.memory_state, [tensor.to(device) for tensor in saved["memory_state"]])
    if saved and config.memory:
        check_unchanged(model.policy.memory, width_for(config.agent, rules), saved["fingerprint"])
    return model


def _finished_stage(config: TrainingConfig, seed: int, model: Any, curve: list[dict[str, float]]) -> Stage:
    marks = fingerprint(model.policy.memory, width_for(config.agent, config.rules)) if config.memory else None
    saved = {
        "seed": seed,
        "steps": model.num_timesteps,
        "network": model.policy.state_dict(),
        "optimiser": model.policy.optimizer.state_dict(),
        "episodes": [torch.tensor(array) for array in model.env.episodes()],
        "memory_state": [
            tensor.clone(memory_format=torch.contiguous_format) for tensor in tensors_of(model.memory_state)
        ],
        "fingerprint": None if marks is None else torch.tensor(marks),
        "columns": list(curve[0]),
        "curve": torch.from_numpy(np.array([list(row.values()) for row in curve], float)),
    }
    policy = SavedPolicy(
        kind=config.agent,
        env_id=config.env_id,
        rules=rules_summary(config.rules),
        seed=seed,
        steps=model.num_timesteps,
        weights=model.policy.actor_weights(),
        curve=np.array([(row["steps"], row["score"]) for row in curve]),
        fingerprint=marks,
        **{name: getattr(config, name) for name in ("memory", "memory_options", "critic", "auxiliary")},
    )
    return Stage(packed(saved), policy, curve)


def train_stage(
    config: TrainingConfig, seed: int, checkpoint: bytes | None, device: str = "cpu", rollouts: int | None = None
) -> Stage:
    """With no rollouts, it only makes the checkpoint's policy and curve again."""
    saved = unpacked(checkpoint) if checkpoint else {}
    stage_seed = int(seed_series(seed, "training", saved.get("steps", 0), 1)[0]) % 2**32
    with seeded_globals(stage_seed), one_thread(), _small_network_arithmetic():
        model: Any = restored_model(config, stage_seed, saved, device)
        notes = _Rollouts(config, model.env)
        most = (ROLLOUTS_PER_STAGE if rollouts is None else rollouts) * config.rollout_steps
        steps = min(most, config.last_step - model.num_timesteps)
        model.learn(steps, notes, log_interval=None, reset_num_timesteps=False)
        stage = _finished_stage(config, seed, model, (curve_of(saved) if saved else []) + notes.rows)
        model.env.close()
    return stage
