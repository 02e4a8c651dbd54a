"""PPO, a stage at a time.

A stage takes a checkpoint and gives the next, and draws its random numbers from the seed and the steps so far. So it
can run on any worker, and a run that was stopped and resumed ends just as one that was not.
"""

import io
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from pursuit_env.extras import needs_extra
from pursuit_env.game.belief import Beliefs
from pursuit_env.game.inputs import Inputs
from pursuit_env.game.jit import Array
from pursuit_env.game.random_streams import seed_series
from pursuit_env.game.tracker import Tracker
from pursuit_env.sb3 import make_vec_env

from ..agents.neural.kinds import BELIEF, RECURRENT
from ..agents.neural.policy_file import SavedPolicy, rules_summary
from .config import ROLLOUTS_PER_STAGE, TrainingConfig
from .networks import FeedForwardPolicy, LstmPolicy, LstmPPO, actor_weights

with needs_extra("train"):
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.callbacks import BaseCallback
    from stable_baselines3.common.logger import Logger
    from stable_baselines3.common.vec_env import VecEnvWrapper

FORMAT = 1
REWARD_SCALE = 50
_ONE_STAGE_AT_A_TIME = (
    threading.Lock()
)  # SB3's random generators are global, and a Dask worker may have several threads
_LOSSES = ("entropy_loss", "value_loss", "approx_kl", "explained_variance")


class Stage(NamedTuple):
    checkpoint: bytes
    policy: SavedPolicy
    curve: list[dict[str, float]]  # a row for each rollout so far


class _TrainingEnv(VecEnvWrapper):
    """The native env with the network's inputs and small rewards. It keeps the scores, and its own time."""

    def __init__(self, plan: TrainingConfig) -> None:
        envs = make_vec_env(plan.env_id, plan.settings["n_envs"], actions="offset", **plan.training_options)
        self._tracker = Tracker(envs.get_attr("rules", 0)[0], envs.num_envs, tables=plan.agent == BELIEF)
        self._inputs = Inputs(
            self._tracker,
            last_move=plan.agent == RECURRENT,
            beliefs=Beliefs(self._tracker) if plan.agent == BELIEF else None,
        )
        super().__init__(envs, spaces.Box(-np.inf, np.inf, (self._inputs.width,)))
        self.endings: list[tuple[int, bool]] = []
        self.seconds = 0.0
        self._no_infos: list[dict[str, Any]] = [{}] * envs.num_envs

    def _encode(self, views: Array, fresh: Array) -> Array:
        self._tracker.update(views, fresh)
        if self._inputs.beliefs is not None:
            self._inputs.beliefs.update()
        return self._inputs.encode(views)

    def close(self) -> None:
        del self._inputs, self._tracker  # beliefs are large, and the model's cycles would keep them for many stages
        super().close()

    def reset(self) -> Array:
        return self._encode(np.asarray(self.venv.reset()), np.ones(self.num_envs, np.bool_))

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        began = time.thread_time()
        views, rewards, dones, infos = self.venv.step_wait()
        self.seconds += time.thread_time() - began
        self.endings += [(infos[slot]["score"], infos[slot]["is_success"]) for slot in np.flatnonzero(dones).tolist()]
        return self._encode(np.asarray(views), dones), rewards / REWARD_SCALE, dones, self._no_infos


