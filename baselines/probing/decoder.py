"""A decoder from features to a belief over the squares, fitted with numpy alone."""

from typing import NamedTuple

import numpy as np

from pursuit_env.game.arrays import Features, Flags, Floats

DECODERS = ("linear", "mlp")
HIDDEN_UNITS = 256
_BATCH, _RATE, _MOST_EPOCHS, _HALVINGS = 256, 0.01, 60, 4
_DAMPING = 0.01  # of the whitening, so that it does not blow up directions that hardly vary
_WIDEST, _KEPT_DIRECTIONS = 1024, 512  # wider features are cut down to so many of their principal directions
_GAIN = 0.002  # in nats. An epoch that gains less on the validation games halves the rate
_FLOORS = (1e-3, 1e-6, 1e-9, 1e-12, 1e-16, 1e-20, 1e-30, 1e-45, 1e-100, 1e-300)  # added before a belief's log
_LAND_LOGIT = -1e4
_CHUNK = 4096


class Examples(NamedTuple):
    features: Features  # [decision, width]
    beliefs: Features  # [decision, square]
    water: Flags  # the same


class _Adam:
    def __init__(self, weights: list[Features]) -> None:
        self._weights, self._steps = weights, 0
        self._moments = [(np.zeros_like(array), np.zeros_like(array)) for array in weights]

    def step(self, gradients: list[Features], rate: float) -> None:
        self._steps += 1
        rate *= (1 - 0.999**self._steps) ** 0.5 / (1 - 0.9**self._steps)
        for array, (mean, square), gradient in zip(self._weights, self._moments, gradients, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient * gradient - square)
            array -= rate * mean / (np.sqrt(square) + 1e-7)


class Decoder:
    """A softmax over the water of a linear map, to which "mlp" adds a ReLU layer. It minimises the KL divergence.

    It starts from the mean belief, and keeps the weights that are best on the validation examples.
    """

    def __init__(self, kind: str, training: Examples, validation: Examples, generator: np.random.Generator) -> None:
        self._learn_scaling(training.features, generator)
        training, validation = (part._replace(features=self._scaled(part.features)) for part in (training, validation))
        width, squares = training.features.shape[1], training.beliefs.shape[1]
        hidden = HIDDEN_UNITS * (kind == "mlp" and width > 0)
        mean_belief = (training.beliefs.sum(0) + 1 / squares) / (training.water.sum(0) + 1)
        self._weights = [
            array.astype(np.float32)
            for array in (
                np.log(mean_belief),
                np.zeros((width + hidden, squares)),
                np.zeros(hidden),
                generator.normal(0, max(width, 1) ** -0.5, (width, hidden)),
            )
        ]
        if width:
            self._try_least_squares(training, validation)
        self._fit(training, validation, generator)

    def _learn_scaling(self, features: Features, generator: np.random.Generator) -> None:
        self._mean, spread = features.mean(0, float).astype(np.float32), features.std(0, float)
        self._scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0).astype(np.float32)
        standard, basis = (features - self._mean) * self._scale, None
        if len(spread) > _WIDEST:  # a randomised range finder
            trials = generator.standard_normal((len(spread), _KEPT_DIRECTIONS), np.float32)
            basis = np.linalg.qr(standard.T @ (standard @ trials))[0]
            standard = standard @ basis
        variances, directions = np.linalg.eigh((standard.T @ standard).astype(float) / len(standard))
        whitening = (directions / np.sqrt(variances + _DAMPING) @ directions.T).astype(np.float32)
        self._whitening = whitening if basis is None else basis @ whitening

    def _scaled(self, features: Features) -> Features:
        return (features - self._mean) * self._scale @ self._whitening

    def _forward(self, scaled: Features, water: Flags) -> tuple[Features, Features]:
        """The last layer's inputs, and logits whose greatest is 0."""
        bias, weights, hidden_bias, hidden_weights = self._weights
        inputs = np.hstack([scaled, np.maximum(scaled @ hidden_weights + hidden_bias, 0)])
        logits = np.where(water, inputs @ weights + bias, np.float32(_LAND_LOGIT))
        logits -= logits.max(1, keepdims=True)
        return inputs, logits

    def _gradients(self, batch: Examples) -> list[Features]:
        inputs, logits = self._forward(batch.features, batch.water)
        errors = np.exp(np.maximum(logits, -40))  # subnormal numbers are very slow
        errors /= errors.sum(1, keepdims=True)
        errors -= batch.beliefs
        errors /= len(errors)
        width = batch.features.shape[1]
        hidden_errors = errors @ self._weights[1][width:].T * (inputs[:, width:] > 0)
        return [errors.sum(0), inputs.T @ errors, hidden_errors.sum(0), batch.features.T @ hidden_errors]

    def _cross_entropy(self, examples: Examples) -> float:
        logits = self._forward(examples.features, examples.water)[1]
        totals = np.exp(np.maximum(logits, -40)).sum(1)
        return float((np.log(totals) - (examples.beliefs * logits).sum(1)).mean(dtype=float))

    def _try_least_squares(self, training: Examples, validation: Examples) -> None:
        """Start from a regression to the log-belief, if one does better: descent is slow to reach steep weights."""
        features, least, best = training.features, self._cross_entropy(validation), self._weights
        gram = (features.T @ features).astype(float)
        inverse = np.linalg.inv(gram + 1e-6 * len(features) * np.eye(len(gram)))
        is_zero = training.beliefs == 0
        for floor in _FLOORS:
            logs = np.log(training.beliefs + np.float32(max(floor, 1e-45)))
            logs[is_zero] = np.log(floor)
            self._weights = [logs.mean(0), np.zeros_like(best[1]), *best[2:]]
            self._weights[1][: len(gram)] = inverse @ (features.T @ (logs - self._weights[0]))
            if (loss := self._cross_entropy(validation)) < least:
                least, best = loss, self._weights
        self._weights = best

    def _fit(self, training: Examples, validation: Examples, generator: np.random.Generator) -> None:
        adam, halvings = _Adam(self._weights), 0
        least, best = self._cross_entropy(validation), [array.copy() for array in self._weights]
        for _ in range(_MOST_EPOCHS):
            order = generator.permutation(len(training.features))
            for rows in np.array_split(order, -(-len(order) // _BATCH)):
                adam.step(self._gradients(Examples._make(part[rows] for part in training)), _RATE / 2**halvings)
            loss = self._cross_entropy(validation)
            halvings += not loss < least - _GAIN
            if loss < least:
                least, best = loss, [array.copy() for array in self._weights]
            if halvings > _HALVINGS:
                break
        self._weights = best

    def beliefs(self, features: Features, water: Flags) -> Floats:
        """[decision, square]. No water is ruled out, so that the bits stay finite."""
        beliefs = np.empty(water.shape)
        for rows in (slice(first, first + _CHUNK) for first in range(0, len(water), _CHUNK)):
            logits = self._forward(self._scaled(features[rows]), water[rows])[1].astype(float)
            beliefs[rows] = np.exp(np.maximum(logits, -100)) * water[rows]
        beliefs /= beliefs.sum(1, keepdims=True)
        return beliefs
