"""The linear decoder."""

import numpy as np

from pursuit_env.game.arrays import Features

from .examples import Examples, sample_of
from .network import Backward, Network

_DAMPING = 0.01  # of the whitening, so that it does not blow up directions that hardly vary
_FLOORS = (1e-3, 1e-6, 1e-9, 1e-12, 1e-16, 1e-20, 1e-30, 1e-45, 1e-100, 1e-300)  # added before a belief's log


class Linear(Network):
    """Each square's logit is a linear function of the whitened inputs and features.

    It starts from the mean belief, or from a regression to the log-belief if that is better on the validation
    examples: descent is slow to reach steep weights.
    """

    def __init__(self, training: Examples, validation: Examples) -> None:
        sample = training.rows(sample_of(len(training.beliefs)))
        joined = np.hstack([sample.inputs, sample.features])
        self._mean = joined.mean(0)
        joined -= self._mean
        variances, directions = np.linalg.eigh((joined.T @ joined).astype(float) / len(joined))
        self._whitening = (directions / np.sqrt(np.abs(variances) + _DAMPING)).astype(np.float32)

        squares = training.beliefs.shape[1]
        mean_belief = (training.beliefs.sum(0) + 1 / squares) / (training.water.sum(0) + 1)
        starts = [[np.log(mean_belief).astype(np.float32), np.zeros((len(variances), squares), np.float32)]]
        if len(variances):
            starts += self._regressions(sample)
        losses = []
        for weights in starts:
            self.weights = weights
            losses.append(self.loss(validation))
        self.weights = starts[np.nanargmin(losses)]

    def _whitened(self, examples: Examples) -> Features:
        return (np.hstack([examples.inputs, examples.features]) - self._mean) @ self._whitening

    def _regressions(self, sample: Examples) -> list[list[Features]]:
        whitened, is_zero, fits = self._whitened(sample), sample.beliefs == 0, []
        gram = (whitened.T @ whitened).astype(float)
        inverse = np.linalg.inv(gram + 1e-6 * len(whitened) * np.eye(len(gram)))
        for floor in _FLOORS:
            logs = np.log(sample.beliefs + np.float32(max(floor, 1e-45)))
            logs[is_zero] = np.log(floor)
            bias = logs.mean(0)
            fits.append([bias, (inverse @ (whitened.T @ (logs - bias))).astype(np.float32)])
        return fits

    def forward(self, examples: Examples) -> tuple[Features, Backward]:
        whitened, (bias, matrix) = self._whitened(examples), self.weights
        return whitened @ matrix + bias, lambda errors: [errors.sum(0), whitened.T @ errors]
