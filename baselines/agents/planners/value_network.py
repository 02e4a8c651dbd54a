"""What a belief is worth: a few summaries of it, and a small fitted function from those to the final score."""

from typing import NamedTuple

import numpy as np

from pursuit_env.game.jit import Array, Record, inline, simd_kernel
from pursuit_env.game.leg import KILL, pool_after
from pursuit_env.game.rules import ROAMING
from pursuit_env.game.sensors import NOTHING
from pursuit_env.game.target import ALERTED_PACE, TURN_EVERY

# Sums over the cells of a belief, which need not add up to 1. The last is a maximum.
MASS, SQUARES, ROOTS, DISTANCE, NEARNESS, DOWN, RIGHT, DOWN_SQUARED, RIGHT_SQUARED, BEST_SHOT = range(10)
SUMS = BEST_SHOT + 1
FEATURES, UNITS = 22, 32  # both even, since a layer takes its inputs in pairs

NEGLIGIBLE = 2e-5  # cells less likely than this are left out of the sums
MAX_STAKE = 300  # a fuller pool counts as this much


class ValueNetwork(NamedTuple):
    """Two softsign layers and a linear shortcut, as float32. The last row or entry of each is its bias."""

    first: Array  # [FEATURES + 1, UNITS]
    second: Array  # [UNITS + 1, UNITS]
    last: Array  # [UNITS + FEATURES + 1]


@inline
def add_cell(sums: Array, probability: float, distance: int, down: int, right: int) -> None:
    """Count a cell that is `distance` moves from the attacker, which is 1 or more."""
    shot = probability / (distance + 2.0)
    sums[MASS] += probability
    sums[SQUARES] += probability * probability
    sums[ROOTS] += np.sqrt(np.float32(probability))
    sums[DISTANCE] += probability * distance
    sums[NEARNESS] += shot
    sums[DOWN] += probability * down
    sums[RIGHT] += probability * right
    sums[DOWN_SQUARED] += probability * (down * down)
    sums[RIGHT_SQUARED] += probability * (right * right)
    sums[BEST_SHOT] = max(sums[BEST_SHOT], shot)


@inline
def describe_rules(rules: Record, features: Array) -> None:
    """The features that never change in a game."""
    reach = min(rules.sonar_range, 10)
    features[0] = reach / 5 - 1
    features[1] = max(0.0, rules.detection - rules.detection_decay)
    features[2] = max(0.0, rules.detection - rules.detection_decay * 5)
    features[3] = 2 * rules.false_contact
    features[4] = rules.target != ROAMING


@inline
def describe_belief(rules: Record, sums: Array, pool: int, clock: int, alerted: bool, features: Array) -> None:
    """The other features, each scaled to about 1."""
    share, roams = 1 / sums[MASS], rules.target == ROAMING
    distance, down, right = sums[DISTANCE] * share, sums[DOWN] * share, sums[RIGHT] * share
    height = np.sqrt(max(0.0, sums[DOWN_SQUARED] * share - down * down))
    width = np.sqrt(max(0.0, sums[RIGHT_SQUARED] * share - right * right))
    breadth = sums[ROOTS] * np.sqrt(share)  # for an even spread, the root of the number of cells
    sharpness = np.sqrt(sums[SQUARES]) * share
    calm_ticks = (TURN_EVERY - 1 - clock) // (ALERTED_PACE if alerted else 1)
    features[5] = alerted and roams
    features[6] = calm_ticks / 3 if roams else 2.0
    features[7] = calm_ticks == 0 and roams
    features[8] = np.log(np.float32(pool_after(pool, 0, KILL, NOTHING) / 130))
    features[9] = 20 / (pool + 10)
    features[10] = np.log(np.float32(distance)) - 1.5
    features[11] = np.sqrt(distance) - 2
    features[12] = 6 * sums[NEARNESS] * share - 1
    features[13] = np.log(np.float32(breadth)) - 1.5
    features[14] = np.sqrt(breadth) - 2
    features[15] = np.log(np.float32(sharpness)) + 1.5
    features[16] = 3 * sharpness - 1
    features[17] = 6 * np.sqrt(sums[BEST_SHOT] * share) - 1
    features[18] = np.sqrt(max(height, width)) - 1.5
    features[19] = np.sqrt(min(height, width)) - 1
    features[20] = 2 * max(abs(down), abs(right)) / distance - 1
    features[21] = 3 * min(abs(down), abs(right)) / distance


@inline
def _layer(weights: Array, inputs: Array, count: int, outputs: Array) -> None:
    for unit in range(len(outputs)):
        outputs[unit] = weights[count, unit]
    for index in range(0, count, 2):
        one, other, row, next_row = inputs[index], inputs[index + 1], weights[index], weights[index + 1]
        for unit in range(len(outputs)):
            outputs[unit] += one * row[unit] + other * next_row[unit]
    for unit in range(len(outputs)):
        outputs[unit] /= np.float32(1) + abs(outputs[unit])


@simd_kernel
def expected_score(network: ValueNetwork, features: Array, pool: int, units: Array) -> float:
    """The network gives the logit of the score's share of an instant kill's. `units` is scratch, [2, UNITS]."""
    _layer(network.first, features, FEATURES, units[0])
    _layer(network.second, units[0], UNITS, units[1])
    logit = network.last[UNITS + FEATURES]
    for unit in range(UNITS):
        logit += network.last[unit] * units[1, unit]
    for index in range(FEATURES):
        logit += network.last[UNITS + index] * features[index]
    return pool_after(pool, 0, KILL, NOTHING) / (1.0 + np.exp(-logit))
