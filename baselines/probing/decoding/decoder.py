"""Fitting a decoder of either kind."""

import numpy as np

from pursuit_env.game.rules import Rules

from .examples import Examples
from .linear import Linear
from .mlp import Mlp
from .network import Network

DECODERS = ("mlp", "linear")


def fitted_decoder(kind: str, rules: Rules, training: Examples, validation: Examples, seed: int) -> Network:
    """An "mlp" gives way to the linear decoder where that is better from its very start, as on a log-belief."""
    generator, linear = np.random.default_rng(seed), Linear(training, validation)
    if not training.inputs.size:
        return linear  # the mean belief
    if kind == "mlp":
        mlp = Mlp(rules, training, generator)
        mlp.fit(training, validation, generator)
        if mlp.loss(validation) < linear.loss(validation):
            return mlp
    linear.fit(training, validation, generator)
    return linear
