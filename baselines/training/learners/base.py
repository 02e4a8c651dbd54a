"""What a stage needs of a learner, and what all learners' networks share."""

import math
from abc import ABC, abstractmethod
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from pursuit_env.errors import InputValueError

from ...agents.neural.network import SHARED_GAIN
from ...memories.devices import seeded_torch
from ...memories.handling import as_array, load_arrays, materialised, new_optimiser
from ...memories.interface import MemoryModel
from ...memories.states import map_state, shaped_like, tensors_of
from ..config import TrainingConfig
from ..games import TrainingGames


def orthogonal(inputs: int, outputs: int, gain: float) -> nn.Linear:
    """Make a linear layer with orthogonal weights and no bias at first."""
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


def new_memory(config: TrainingConfig, device: str) -> MemoryModel:
    """Make the config's memory model with new weights. It is on the device before its first call."""
    model = config.memory_class(config.input_width, **config.model.options)
    model = materialised(model, config.input_width, device)
    if config.settings["freeze_memory"]:
        model.requires_grad_(False)
    return model


class SharedLayers(nn.ModuleList):
    """The ReLU layers that read the inputs and a memory model's outputs."""

    def __init__(self, inputs: int, memory: MemoryModel | None, settings: dict[str, Any]) -> None:
        super().__init__()
        width = settings["width"]
        memory_outputs = 0 if memory is None else int(memory.outputs)
        self.append(orthogonal(inputs + memory_outputs, width, SHARED_GAIN))
        for _ in range(settings["layers"] - 1):
            self.append(orthogonal(width, width, SHARED_GAIN))

    def forward(self, inputs: Tensor, remembered: Tensor) -> Tensor:
        first, *others = self
        # In two products, since the inputs need no gradient.
        input_weight, memory_weight = first.weight.split([inputs.shape[1], remembered.shape[1]], dim=1)
        hidden = nn.functional.linear(inputs, input_weight, first.bias)
        hidden = hidden.addmm_(remembered, memory_weight.T).relu_()
        for layer in others:
            hidden = layer(hidden).relu_()
        return hidden


class DivergedError(InputValueError):
    """A gradient is not finite."""


def update_weights(optimiser: torch.optim.Optimizer, config: TrainingConfig, steps: int) -> None:
    """Take a step along the limited gradient, and clear it."""
    parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    if not nn.utils.clip_grad_norm_(parameters, config.settings["max_grad_norm"]).isfinite():
        raise DivergedError(
            f"the training of {config.name} diverged at step {steps:,}: its gradient is not finite. "
            "Look in the memory model for a state with no bound, or a root or logarithm whose argument can reach 0. "
            "If it has none, try a lower rate, with `--set learning_rate=X`"
        )
    optimiser.step()
    for parameter in parameters:  # zero_grad does the same in twenty times the time
        parameter.grad = None


def set_training_mode(network: nn.Module, config: TrainingConfig) -> None:
    """Turn on dropout and the like, except in a frozen memory model."""
    network.train()
    if config.settings["freeze_memory"]:
        network.memory.eval()


class Learner(ABC):
    """An algorithm that trains a network, one rollout at a time.

    A subclass takes the config, a stage's seed, what `saved` gave at the last checkpoint with the training
    "seed", and the device. Its network has `layers`, `memory`, `initial_state(batch)` and the `played_layers`.
    """

    played_layers: tuple[str, ...]  # the network's own layers that a stored policy needs
    games: TrainingGames | None = None  # that go on in the next stage

    def __init__(
        self, config: TrainingConfig, network: nn.Module, saved: dict[str, Any], device: str, **adam: Any
    ) -> None:
        self.config = config
        self.network = network
        self.device = device
        self.steps = saved.get("steps", 0)
        settings = config.settings
        self.optimiser = new_optimiser(
            network, settings["learning_rate"], weight_decay=settings["weight_decay"], **adam
        )
        if "pretrained" in saved:
            load_arrays(network.memory, {name: tensor.numpy() for name, tensor in saved["pretrained"].items()})
        if "network" in saved:
            self._load_weights(saved)
        state = network.initial_state(settings["n_envs"])
        if "memory_state" in saved:
            state = shaped_like(state, saved["memory_state"])
        self.memory_state = map_state(lambda tensor: tensor.detach().to(device), state)

    def _load_weights(self, saved: dict[str, Any]) -> None:
        """Give the network and the optimiser what a checkpoint holds of them."""
        for moments in saved["optimiser"]["state"].values():  # format 2 kept a weight's own strides
            moments |= {name: tensor.contiguous() for name, tensor in moments.items()}
        try:
            self.network.load_state_dict(saved["network"])
            self.optimiser.load_state_dict(self._with_our_groups(saved["optimiser"]))
        except (RuntimeError, ValueError) as error:
            raise InputValueError(f"the checkpoint does not fit this run's network: {error}") from None

    def _with_our_groups(self, stored: dict[str, Any]) -> dict[str, Any]:
        """Split a stored optimiser's one group of weights, as ours is where some are exempt from weight decay."""
        if len(stored["param_groups"]) == len(self.optimiser.param_groups):
            return stored
        (only_group,) = stored["param_groups"]
        numbers = {id(parameter): number for number, parameter in enumerate(self.network.parameters())}
        groups = []
        for group in self.optimiser.param_groups:
            members = [numbers[id(parameter)] for parameter in group["params"]]
            groups.append(only_group | {"params": members, "weight_decay": group["weight_decay"]})
        return stored | {"param_groups": groups}

    @abstractmethod
    def rollout(self) -> dict[str, float]:
        """Play `n_steps` in each env, and learn from them. Gives figures, one of which is the "score"."""

    def take_env_seconds(self) -> float:
        """The processor time of the game's own steps since the last call, or NaN if that was not kept."""
        return self.games.take_seconds() if self.games else math.nan

    def close(self) -> None:  # noqa: B027
        """Free what the garbage collector would be slow to."""

    def memory_as_played(self) -> MemoryModel:
        """Give a copy of the memory model on the device, made as a player makes it."""
        weights = {name: as_array(tensor) for name, tensor in self.network.memory.state_dict().items()}
        with seeded_torch(0, self.device):  # so that training's own random numbers do not move
            model = new_memory(self.config, self.device)
        load_arrays(model, weights)
        return model

    def scale_learning_rate(self, share: float) -> None:
        """Set the learning rate to a share of the one in the settings."""
        for group in self.optimiser.param_groups:
            group["lr"] = share * self.config.settings["learning_rate"]

    def saved(self) -> dict[str, Any]:
        """Give all that a checkpoint needs of this learner."""
        state_tensors = tensors_of(self.memory_state)
        return {
            "steps": self.steps,
            "memory_state": [tensor.clone(memory_format=torch.contiguous_format) for tensor in state_tensors],
            "episodes": [torch.tensor(array) for array in self.games.episodes()] if self.games else [],
            "network": self.network.state_dict(),
            "optimiser": self.optimiser.state_dict(),
        }

    def played_weights(self) -> dict[str, NDArray[Any]]:
        """Give the weights that a stored policy needs, which leave out those of a critic."""
        layers = ("layers", "memory", *self.played_layers)
        weights = self.network.state_dict()
        return {name: as_array(tensor) for name, tensor in weights.items() if name.partition(".")[0] in layers}
