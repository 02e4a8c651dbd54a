"""What a decoder is fitted on."""

from typing import Any, NamedTuple

import numpy as np

from pursuit_env.game.arrays import Features, Flags, Floats, Ints

CHUNK = 4096  # rows at a time, which bounds the temporary arrays
_SAMPLE = 8192  # rows that are enough for a mean, a spread or a regression
_WIDEST, _KEPT_DIRECTIONS = 1024, 512
_FARTHEST = 1000  # in standard deviations. A column may be all but constant in the training games alone


class Examples(NamedTuple):
    inputs: Features  # [decision, width]: the latest observation
    features: Features  # [decision, width]: what is probed, standardised
    attackers: Ints  # [decision]: the attacker's square
    water: Flags  # [decision, square]
    beliefs: Floats | Features  # the same

    def rows(self, which: Any) -> "Examples":
        return Examples._make(part[which] for part in self)


def sample_of(count: int) -> slice:
    return slice(None, None, -(-count // _SAMPLE))


def standardised(features: Features, training: Flags, generator: np.random.Generator) -> Features:
    """With mean 0 and variance 1 in the training rows. Very wide ones are cut down to their principal directions."""
    rows = np.flatnonzero(training)
    sample = features[rows[sample_of(len(rows))]]
    mean, spread = sample.mean(0, float), sample.std(0, float)
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)  # float32 overflows for a tiny spread

    def standard(part: Features) -> Features:
        return ((part - mean) * scale).clip(-_FARTHEST, _FARTHEST).astype(np.float32)

    chunks = (standard(features[first : first + CHUNK]) for first in range(0, len(features), CHUNK))
    if len(mean) <= _WIDEST:
        return np.concatenate(list(chunks))
    sample, trials = standard(sample), generator.standard_normal((len(mean), _KEPT_DIRECTIONS), np.float32)
    basis = np.linalg.qr(sample.T @ (sample @ trials))[0]  # a randomised range finder
    basis *= (_KEPT_DIRECTIONS / len(mean)) ** 0.5
    return np.concatenate([chunk @ basis for chunk in chunks])
