"""Sampling actions, and PPO's loss with its gradient, compiled. In torch they would take a third of the training.

A row of `heads` has the actions' logits and then the value.
"""

import math
from typing import Any

import numpy as np

from pursuit_env.game.compiling.jit import Array, inline, simd_kernel

LOGGED = ("entropy_loss", "value_loss", "approx_kl")
float32: Any = np.float32
ZERO, _LOG2_E, _LEAST_POWER = float32(0), float32(np.log2(np.e)), float32(-100)
_POWERS_OF_TWO = tuple(
    float32(np.polynomial.Chebyshev.interpolate(np.exp2, 5, (0, 1)).convert(kind=np.polynomial.Polynomial).coef)
)


@inline
def _exp(value: Any) -> Any:
    """Of a number up to 0, to six digits. The C library's takes one number at a time."""
    power = value * _LOG2_E
    power = _LEAST_POWER if power < _LEAST_POWER else power
    whole = np.floor(power)
    part, (c0, c1, c2, c3, c4, c5) = power - whole, _POWERS_OF_TWO
    scale = np.int32((np.int32(whole) + 127) << 23).view(np.float32)
    return scale * (c0 + part * (c1 + part * (c2 + part * (c3 + part * (c4 + part * c5)))))


@inline
def _softmax(logits: Array, weights: Array) -> tuple[Any, Any]:
    """Write weights in proportion to the probabilities. Gives their sum, and the logit of a probability of 1."""
    top, total = logits[0], ZERO
    for action in range(len(weights)):
        top = max(top, logits[action])
    for action in range(len(weights)):
        weights[action] = _exp(logits[action] - top)
        total += weights[action]
    return total, top + math.log(total)


@simd_kernel
def sample_actions(heads: Array, uniforms: Array, weights: Array, actions: Array, log_probabilities: Array) -> None:
    """`weights` is scratch, with an entry for each action."""
    for row in range(len(heads)):
        total, certain = _softmax(heads[row], weights)
        left, action = uniforms[row] * total - weights[0], 0
        while left > 0 and action < len(weights) - 1:
            action += 1
            left -= weights[action]
        actions[row], log_probabilities[row] = action, heads[row, action] - certain


@simd_kernel
def loss_gradient(
    heads: Array,
    actions: Array,
    old_log_probabilities: Array,
    advantages: Array,
    returns: Array,
    clip_range: float,
    ent_coef: float,
    vf_coef: float,
    gradient: Array,
) -> tuple[float, float, float]:
    """Write the gradient of stable-baselines3's loss, and give the LOGGED figures."""
    share, count = 1 / len(heads), heads.shape[1] - 1
    entropies, squared_errors, divergence = 0.0, 0.0, 0.0
    for row in range(len(heads)):
        logits, of_logits, advantage = heads[row], gradient[row, :count], advantages[row]
        total, certain = _softmax(logits, of_logits)
        mean_logit = ZERO
        for action in range(count):
            mean_logit += of_logits[action] * logits[action]
        mean_logit /= total
        log_ratio = logits[actions[row]] - certain - old_log_probabilities[row]
        ratio = math.exp(log_ratio)
        clipped = ratio > 1 + clip_range if advantage > 0 else ratio < 1 - clip_range
        pull = 0.0 if clipped else share * advantage * ratio  # on the log probability of the action taken
        push, spread = float32(pull / total), float32(share * ent_coef / total)
        for action in range(count):
            of_logits[action] *= push + spread * (logits[action] - mean_logit)
        of_logits[actions[row]] -= pull
        error = logits[count] - returns[row]
        gradient[row, count] = 2 * share * vf_coef * error
        entropies += certain - mean_logit
        squared_errors += error * error
        divergence += ratio - 1 - log_ratio
    return -share * entropies, share * squared_errors, share * divergence
