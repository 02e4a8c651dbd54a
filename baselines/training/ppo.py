"""Stable-baselines3's PPO, for a policy that carries a memory model's state."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from pursuit_env.extras import needs_extra
from pursuit_env.game.arrays import Features, Ints

from ..agents.neural.interface import map_state
from .networks import MemoryPolicy
from .objective import LOGGED, loss_gradient, sample_actions

with needs_extra("train"):
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.buffers import DictRolloutBuffer
    from stable_baselines3.common.utils import explained_variance
    from torch import Tensor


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

    def __init__(self, env: Any, batch_size: int, aux_coef: float, **options: Any) -> None:
        whole = env.num_envs * options["n_steps"]  # PPO warns of a short last batch, and these are split evenly
        super().__init__(MemoryPolicy, env, batch_size=whole, rollout_buffer_class=SequenceBuffer, **options)
        self.batch_size, self.aux_coef = batch_size, aux_coef
        self.memory_state = map_state(
            lambda tensor: tensor.detach().to(self.device), self.policy.initial_state(self.n_envs)
        )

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
            logged["auxiliary_loss"], ends, gradients = loss.item(), [*ends, self.aux_coef * loss], [*gradients, None]
        torch.autograd.backward(ends, gradients)
        return logged

    def train(self) -> None:
        self.policy.set_training_mode(True)
        self._update_learning_rate(optimizer := self.policy.optimizer)
        parameters, buffer, rows = list(self.policy.parameters()), self.rollout_buffer, []
        for _ in range(self.n_epochs):
            for batch in buffer.sequences(self.batch_size):
                for parameter in parameters:  # zero_grad does the same in twenty times the time
                    parameter.grad = None
                logged = self._backward(batch)
                if not torch.nn.utils.clip_grad_norm_(parameters, self.max_grad_norm, foreach=True).isfinite():
                    raise ValueError(
                        f"the training diverged at step {self.num_timesteps:,}: its gradient is not finite. "
                        "Try a lower learning_rate, or bound the memory model's state"
                    )
                optimizer.step()
                rows.append(list(logged.values()))
        for name, mean in zip(logged, np.mean(rows, 0), strict=True):
            self.logger.record(f"train/{name}", mean)
        self.logger.record(
            "train/explained_variance", explained_variance(buffer.values.ravel(), buffer.returns.ravel())
        )
