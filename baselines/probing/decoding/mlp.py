"""The default decoder."""

import numpy as np

from pursuit_env.game.arrays import Features, Ints
from pursuit_env.game.rules import Rules

from .examples import Examples
from .network import Backward, Network

_UNITS = 128
_WAVES, _CROSSED_WAVES = 8, 4  # half-waves across the map: along one axis, and along both at once
_WAVE_HEIGHT = 0.3  # beside the parabolas, so that a fit prefers those
_GREATEST_REACH = 7  # of the window
_FEATURES_LENGTH = 4.0  # whatever their width, so that they do not drown the inputs


def _surfaces(rules: Rules) -> Features:
    """[surface, square]: the row, the column, their squares, and slow cosines."""
    rows, cols = np.indices((rules.rows, rules.cols)).reshape(2, -1) + 0.5
    unit = max(rules.rows, rules.cols) / 4
    down, across = (rows - rules.rows / 2) / unit, (cols - rules.cols / 2) / unit
    waves = [
        _WAVE_HEIGHT * np.cos(np.pi * first * rows / rules.rows) * np.cos(np.pi * second * cols / rules.cols)
        for first, second in np.ndindex(_WAVES + 1, _WAVES + 1)
        if first + second and (first * second == 0 or max(first, second) <= _CROSSED_WAVES)
    ]
    return np.array([down, across, down**2, across**2, *waves], np.float32)


def _windows(rules: Rules) -> Ints:
    """[square, place]: the squares round each one, a little beyond the sonar. Off the map is one past the last."""
    reach = min(rules.sonar_range + 1, _GREATEST_REACH)
    squares = np.arange(rules.rows * rules.cols).reshape(rules.rows, rules.cols)
    padded = np.pad(squares, reach, constant_values=squares.size)
    return np.lib.stride_tricks.sliding_window_view(padded, (2 * reach + 1,) * 2).reshape(squares.size, -1)


class Mlp(Network):
    """Two ReLU layers give the weights of a few smooth surfaces, and a logit for each square near the attacker.

    A belief is smooth but for the edges that readings cut round the attacker. Outputs of these two kinds carry what is
    learnt in one place over to the others, where a free logit for each square needs far more games.
    """

    decay = 0.3

    def __init__(self, rules: Rules, training: Examples, generator: np.random.Generator) -> None:
        self._surfaces, self._windows = _surfaces(rules), _windows(rules)
        inputs, features = training.inputs.shape[1], training.features.shape[1]
        outputs = len(self._surfaces) + self._windows.shape[1]
        self._scale = _FEATURES_LENGTH / max(features, 1) ** 0.5
        # The features' weights begin at 0, so a memory and its controls begin as the same decoder.
        first = np.vstack([generator.normal(0, 0.3, (inputs, _UNITS)), np.zeros((features, _UNITS))])
        second = generator.normal(0, (2 / _UNITS) ** 0.5, (_UNITS, _UNITS))
        biases = [np.zeros(width) for width in (_UNITS, _UNITS, outputs, len(self._windows))]
        self.weights = [array.astype(np.float32) for array in (first, second, np.zeros((_UNITS, outputs)), *biases)]

    def forward(self, examples: Examples) -> tuple[Features, Backward]:
        first, second, last, first_bias, second_bias, last_bias, square_bias = self.weights
        seen = np.hstack([examples.inputs, self._scale * examples.features])
        lower = np.maximum(seen @ first + first_bias, 0)
        upper = np.maximum(lower @ second + second_bias, 0)
        smooth, near = np.hsplit(upper @ last + last_bias, [len(self._surfaces)])
        padded = np.zeros((len(seen), len(square_bias) + 1), np.float32)
        places = self._windows[examples.attackers] + padded.shape[1] * np.arange(len(seen))[:, None]
        padded.ravel()[places] = near

        def backward(errors: Features) -> list[Features]:
            padded[:, :-1], padded[:, -1] = errors, 0
            at_last = np.hstack([errors @ self._surfaces.T, padded.take(places)])
            at_second = at_last @ last.T * (upper > 0)
            at_first = at_second @ second.T * (lower > 0)
            biases = [part.sum(0) for part in (at_first, at_second, at_last, errors)]
            return [seen.T @ at_first, lower.T @ at_second, upper.T @ at_last, *biases]

        return smooth @ self._surfaces + square_bias + padded[:, :-1], backward
