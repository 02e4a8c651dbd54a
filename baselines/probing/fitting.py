"""`probe`: split a trace by game, fit on one part, and measure on another."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pursuit_env.game import checks
from pursuit_env.game.arrays import Features, Floats
from pursuit_env.game.belief.posterior import check_belief_fits

from .controls import CONTROLS
from .decoder import DECODERS, Decoder, Examples
from .measures import bits_lost, log_likelihood, total_variation
from .memories import HOW_TO_READ
from .report import Measured, ProbeReport
from .trace import Trace

MIN_EPISODES = 5
_HELD_OUT, _VALIDATION = 0.2, 0.1  # shares of the episodes
_LEAST_SMOOTHING = 1e-9


def _numbers(name: str, values: Any, trace: Trace, dtype: type) -> NDArray[Any]:
    """[decision, all the rest]"""
    array = np.asarray(values.detach().cpu().float() if hasattr(values, "detach") else values)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be an array of numbers, not {type(values).__name__} of {array.dtype}")
    if array.shape[:1] != (len(trace),):
        raise ValueError(f"{name} must have a row for each of the {len(trace):,} decisions, not shape {array.shape}")
    with np.errstate(over="ignore"):
        array = array.reshape(len(trace), -1).astype(dtype, copy=False)
    if not (finite := np.isfinite(array).all(1)).all():
        raise ValueError(f"{name} must be finite, and row {finite.argmin():,} is not. Before a log, add a little")
    return array


def _checked_beliefs(beliefs: Any, trace: Trace) -> Floats:
    weights, rules = _numbers("beliefs", beliefs, trace, float), trace.rules
    water = trace.water.reshape(len(trace), -1)
    if np.shape(beliefs)[1:] == (rules.water,):
        weights, by_cell = np.zeros(water.shape), weights
        weights[water] = by_cell.ravel()
    elif np.shape(beliefs)[1:] not in ((rules.rows, rules.cols), water.shape[1:]):
        raise ValueError(
            f"each of the beliefs must have shape ({rules.rows}, {rules.cols}), or a number for each square or each "
            f"water cell, not shape {tuple(np.shape(beliefs)[1:])}"
        )
    totals = weights.sum(1, keepdims=True)
    if (wrong := (weights < 0).any(1) | (totals[:, 0] == 0)).any():
        raise ValueError(f"beliefs are probabilities or counts, but row {wrong.argmax():,} is negative or all zero")
    return weights / totals


class _Split:
    """The rows of the training, the validation and the held-out episodes."""

    def __init__(self, trace: Trace, seed: int) -> None:
        if trace.beliefs is None:
            check_belief_fits(trace.rules)
            raise ValueError("this trace has no exact beliefs")
        episodes = np.unique(trace.episodes)
        if len(episodes) < MIN_EPISODES:
            kind = "campaigns" if trace.rules.hunts else "games"
            raise ValueError(f"a probe needs at least {MIN_EPISODES} {kind} to split, and this has {len(episodes)}")
        held_out, validation = max(2, round(_HELD_OUT * len(episodes))), max(1, round(_VALIDATION * len(episodes)))
        parts = np.split(np.random.default_rng(seed).permutation(episodes), [held_out, held_out + validation])
        self.held_out, self._validation, self._training = (np.isin(trace.episodes, part) for part in parts)
        self._seed, self.exact = seed, trace.beliefs.reshape(len(trace), -1)
        self._water, self._targets = trace.water.reshape(len(trace), -1), trace.targets @ (trace.rules.cols, 1)

    def decoded(self, features: Features, decoder: str) -> Floats:
        checks.fits_in_memory(f"a probe of {len(features):,} decisions", 3 * (features.nbytes + self.exact.nbytes))
        training, validation = (
            Examples(features[rows], self.exact[rows].astype(np.float32), self._water[rows])
            for rows in (self._training, self._validation)
        )
        return Decoder(decoder, training, validation, np.random.default_rng(self._seed)).beliefs(features, self._water)

    def _uniform(self, rows: Any) -> Floats:
        return self._water[rows] / self._water[rows].sum(1, keepdims=True)

    def best_smoothing(self, beliefs: Floats) -> float:
        """A filter that rules out a possible square loses infinitely many bits, unless a uniform belief is mixed in.

        The loss is convex in the share, so its slope on the training games is bisected.
        """
        possible = self._training[:, None] & (self.exact > 0)
        exact, given, uniform = self.exact[possible], beliefs[possible], self._uniform(slice(None))[possible]
        low, high = _LEAST_SMOOTHING, 1.0
        for _ in range(12):
            share = (low * high) ** 0.5
            gains = (exact * (uniform - given) / (given + share * (uniform - given))).sum() > 0
            low, high = (share, high) if gains else (low, share)
        return low

    def measured(self, beliefs: Floats, smoothing: float = 0.0) -> Measured:
        exact, beliefs = self.exact[self.held_out], beliefs[self.held_out]
        smooth = beliefs + smoothing * (self._uniform(self.held_out) - beliefs)
        likelihoods = log_likelihood(self._targets[self.held_out], smooth)
        return Measured(bits_lost(exact, smooth), total_variation(exact, beliefs), likelihoods)


def probe(
    trace: Trace,
    features: Any = None,
    *,
    beliefs: Any = None,
    decoder: str = "linear",
    controls: Iterable[str] = tuple(CONTROLS),
    seed: int = 0,
) -> ProbeReport:
    """Measure how much of the exact belief some features hold, on a fifth of the trace's games that is held out.

    With neither `features` nor `beliefs` it takes the agent's memories, as beliefs if the agent is a filter.

    Args:
        features: An array with a row for each decision. A decoder is fitted from it to the exact belief.
        beliefs: In its place, probabilities or counts that are scored as they are, such as a filter's: for each
            decision a grid, or a number for each square or each water cell, in reading order.
        decoder: "linear", or "mlp", which adds a ReLU layer. Each control gets the same.
        controls: Those to fit, of "prior", "last observation", "last 4 observations" and "untrained".
        seed: Of the split and the fit.
    """
    if not isinstance(trace, Trace):
        raise TypeError(f"expected a trace from collect or Trace.load, not {type(trace).__name__}")
    checks.one_of("decoder", decoder, DECODERS)
    names = [checks.one_of("control", name, CONTROLS) for name in ([controls] if type(controls) is str else controls)]
    if features is not None and beliefs is not None:
        raise ValueError("give features to decode or beliefs to score, not both")
    if features is None and beliefs is None:
        features, beliefs = (None, trace.memories) if trace.memory_is_belief else (trace.memories, None)
    split, smoothing = _Split(trace, checks.whole_number("seed", seed, 0)), None
    if beliefs is not None:
        name, found = "belief" if beliefs is trace.memories else "given belief", _checked_beliefs(beliefs, trace)
        smoothing = split.best_smoothing(found)
    elif features is trace.memories and not features.size:
        raise ValueError(f"{trace.agent} shows no memory to probe. Is it your own, and has one? {HOW_TO_READ}")
    else:
        name = "memory" if features is trace.memories else "features"
        found = split.decoded(_numbers("features", features, trace, np.float32), decoder)
    fitted = {}
    for control in names:
        if (inputs := CONTROLS[control](trace)) is not None:
            fitted[control] = split.measured(split.decoded(inputs, decoder))
    return ProbeReport(
        name,
        decoder,
        found.reshape(trace.water.shape),
        split.held_out,
        smoothing,
        trace,
        split.measured(found, smoothing or 0.0),
        fitted,
        split.measured(split.exact),
    )
