"""The forward pass of a stored network. With no memory model, or an LSTM on the CPU, it needs no torch."""

import dataclasses
from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Protocol

import numpy as np

from pursuit_env.errors import InputValueError
from pursuit_env.game.actions import WINDOW
from pursuit_env.game.arrays import Features, Flags, Floats, Ints
from pursuit_env.game.encoding.inputs import input_width
from pursuit_env.game.rules import Rules

from ..device import CPU, Device
from .kinds import ClassOrPlace, ModelSpec
from .policy_file import MEMORY, SavedPolicy

# The gains of a layer's orthogonal weights, before training.
SHARED_GAIN = 2**0.5
HEAD_GAIN = 0.01


def width_for(model: ModelSpec, rules: Rules) -> int:
    """The number of inputs that a model's network has in a game."""
    return input_width(rules, last_move=model.has_memory_model, belief=model.sees_exact_belief)


def land_in(rules: Rules, views: Ints) -> Flags:
    """Which squares are land in each game, as [game, square]."""
    squares = rules.rows * rules.cols
    if rules.generated:
        return views[:, -squares:] > 0  # a view ends with its map
    return np.broadcast_to(rules.land.ravel(), (len(views), squares))


def _linear(weights: dict[str, Floats], layer: str, values: Floats, part: str = "") -> Floats:
    return values @ weights[f"{layer}.weight{part}"].T + weights[f"{layer}.bias{part}"]


def _sigmoid(values: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * values)


class PlayedMemory(Protocol):
    """A stored memory model, on numpy's arrays. Each kind has a state of its own form."""

    parameters: int
    outputs: int

    def initial_state(self, size: int) -> Any: ...

    def run(self, inputs: Features, state: Any, slots: Ints, starts: Flags) -> Floats:
        """The outputs, [time, slot, output], for some slots, whose part of the state changes in place."""

    def flattened(self, state: Any) -> Floats:
        """The state as [game, number]."""


class _NoMemory:
    parameters = 0
    outputs = 0

    def initial_state(self, size: int) -> Floats:
        return np.zeros((size, 0))

    def run(self, inputs: Features, state: Floats, slots: Ints, starts: Flags) -> Floats:
        return np.zeros((*starts.shape, 0))

    def flattened(self, state: Floats) -> Floats:
        return state


class _Lstm:
    """An LSTM in numpy. Its state is its output and its cell: [2, game, unit]."""

    def __init__(self, weights: dict[str, Floats]) -> None:
        self._weights = weights
        self.parameters = sum(array.size for array in weights.values())
        self.outputs = weights["lstm.weight_hh_l0"].shape[1]

    def initial_state(self, size: int) -> Floats:
        return np.zeros((2, size, self.outputs))

    def run(self, inputs: Features, state: Floats, slots: Ints, starts: Flags) -> Floats:
        output, cell = state[:, slots]
        outputs = []
        for step, start in zip(inputs, starts, strict=True):
            output = output * ~start[:, None]
            cell = cell * ~start[:, None]
            gates = _linear(self._weights, "lstm", step, "_ih_l0") + _linear(self._weights, "lstm", output, "_hh_l0")
            write, keep, news, show = np.split(gates, 4, axis=1)
            cell = _sigmoid(keep) * cell + _sigmoid(write) * np.tanh(news)
            output = _sigmoid(show) * np.tanh(cell)
            outputs.append(output)
        state[:, slots] = output, cell
        return np.stack(outputs)

    def flattened(self, state: Floats) -> Floats:
        return np.hstack(tuple(state))


def _untrained(policy: SavedPolicy, heads: tuple[str, ...]) -> SavedPolicy:
    """The policy with its layers and any LSTM drawn anew, as training first draws them."""
    generator = np.random.default_rng(policy.seed)
    weights = dict(policy.weights)
    gains = dict.fromkeys(policy.shared_layers, SHARED_GAIN) | dict.fromkeys(heads, HEAD_GAIN)
    for layer, gain in gains.items():
        left, _, right = np.linalg.svd(generator.normal(size=weights[f"{layer}.weight"].shape), full_matrices=False)
        weights[f"{layer}.weight"] = gain * left @ right
        weights[f"{layer}.bias"] = np.zeros(len(left))
    if policy.model.memory == "lstm":
        size = policy.memory_weights["lstm.weight_hh_l0"].shape[1]
        for name, array in policy.memory_weights.items():
            weights[MEMORY + name] = generator.uniform(-(size**-0.5), size**-0.5, array.shape)
        keep = np.linspace(-1, 4, size)
        weights[MEMORY + "lstm.bias_ih_l0"][: 2 * size] = np.r_[-keep, keep]
    return dataclasses.replace(policy, weights=weights)


class NetworkState(NamedTuple):
    """A network's state in each game of a batch. It changes in place."""

    memory: Any  # the model's state
    outputs: Floats  # the model's, at the last step
    steps: Ints  # so far in the episode


