"""What the decoders share: a softmax over the water, its loss, and gradient descent on that."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from pursuit_env.game.arrays import Features, Flags, Floats

from .examples import CHUNK, Examples

Backward = Callable[[Features], list[Features]]  # from the gradient of the logits to that of each weight

_EPOCHS, _RATE, _WARM_UP = 16, 0.008, 30
_BATCHES, _BATCH_SIZES = 100, (16, 256)  # few games are cut into smaller batches, so that they get enough steps
_LAND_LOGIT = -1e4
_LEAST_LOGIT = -40  # below the greatest. Subnormal numbers are very slow


def _on_water(logits: Features, water: Flags) -> Features:
    """Shifted so that the greatest is 0."""
    logits = np.where(water, logits, np.float32(_LAND_LOGIT))
    logits -= logits.max(1, keepdims=True)
    return logits


class _AdamW:
    def __init__(self, weights: list[Features], decay: float) -> None:
        self._weights, self._decay, self.steps = weights, decay, 0
        self._moments = [(np.zeros_like(array), np.zeros_like(array)) for array in weights]

    def step(self, gradients: list[Features], share_of_rate: float) -> None:
        self.steps += 1
        rate = share_of_rate * _RATE * (1 - 0.99**self.steps) ** 0.5 / (1 - 0.9**self.steps)
        for array, (mean, square), gradient in zip(self._weights, self._moments, gradients, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            array -= rate * mean / (np.sqrt(square) + 1e-5)
            if array.ndim > 1:
                array *= 1 - share_of_rate * self._decay


class Network(ABC):
    weights: list[Features]
    decay = 0.0  # the share of each matrix that weight decay takes in an epoch

    @abstractmethod
    def forward(self, examples: Examples) -> tuple[Features, Backward]:
        """The logits, [decision, square]."""

    def beliefs(self, examples: Examples) -> Floats:
        """[decision, square]. No water is ruled out, so that the bits stay finite."""
        beliefs = np.empty(examples.water.shape)
        for rows in (slice(first, first + CHUNK) for first in range(0, len(beliefs), CHUNK)):
            part = examples.rows(rows)
            logits = _on_water(self.forward(part)[0], part.water).astype(float)
            beliefs[rows] = np.exp(np.maximum(logits, -100)) * part.water
        beliefs /= beliefs.sum(1, keepdims=True)
        return beliefs

    def loss(self, examples: Examples) -> float:
        """The mean cross-entropy."""
        logits = _on_water(self.forward(examples)[0], examples.water)
        totals = np.exp(np.maximum(logits, _LEAST_LOGIT)).sum(1)
        return float((np.log(totals) - (examples.beliefs * logits).sum(1)).mean(dtype=float))

    def gradients(self, batch: Examples) -> list[Features]:
        """Of the summed cross-entropy."""
        logits, backward = self.forward(batch)
        errors = np.exp(np.maximum(_on_water(logits, batch.water), _LEAST_LOGIT))
        errors /= errors.sum(1, keepdims=True)
        errors -= batch.beliefs
        return backward(errors)

    def fit(self, training: Examples, validation: Examples, generator: np.random.Generator) -> None:
        """Descend, and keep the weights of the epoch that is best on the validation examples."""
        size = len(training.beliefs)
        batches = -(-size // int(np.clip(size // _BATCHES, *_BATCH_SIZES)))
        optimiser = _AdamW(self.weights, self.decay / batches)
        least, best = self.loss(validation), [array.copy() for array in self.weights]
        for _ in range(_EPOCHS):
            for rows in np.array_split(generator.permutation(size), batches):
                warming, cooling = (optimiser.steps + 1) / _WARM_UP, 2 - 2 * optimiser.steps / (_EPOCHS * batches)
                optimiser.step(self.gradients(training.rows(rows)), min(warming, 1, cooling))
            if (loss := self.loss(validation)) < least:
                least, best = loss, [array.copy() for array in self.weights]
        self.weights = best
