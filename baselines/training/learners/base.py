"""What a stage needs of a learner, and what all learners' networks share."""

from abc import ABC, abstractmethod
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ...agents.neural.network import SHARED_GAIN
from ...memories.states import map_state, shaped_like, tensors_of
from ..config import TrainingConfig


def orthogonal(inputs: int, outputs: int, gain: float) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


class SharedLayers(nn.ModuleList):
    """The ReLU layers that read the inputs and a memory model's outputs."""

    def __init__(self, inputs: int, memory: Any, settings: dict[str, Any]) -> None:
        width, first = settings["width"], inputs + (0 if memory is None else int(memory.outputs))
        super().__init__(orthogonal(each, width, SHARED_GAIN) for each in [first] + [width] * (settings["layers"] - 1))

    def forward(self, inputs: Tensor, remembered: Tensor) -> Tensor:
        first, *others = self
        # In two products, since the inputs need no gradient.
        of_inputs, of_memory = first.weight.split([inputs.shape[1], remembered.shape[1]], 1)
        hidden = nn.functional.linear(inputs, of_inputs, first.bias).addmm_(remembered, of_memory.T).relu_()
        for layer in others:
            hidden = layer(hidden).relu_()
        return hidden


def new_optimiser(network: nn.Module, settings: dict[str, Any], **options: Any) -> Any:
    fused = all(parameter.is_floating_point() for parameter in network.parameters())  # not for complex weights
    rate, decay = settings["learning_rate"], settings["weight_decay"]
    return torch.optim.AdamW(network.parameters(), rate, weight_decay=decay, fused=fused, **options)


def update_weights(optimiser: Any, config: TrainingConfig, steps: int) -> None:
    """Take a step along the limited gradient, and clear it."""
    parameters = optimiser.param_groups[0]["params"]
    if not nn.utils.clip_grad_norm_(parameters, config.settings["max_grad_norm"]).isfinite():
        raise ValueError(
            f"the training of {config.name} diverged at step {steps:,}: its gradient is not finite. "
            "Try a lower learning_rate, or bound the memory model's state"
        )
    optimiser.step()
    for parameter in parameters:  # zero_grad does the same in twenty times the time
        parameter.grad = None


class Learner(ABC):
    """A subclass takes the config, a stage's seed, what `saved` gave at the last checkpoint, and the device.

    Its network has `layers`, `memory`, `initial_state(batch)` and the `played_layers`.
    """

    played_layers: tuple[str, ...]

    def __init__(
        self, config: TrainingConfig, network: Any, optimiser: Any, saved: dict[str, Any], device: str
    ) -> None:
        self.config, self.network, self.optimiser, self.steps = config, network, optimiser, saved.get("steps", 0)
        if saved:
            try:
                network.load_state_dict(saved["network"])
                optimiser.load_state_dict(saved["optimiser"])
            except RuntimeError as error:
                raise ValueError(f"the checkpoint does not fit this run's network: {error}") from None
        state = network.initial_state(config.settings["n_envs"])
        state = shaped_like(state, saved["memory_state"]) if "memory_state" in saved else state
        self.memory_state = map_state(lambda tensor: tensor.detach().to(device), state)

    @abstractmethod
    def rollout(self) -> dict[str, float]:
        """Play `n_steps` in each env, and learn from them. Gives figures, with "score" and "env_seconds"."""

    @abstractmethod
    def games(self) -> dict[str, Any]:
        """The running games, as tensors for a checkpoint."""

    @abstractmethod
    def close(self) -> None: ...

    def scale_learning_rate(self, share: float) -> None:
        self.optimiser.param_groups[0]["lr"] = share * self.config.settings["learning_rate"]

    def saved(self) -> dict[str, Any]:
        state = [tensor.clone(memory_format=torch.contiguous_format) for tensor in tensors_of(self.memory_state)]
        weights = {"network": self.network.state_dict(), "optimiser": self.optimiser.state_dict()}
        return {"steps": self.steps, "memory_state": state, **weights, **self.games()}

    def played_weights(self) -> dict[str, NDArray[Any]]:
        """What `agents.neural.network` needs."""
        weights, kept = self.network.state_dict().items(), ("layers", "memory", *self.played_layers)
        return {name: tensor.cpu().numpy().copy() for name, tensor in weights if name.partition(".")[0] in kept}