class StoredNetwork(ABC):
    """The memory model and the shared layers. A subclass adds its `heads`, `choices` and `logits`.

    Only the memory model runs on the `device`. The layers around it are small, and stay in numpy.
    """

    heads: tuple[str, ...]

    def __init__(
        self,
        policy: SavedPolicy,
        rules: Rules,
        moved: ClassOrPlace | None = None,
        untrained: bool = False,
        device: Device = CPU,
    ) -> None:
        self._name = policy.name
        self._rows = rules.rows
        self._cols = rules.cols
        self.device = device if policy.model.has_memory_model else CPU
        width = width_for(policy.model, rules)
        self.memory: PlayedMemory = _NoMemory()
        is_numpy_lstm = policy.model.memory == "lstm" and device.uses_double
        if policy.model.has_memory_model and not is_numpy_lstm:
            from .torch_memory import TorchMemory

            self.memory = TorchMemory(policy, width, moved, untrained, device)
        try:
            policy = _untrained(policy, self.heads) if untrained else policy
            self._weights = policy.weights
            self._layers = policy.shared_layers
            if is_numpy_lstm:
                self.memory = _Lstm(policy.memory_weights)
            self.state_floats = self.device.call(self._try_a_step, width)
        except (KeyError, IndexError, ValueError) as error:
            raise InputValueError(f"this {policy.model.kind} policy's weights are damaged: {error}") from None
        around = (array.size for name, array in policy.weights.items() if not name.startswith(MEMORY))
        self.parameters = self.memory.parameters + sum(around)

    def _try_a_step(self, width: int) -> int:
        """Count the floats in one game's state after a step. It raises an error if the weights do not fit together."""
        state = self.begin(1)
        inputs = np.zeros((1, 1, width), np.float32)
        remembered = self.remember(inputs, state, slots=np.arange(1), starts=np.ones((1, 1), np.bool_))
        logits = self.logits(inputs[0], remembered[0])
        if logits.shape != (1, self.choices):
            raise InputValueError(f"its output has shape {logits.shape}")
        return self.memory.flattened(state.memory).size

    def begin(self, size: int) -> NetworkState:
        outputs = np.zeros((size, self.memory.outputs))
        return NetworkState(self.memory.initial_state(size), outputs, np.zeros(size, np.int64))

    def remember(self, inputs: Features, state: NetworkState, slots: Ints, starts: Flags) -> Floats:
        """The memory model's outputs for some steps of some slots. All three arrays are [time, slot, ...]."""
        outputs = self.memory.run(inputs, state.memory, slots, starts)
        for start, of_step in zip(starts, outputs, strict=True):
            is_finite = np.isfinite(of_step).all(axis=1)
            steps = state.steps[slots] * ~start + 1
            state.steps[slots] = steps
            if not is_finite.all():
                raise InputValueError(
                    f"the memory model of {self._name} gives numbers that are not finite at step "
                    f"{steps[~is_finite].min():,} of an episode: bound its state"
                )
        state.outputs[slots] = outputs[-1]
        return outputs

    def _latent(self, inputs: Features, remembered: Floats) -> Floats:
        hidden = np.hstack([inputs, remembered])
        for layer in self._layers:
            hidden = np.maximum(_linear(self._weights, layer, hidden), 0)
        return hidden

    @property
    @abstractmethod
    def choices(self) -> int:
        """How many logits it gives."""

    @abstractmethod
    def logits(self, inputs: Features, remembered: Floats) -> Floats:
        """The logits of some decisions, from a row of inputs and a row of the memory model's outputs for each."""


class PolicyNetwork(StoredNetwork):
    """A network with a logit for each offset."""

    heads = ("action",)

    @property
    def choices(self) -> int:
        return WINDOW * WINDOW

    def logits(self, inputs: Features, remembered: Floats) -> Floats:
        return _linear(self._weights, "action", self._latent(inputs, remembered))


class FilterNetwork(StoredNetwork):
    """A network with a logit for each square, land included."""

    heads = ("squares", "lines")

    @property
    def choices(self) -> int:
        return self._rows * self._cols

    def logits(self, inputs: Features, remembered: Floats) -> Floats:
        latent = self._latent(inputs, remembered)
        lines = _linear(self._weights, "lines", np.hstack([latent, remembered]))
        rows, cols = np.split(lines, [self._rows], axis=1)
        of_row_and_column = (rows[:, :, None] + cols[:, None]).reshape(-1, self.choices)
        return _linear(self._weights, "squares", latent) + of_row_and_column


def log_beliefs(logits: Floats, land: Flags) -> Floats:
    """The log-probability of each water cell, as [decision, cell], from the logits and land of all squares."""
    of_cells = logits[~land].reshape(len(logits), -1 if len(logits) else 1)
    shifted = of_cells - of_cells.max(1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(1, keepdims=True))
