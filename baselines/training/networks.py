"""The networks, as stable-baselines3 policies. The actor and the critic share all but their last layers."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pursuit_env.extras import needs_extra
from pursuit_env.game.jit import Array

with needs_extra("train"):
    import torch
    from sb3_contrib import RecurrentPPO
    from sb3_contrib.common.recurrent.buffers import RecurrentRolloutBuffer
    from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
    from sb3_contrib.common.recurrent.type_aliases import RecurrentRolloutBufferSamples, RNNStates
    from stable_baselines3.common.distributions import CategoricalDistribution
    from stable_baselines3.common.policies import ActorCriticPolicy
    from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
    from torch import Tensor, nn

WIDTH = 128
MEMORY = 64
_OPTIMISER = {"eps": 1e-5, "fused": True}


class _Choice(CategoricalDistribution):
    """torch's own Categorical would take a quarter of the training time."""

    def proba_distribution(self, action_logits: Tensor) -> "_Choice":
        self.log_probabilities = action_logits.log_softmax(1)
        self.probabilities = action_logits.softmax(1)
        return self

    def log_prob(self, actions: Tensor) -> Tensor:
        return self.log_probabilities.gather(1, actions[:, None])[:, 0]

    def entropy(self) -> Tensor:
        return -(self.probabilities * self.log_probabilities).sum(1)

    def sample(self) -> Tensor:
        totals = self.probabilities.cumsum(1)
        return torch.searchsorted(totals, (1 - torch.rand_like(totals[:, :1])) * totals[:, -1:])[:, 0]

    def mode(self) -> Tensor:
        return self.log_probabilities.argmax(1)


class _Trunk(BaseFeaturesExtractor):
    def __init__(self, space: Any, memory: int = 0) -> None:
        super().__init__(space, WIDTH)
        self.first, self.second = nn.Linear(space.shape[0] + memory, WIDTH), nn.Linear(WIDTH, WIDTH)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.second(self.first(inputs).relu_()).relu_()


class FeedForwardPolicy(ActorCriticPolicy):
    def __init__(self, *spaces_and_schedule: Any, **options: Any) -> None:
        options |= {"net_arch": [], "features_extractor_class": _Trunk, "optimizer_kwargs": _OPTIMISER}
        super().__init__(*spaces_and_schedule, **options)
        self.action_dist = _Choice(self.action_net.out_features)


class LstmPolicy(RecurrentActorCriticPolicy):
    """The feed-forward network, with one LSTM's output beside its inputs. Both losses train the LSTM."""

    def __init__(self, *spaces_and_schedule: Any, **options: Any) -> None:
        options |= {
            "net_arch": [],
            "features_extractor_class": _Trunk,
            "features_extractor_kwargs": {"memory": MEMORY},
            "lstm_hidden_size": WIDTH,  # what the last layers take
            "shared_lstm": True,
            "enable_critic_lstm": False,
        }
        super().__init__(*spaces_and_schedule, **options)
        self.action_dist = _Choice(self.action_net.out_features)
        self.lstm_actor = nn.LSTM(spaces_and_schedule[0].shape[0], MEMORY)
        self.lstm_hidden_state_shape = (1, 1, MEMORY)
        self.optimizer = torch.optim.Adam(self.parameters(), **_OPTIMISER)

    def _latent(self, inputs: Tensor, state: Any, starts: Tensor) -> tuple[Tensor, Any]:
        """Rows run through the envs, and then through time. A game may start at any of them."""
        lstm, output, cell = self.lstm_actor, state[0][0], state[1][0]
        driven = nn.functional.linear(inputs, lstm.weight_ih_l0, lstm.bias_ih_l0 + lstm.bias_hh_l0)
        outputs = []
        for drive, goes_on in zip(driven.split(len(cell)), (1 - starts[:, None]).split(len(cell)), strict=True):
            write, keep, news, show = torch.addmm(drive, output * goes_on, lstm.weight_hh_l0.T).chunk(4, 1)
            cell = keep.sigmoid() * (cell * goes_on) + write.sigmoid() * news.contiguous().tanh()
            output = show.sigmoid() * cell.tanh()
            outputs.append(output)
        return self.features_extractor(torch.cat([inputs, torch.cat(outputs)], 1)), (output[None], cell[None])

    def forward(self, obs: Tensor, lstm_states: Any, episode_starts: Tensor, deterministic: bool = False) -> Any:  # type: ignore[override]
        latent, state = self._latent(obs, lstm_states.pi, episode_starts)
        choice = self._get_action_dist_from_latent(latent)
        actions = choice.get_actions(deterministic)
        return actions, self.value_net(latent), choice.log_prob(actions), RNNStates(state, state)

    def get_distribution(self, obs: Tensor, lstm_states: Any, episode_starts: Tensor) -> Any:  # type: ignore[override]
        latent, state = self._latent(obs, lstm_states, episode_starts)
        return self._get_action_dist_from_latent(latent), state

    def predict_values(self, obs: Tensor, lstm_states: Any, episode_starts: Tensor) -> Tensor:  # type: ignore[override]
        return self.value_net(self._latent(obs, lstm_states, episode_starts)[0])

    def evaluate_actions(self, obs: Tensor, actions: Tensor, lstm_states: Any, episode_starts: Tensor) -> Any:  # type: ignore[override]
        latent, _ = self._latent(obs, lstm_states.pi, episode_starts)
        choice = self._get_action_dist_from_latent(latent)
        return self.value_net(latent), choice.log_prob(actions), choice.entropy()


class _WholeRollouts(RecurrentRolloutBuffer):
    """A batch is the whole rollout of some envs. Cutting it into games would pad it to several times the size."""

    def get(self, batch_size: int | None = None) -> Iterator[RecurrentRolloutBufferSamples]:  # type: ignore[override]
        batches = max(1, self.buffer_size * self.n_envs // batch_size) if batch_size else 1
        for envs in np.array_split(np.random.permutation(self.n_envs), batches):
            columns = (self.actions, self.values, self.log_probs, self.advantages, self.returns, self.episode_starts)
            *rows, starts = (torch.from_numpy(column[:, envs].reshape(-1)) for column in columns)
            inputs = torch.from_numpy(self.observations[:, envs].reshape(len(starts), -1))
            state = tuple(torch.from_numpy(part[0][:, envs]) for part in (self.hidden_states_pi, self.cell_states_pi))
            yield RecurrentRolloutBufferSamples._make(
                [inputs, *rows, RNNStates(state, state), starts, torch.ones_like(starts)]
            )


class LstmPPO(RecurrentPPO):
    def _setup_model(self) -> None:
        super()._setup_model()
        self.rollout_buffer.__class__ = _WholeRollouts  # RecurrentPPO takes no buffer class


def actor_weights(policy: Any) -> dict[str, Array]:
    """What `agents.neural.agent.PolicyNetwork` needs."""
    layers = {"first": policy.features_extractor.first, "second": policy.features_extractor.second}
    layers |= {"action": policy.action_net} | ({"lstm": policy.lstm_actor} if isinstance(policy, LstmPolicy) else {})
    return {name: tensor.numpy().copy() for name, tensor in nn.ModuleDict(layers).state_dict().items()}