class _Rollouts(BaseCallback):
    """Lowers the learning rate and the entropy bonus in a straight line to zero, and notes each rollout's results."""

    def __init__(self, plan: TrainingConfig, env: _TrainingEnv) -> None:
        super().__init__()
        self._plan, self._env = plan, env
        self.rows: list[dict[str, float]] = []
        self._began = time.thread_time()

    def _on_step(self) -> bool:
        return True

    def _on_rollout_start(self) -> None:
        self._note_rollout()
        model: Any = self.model
        left = 1 - model.num_timesteps / self._plan.last_step
        model.lr_schedule = lambda _: left * self._plan.settings["learning_rate"]
        model.ent_coef = left * self._plan.settings["ent_coef"]

    def _on_training_end(self) -> None:
        self._note_rollout()

    def _note_rollout(self) -> None:
        if not (logged := self.logger.name_to_value):
            return
        env, now = self._env, time.thread_time()
        score, wins = np.mean(env.endings, axis=0).tolist() if env.endings else (np.nan, np.nan)
        self.rows.append(
            {"steps": self.model.num_timesteps, "games": len(env.endings), "score": score, "win_rate": wins}
            | {name: float(logged[f"train/{name}"]) for name in _LOSSES}
            | {"seconds": now - self._began, "env_seconds": env.seconds}
        )
        env.endings, env.seconds, self._began = [], 0.0, now


@contextmanager
def _small_network_arithmetic() -> Iterator[None]:
    """More threads only slow networks this small, and so do the denormal probabilities of ruled-out actions."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)


def _unpacked(checkpoint: bytes, name: str = "given") -> dict[str, Any]:
    try:
        saved = torch.load(io.BytesIO(checkpoint), weights_only=True)
    except Exception:  # torch's reader raises almost anything on a broken file
        raise ValueError(f"the checkpoint {name} is damaged") from None
    if not isinstance(saved, dict) or saved.get("format") != FORMAT:
        raise ValueError(f"the checkpoint {name} does not have format {FORMAT}, which this version reads")
    return saved


def curve_of(checkpoint: bytes, name: str = "given") -> list[dict[str, float]]:
    saved = _unpacked(checkpoint, name)
    return [dict(zip(saved["columns"], row, strict=True)) for row in saved["curve"].tolist()]


def restored_model(plan: TrainingConfig, seed: int, checkpoint: bytes | None) -> Any:
    """The SB3 model at a checkpoint, or a new one, on an env that gives its network's inputs."""
    saved = _unpacked(checkpoint) if checkpoint else {"steps": 0}
    algorithm: Any = LstmPPO if plan.agent == RECURRENT else PPO
    model = algorithm(
        LstmPolicy if plan.agent == RECURRENT else FeedForwardPolicy,
        _TrainingEnv(plan),
        seed=int(seed_series(seed, "training", saved["steps"], 1)[0]) % 2**32,
        device="cpu",
        **{name: value for name, value in plan.settings.items() if name != "n_envs"},
    )
    model.set_logger(Logger(None, []))
    model.num_timesteps = saved["steps"]
    if checkpoint:
        model.policy.load_state_dict(saved["network"])
        model.policy.optimizer.load_state_dict(saved["optimiser"])
    return model


def train_stage(plan: TrainingConfig, seed: int, checkpoint: bytes | None) -> Stage:
    with _ONE_STAGE_AT_A_TIME, _small_network_arithmetic():
        model = restored_model(plan, seed, checkpoint)
        rollouts = _Rollouts(plan, model.env)
        steps = min(ROLLOUTS_PER_STAGE * plan.rollout_steps, plan.last_step - model.num_timesteps)
        if steps > 0:
            model.learn(steps, rollouts, log_interval=None, reset_num_timesteps=False)
        model.env.close()
    curve = (curve_of(checkpoint) if checkpoint else []) + rollouts.rows
    saved = {
        "format": FORMAT,
        "steps": model.num_timesteps,
        "network": model.policy.state_dict(),
        "optimiser": model.policy.optimizer.state_dict(),
        "columns": list(curve[0]),
        "curve": torch.tensor([list(row.values()) for row in curve], dtype=torch.float64),
    }
    torch.save(saved, file := io.BytesIO())
    policy = SavedPolicy(
        kind=plan.agent,
        env_id=plan.env_id,
        rules=rules_summary(plan.rules),
        seed=seed,
        steps=model.num_timesteps,
        weights=actor_weights(model.policy),
        curve=np.array([(row["steps"], row["score"]) for row in curve]),
    )
    return Stage(file.getvalue(), policy, curve)
