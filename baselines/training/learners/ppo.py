"""Stable-baselines3's PPO, for a policy that carries a memory model's state."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.buffers import DictRolloutBuffer
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import explained_variance
from torch import Tensor

from pursuit_env.game.arrays import Features, Ints

from ...memories.states import map_state
from ..config import TrainingConfig
from ..games import Episodes
from .base import Learner, set_training_mode, update_weights
from .ppo_env import TrainingEnv
from .ppo_loss import LOGGED, loss_gradient, sample_actions
from .ppo_policy import MemoryPolicy

_OF_STABLE_BASELINES = ("n_steps", "n_epochs", "vf_coef", "gamma", "gae_lambda", "clip_range")


class Sequences(NamedTuple):
    """Some envs' whole rollouts. Observations are [time, env, ...], and the other columns are that, flattened."""

    observations: dict[str, Tensor]
    first_state: Any
    actions: Ints
    log_probabilities: Features
    advantages: Features
    returns: Features


class SequenceBuffer(DictRolloutBuffer):
    """A batch is the whole rollout of some envs. Cutting it into episodes would pad it to several times the size."""

    first_state: Any = ()

    def sequences(self, batch_size: int) -> Iterator[Sequences]:
        batches = -(-self.buffer_size * self.n_envs // batch_size)
        for envs in np.array_split(np.random.permutation(self.n_envs), batches):
            yield self._of(envs)

    def _of(self, envs: Any) -> Sequences:
        rows = torch.from_numpy(envs).to(self.device)
        return Sequences(
            {
                name: torch.from_numpy(column.take(envs, 1)).to(self.device)
                for name, column in self.observations.items()
            },
            map_state(lambda tensor: tensor.index_select(0, rows), self.first_state),
            self.actions.take(envs, 1).ravel().astype(np.int64),
            *(column.take(envs, 1).ravel() for column in (self.log_probs, self.advantages, self.returns)),
        )


class MemoryPPO(PPO):
    """The env's dones stop the bootstrap, and its observations' "starts" tell the memory to forget."""

    policy: Any
    rollout_buffer: SequenceBuffer
    memory_state: Any

    def __init__(self, config: TrainingConfig, env: TrainingEnv, seed: int, device: str) -> None:
        super().__init__(
            MemoryPolicy,
            env,
            batch_size=config.rollout_steps,  # PPO warns of a short last batch, and ours are split evenly
            rollout_buffer_class=SequenceBuffer,
            policy_kwargs={"config": config},
            seed=seed,
            device=device,
            **{name: config.settings[name] for name in _OF_STABLE_BASELINES},
        )
        self.config, self.figures = config, dict[str, float]()
        self.set_logger(Logger(None, []))

    def _last_step(self) -> dict[str, Tensor]:
        observations: Any = self._last_obs
        return {name: torch.from_numpy(array[None]).to(self.device) for name, array in observations.items()}

    @torch.no_grad()
    def collect_rollouts(self, env: Any, callback: Any, rollout_buffer: Any, n_rollout_steps: int) -> bool:
        self.policy.set_training_mode(False)
        rollout_buffer.reset()
        rollout_buffer.first_state = map_state(torch.clone, self.memory_state)  # a model may change its own in place
        callback.on_rollout_start()
        for _ in range(n_rollout_steps):
            heads, _, self.memory_state = self.policy(self._last_step(), self.memory_state)
            actions, log_probabilities = np.empty(env.num_envs, np.int64), torch.empty(env.num_envs)
            scratch, uniforms = np.empty(env.action_space.n, np.float32), np.random.random(env.num_envs)
            sample_actions(heads.cpu().numpy(), uniforms, scratch, actions, log_probabilities.numpy())
            observations, rewards, dones, _ = env.step(actions)
            self.num_timesteps += env.num_envs
            if not callback.on_step():
                return False
            rollout_buffer.add(
                self._last_obs, actions, rewards, self._last_episode_starts, heads[:, -1], log_probabilities
            )
            self._last_obs, self._last_episode_starts = observations, dones
        heads, _, _ = self.policy(self._last_step(), map_state(torch.clone, self.memory_state))
        rollout_buffer.compute_returns_and_advantage(heads[:, -1], self._last_episode_starts)
        callback.on_rollout_end()
        return True

    def _backward(self, batch: Sequences) -> dict[str, float]:
        """Give the weights their gradients. The answer is the figures to log."""
        heads, latent, _ = self.policy(batch.observations, batch.first_state)
        advantages = (batch.advantages - batch.advantages.mean()) / (batch.advantages.std(ddof=1) + np.float32(1e-8))
        gradient, clip_range = torch.empty(heads.shape), self.clip_range(1.0)  # type: ignore[operator]
        figures = loss_gradient(
            heads.detach().cpu().numpy(), batch.actions, batch.log_probabilities, advantages, batch.returns,
            clip_range, self.ent_coef, self.vf_coef, gradient.numpy(),
        )  # fmt: skip
        logged, ends, gradients = dict(zip(LOGGED, figures, strict=True)), [heads], [gradient.to(self.device)]
        if self.policy.prediction is not None:
            loss = self.policy.auxiliary_loss(latent, batch.observations)
            logged["auxiliary_loss"] = loss.item()
            ends, gradients = [*ends, self.config.settings["aux_coef"] * loss], [*gradients, None]
        torch.autograd.backward(ends, gradients)
        return logged

    def train(self) -> None:
        set_training_mode(self.policy, self.config)
        buffer, rows = self.rollout_buffer, []
        for _ in range(self.n_epochs):
            for batch in buffer.sequences(self.config.settings["batch_size"]):
                rows.append(self._backward(batch))
                update_weights(self.policy.optimizer, self.config, self.num_timesteps)
        self.figures = {name: float(np.mean([row[name] for row in rows])) for name in rows[0]}
        self.figures["explained_variance"] = float(explained_variance(buffer.values.ravel(), buffer.returns.ravel()))


def _mean(values: Ints) -> float:
    return float(values.mean()) if len(values) else np.nan


class Ppo(Learner):
    """The learning rate and the entropy bonus fall in a straight line to zero."""

    played_layers = ("action",)

    def __init__(self, config: TrainingConfig, seed: int, saved: dict[str, Any], device: str) -> None:
        self.env = TrainingEnv(config, Episodes.of(config, seed, saved))
        self.games = self.env.games
        self.model = MemoryPPO(config, self.env, seed, device)
        super().__init__(config, self.model.policy, saved, device, eps=1e-5)
        self.model.policy.optimizer = self.optimiser

    def rollout(self) -> dict[str, float]:
        model, left = self.model, 1 - self.steps / self.config.last_step
        self.scale_learning_rate(left)
        model.ent_coef = left * self.config.settings["ent_coef"]
        model.num_timesteps, model.memory_state = self.steps, self.memory_state
        model.learn(self.config.rollout_steps, reset_num_timesteps=False)
        self.memory_state = model.memory_state
        (scores, wins, lags), self.env.hunts = np.hstack(self.env.hunts), []
        row = {"games": len(scores), "score": _mean(scores), "win_rate": _mean(wins)}
        if self.config.rules.boats:
            by_lag = {"first_meeting": lags == 0, "lag_1": lags == 1, "lag_2_up": lags >= 2}
            row |= {name: _mean(scores[hunts]) for name, hunts in by_lag.items()}
        return row | model.figures

    def close(self) -> None:
        self.env.close()
