"""The forward pass of a stored network. With no memory model, or an LSTM, it needs no torch."""

import dataclasses
from typing import Any

import numpy as np

from pursuit_env.game.actions import WINDOW
from pursuit_env.game.arrays import Features, Flags, Floats, Ints
from pursuit_env.game.encoding.inputs import input_width
from pursuit_env.game.rules import Rules

from .kinds import BELIEF, has_memory_model, model_of
from .policy_file import MEMORY, SavedPolicy

SHARED_GAIN, HEAD_GAIN = 2**0.5, 0.01  # of a layer's orthogonal weights, before training


def width_for(kind: str, rules: Rules) -> int:
    return input_width(rules, last_move=has_memory_model(kind), belief=kind == BELIEF)


def _linear(weights: dict[str, Floats], layer: str, values: Any, part: str = "") -> Floats:
    return values @ weights[f"{layer}.weight{part}"].T + weights[f"{layer}.bias{part}"]


def _sigmoid(values: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * values)


class _NoMemory:
    parameters = 0

    def initial_state(self, size: int) -> Floats:
        return np.zeros((size, 0))

    def step(self, inputs: Features, state: Floats, slots: Ints, starts: Flags) -> Floats:
        """The outputs for some slots, whose part of the state changes in place."""
        return state[slots]

    def flattened(self, state: Floats) -> Floats:
        return state


class _Lstm:
    """Its state is its output and its cell: [2, game, unit]."""

    def __init__(self, weights: dict[str, Floats]) -> None:
        self._weights, self.parameters = weights, sum(array.size for array in weights.values())

    def initial_state(self, size: int) -> Floats:
        return np.zeros((2, size, len(self._weights["lstm.weight_hh_l0"].T)))

    def step(self, inputs: Features, state: Floats, slots: Ints, starts: Flags) -> Floats:
        state[:, slots[starts]] = 0
        output, cell = state[:, slots]
        gates = _linear(self._weights, "lstm", inputs, "_ih_l0") + _linear(self._weights, "lstm", output, "_hh_l0")
        write, keep, news, show = np.split(gates, 4, axis=1)
        state[1, slots] = cell = _sigmoid(keep) * cell + _sigmoid(write) * np.tanh(news)
        state[0, slots] = output = _sigmoid(show) * np.tanh(cell)
        return output

    def flattened(self, state: Floats) -> Floats:
        return np.hstack(tuple(state))


def _untrained(policy: SavedPolicy) -> SavedPolicy:
    """The layers and any LSTM, drawn as training first draws them."""
    generator, weights = np.random.default_rng(policy.seed), dict(policy.weights)
    for layer, gain in (dict.fromkeys(policy.shared_layers, SHARED_GAIN) | {"action": HEAD_GAIN}).items():
        left, _, right = np.linalg.svd(generator.normal(size=weights[f"{layer}.weight"].shape), full_matrices=False)
        weights[f"{layer}.weight"], weights[f"{layer}.bias"] = gain * left @ right, np.zeros(len(left))
    if model_of(policy.kind) == "lstm":
        bound = len(policy.memory_weights["lstm.weight_hh_l0"].T) ** -0.5
        for name, array in policy.memory_weights.items():
            weights[MEMORY + name] = generator.uniform(-bound, bound, array.shape)
    return dataclasses.replace(policy, weights=weights)


class PolicyNetwork:
    def __init__(self, policy: SavedPolicy, width: int, moved: Any = None, untrained: bool = False) -> None:
        self.memory: Any = _NoMemory()
        if has_memory_model(policy.kind) and model_of(policy.kind) != "lstm":
            from .torch_memory import TorchMemory

            self.memory = TorchMemory(policy, width, moved, untrained)
        try:
            policy = _untrained(policy) if untrained else policy
            self._weights, self._layers = policy.weights, policy.shared_layers
            if model_of(policy.kind) == "lstm":
                self.memory = _Lstm(policy.memory_weights)
            state = self.memory.initial_state(1)
            trial = self.logits(np.zeros((1, width), np.float32), state, np.arange(1), np.ones(1, np.bool_))
            if trial.shape != (1, WINDOW * WINDOW):
                raise ValueError(f"its output has shape {trial.shape}")
        except (KeyError, ValueError) as error:
            raise ValueError(f"this {policy.kind} policy's weights are damaged: {error}") from None
        self.state_floats = self.memory.flattened(state).size
        around = (array.size for name, array in policy.weights.items() if not name.startswith(MEMORY))
        self.parameters = self.memory.parameters + sum(around)

    def logits(self, inputs: Features, state: Any, slots: Ints, starts: Flags) -> Floats:
        """The offsets' logits in some slots. `inputs` and `starts` have a row for each of those."""
        hidden = np.hstack([inputs, self.memory.step(inputs, state, slots, starts)])
        for layer in self._layers:
            hidden = np.maximum(_linear(self._weights, layer, hidden), 0)
        return _linear(self._weights, "action", hidden)
