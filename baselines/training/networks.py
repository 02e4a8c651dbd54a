"""The network, as a stable-baselines3 policy. The actor and the critic share all but their last layers."""

from typing import Any

from numpy.typing import NDArray

from pursuit_env.extras import needs_extra

from ..agents.neural.fused import sparse_linear
from ..agents.neural.memories import FrameStack
from ..agents.neural.network import GAINS
from ..agents.neural.policy_file import MEMORY

with needs_extra("train"):
    import torch
    from stable_baselines3.common.policies import BasePolicy
    from torch import Tensor, nn

WIDTH = 128
_CRITIC_WIDTH = 64


def _layer(inputs: int, outputs: int, gain: float) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


class MemoryPolicy(BasePolicy):
    """Two layers read the inputs and a memory model's outputs. Every loss trains that model.

    Observations are those of `TrainingEnv`, as [time, env, ...]. Only the value and the auxiliary loss read their
    privileged entries. `make_memory` takes the inputs' width. `square` is the map's rows and columns.
    """

    def __init__(
        self, observation_space: Any, action_space: Any, schedule: Any, use_sde: bool, make_memory: Any, square: Any
    ) -> None:
        super().__init__(observation_space, action_space)
        widths = {name: space.shape[0] for name, space in observation_space.items() if space.shape}
        memory = make_memory(widths["inputs"]) if make_memory else None
        # A checkpoint's optimiser lists the weights in this order.
        self.first = _layer(widths["inputs"] + (0 if memory is None else int(memory.outputs)), WIDTH, GAINS["first"])
        self.second = _layer(WIDTH, WIDTH, GAINS["second"])
        self.action = _layer(WIDTH, int(action_space.n), GAINS["action"])
        self.value = _layer(_CRITIC_WIDTH if "hidden" in widths else WIDTH, 1, 1.0)
        self.memory = memory
        self.critic = _layer(WIDTH + widths["hidden"], _CRITIC_WIDTH, 2**0.5) if "hidden" in widths else None
        predicted = sum(square) if "target" in widths else widths.get("belief")
        self.prediction: Any = _layer(WIDTH, predicted, 0.01) if predicted else None
        self._square = square
        fused = all(parameter.is_floating_point() for parameter in self.parameters())  # not for complex weights
        self.optimizer = torch.optim.Adam(self.parameters(), schedule(1), eps=1e-5, fused=fused)

    def initial_state(self, batch: int) -> Any:
        return () if self.memory is None else self.memory.initial_state(batch)

    def _latent(self, observations: dict[str, Tensor], state: Any) -> tuple[Tensor, Any]:
        """Its rows run through the envs, and then through time."""
        inputs, first = observations["inputs"], self.first
        if self.memory is None:
            hidden = sparse_linear(inputs.flatten(0, 1), first.weight, first.bias)
        else:
            remembered, state = self.memory(inputs, state, observations["starts"].bool())
            inputs, remembered = inputs.flatten(0, 1), remembered.flatten(0, 1)
            if isinstance(self.memory, FrameStack):  # as sparse as the inputs are
                hidden = sparse_linear(torch.cat([inputs, remembered], 1), first.weight, first.bias)
            else:
                of_inputs, of_memory = first.weight.split([inputs.shape[1], remembered.shape[1]], 1)
                hidden = sparse_linear(inputs, of_inputs, first.bias).addmm_(remembered, of_memory.T)
        return self.second(hidden.relu_()).relu_(), state

    def forward(self, observations: dict[str, Tensor], state: Any) -> tuple[Tensor, Tensor, Any]:
        """The actions' logits with the value after them, the last shared layer, and the next state."""
        latent, state = self._latent(observations, state)
        if self.critic is None:
            weight, bias = (
                torch.cat([self.action.weight, self.value.weight]),
                torch.cat([self.action.bias, self.value.bias]),
            )
            return nn.functional.linear(latent, weight, bias), latent, state
        informed = self.critic(torch.cat([latent, observations["hidden"].flatten(0, 1)], 1)).relu_()
        return torch.cat([self.action(latent), self.value(informed)], 1), latent, state

    def auxiliary_loss(self, latent: Tensor, observations: dict[str, Tensor]) -> Tensor:
        """The cross-entropy from the exact belief, or from the target's row and its column."""
        predicted = self.prediction(latent)
        if "belief" in observations:
            return nn.functional.cross_entropy(predicted, observations["belief"].flatten(0, 1))
        row_and_col = zip(predicted.split(self._square, 1), observations["target"].flatten(0, 1).long().T, strict=True)
        return sum(nn.functional.cross_entropy(logits, truth) for logits, truth in row_and_col)

    def _predict(self, observation: Any, deterministic: bool = False) -> Tensor:
        raise TypeError("this network only trains: its policy.npz plays, through baselines.make")

    def actor_weights(self) -> dict[str, NDArray[Any]]:
        """What `agents.neural.network.PolicyNetwork` needs."""
        weights = self.state_dict().items()
        return {name: tensor.cpu().numpy().copy() for name, tensor in weights if name.startswith((*GAINS, MEMORY))}
