"""The arithmetic between the built-in models' matrix products, in single precision. `fused` hands it to torch.

Each loop touches few arrays, so that the compiler gives it wide instructions.
"""

from typing import Any

import numpy as np

from pursuit_env.game.compiling.jit import Array, inline, simd_kernel, uint32

float32: Any = np.float32
ZERO, ONE, TWO = float32(0), float32(1), float32(2)
_LOG2_E, _LIMIT = float32(np.log2(np.e)), float32(100)
_POWERS_OF_TWO = tuple(
    float32(np.polynomial.Chebyshev.interpolate(np.exp2, 5, (0, 1)).convert(kind=np.polynomial.Polynomial).coef)
)


@inline
def exp(value: Any) -> Any:
    """To six digits. The C library's takes one number at a time."""
    power = value * _LOG2_E
    power = -_LIMIT if power < -_LIMIT else power
    power = _LIMIT if power > _LIMIT else power
    whole = np.floor(power)
    part, (c0, c1, c2, c3, c4, c5) = power - whole, _POWERS_OF_TWO
    scale = np.int32((np.int32(whole) + 127) << 23).view(np.float32)
    return scale * (c0 + part * (c1 + part * (c2 + part * (c3 + part * (c4 + part * c5)))))


@inline
def _sigmoid(value: Any) -> Any:
    return ONE / (ONE + exp(-value))


@inline
def _tanh(value: Any) -> Any:
    return TWO * _sigmoid(TWO * value) - ONE


@inline
def _list_nonzero(values: Array, places: Array) -> int:
    count = 0
    for index in range(len(values)):
        places[uint32(count)] = index
        count += values[index] != 0
    return count


@simd_kernel
def sparse_product(inputs: Array, weights: Array, bias: Array, places: Array, out: Array) -> None:
    """out = inputs @ weights + bias, for inputs that are mostly zero."""
    for row in range(len(inputs)):
        values, sums, count = inputs[row], out[row], _list_nonzero(inputs[row], places)
        for unit in range(len(sums)):
            sums[unit] = bias[unit]
        for at in range(0, count - 2, 3):
            one, two, three = weights[places[at]], weights[places[at + 1]], weights[places[at + 2]]
            first, second, third = values[places[at]], values[places[at + 1]], values[places[at + 2]]
            for unit in range(len(sums)):
                sums[unit] += first * one[unit] + second * two[unit] + third * three[unit]
        for at in range(count - count % 3, count):
            one, first = weights[places[at]], values[places[at]]
            for unit in range(len(sums)):
                sums[unit] += first * one[unit]


@simd_kernel
def sparse_gradient(inputs: Array, of_out: Array, places: Array, of_weights: Array, of_bias: Array) -> None:
    for row in range(len(inputs)):
        values, given = inputs[row], of_out[row]
        for unit in range(len(given)):
            of_bias[unit] += given[unit]
        for at in range(_list_nonzero(values, places)):
            sums, value = of_weights[places[at]], values[places[at]]
            for unit in range(len(given)):
                sums[unit] += value * given[unit]


@simd_kernel
def average_forward(gates: Array, goes_on: Array, first: Array, states: Array) -> None:
    """All steps of a minGRU. `gates` is [time, batch, gate or candidate, unit], and its logits become gates."""
    for time in range(len(gates)):
        for game in range(len(first)):
            gate, candidate, new, on = (
                gates[time, game, 0],
                gates[time, game, 1],
                states[time, game],
                goes_on[time, game],
            )
            old = states[time - 1, game] if time else first[game]
            for unit in range(len(new)):
                gate[unit] = _sigmoid(gate[unit])
            for unit in range(len(new)):
                new[unit] = (ONE - gate[unit]) * on * old[unit] + gate[unit] * candidate[unit]


@simd_kernel
def average_backward(gates: Array, goes_on: Array, states: Array, of_states: Array, carried: Array) -> None:
    """`gates` becomes its gradient. `carried` begins as zeros."""
    for time in range(len(gates) - 1, -1, -1):
        for game in range(len(carried)):
            gate, candidate, new, on = (
                gates[time, game, 0],
                gates[time, game, 1],
                states[time, game],
                goes_on[time, game],
            )
            total, given = carried[game], of_states[time, game]
            for unit in range(len(new)):
                total[unit] += given[unit]
            for unit in range(len(new)):
                written, kept = total[unit] * gate[unit], total[unit] * (ONE - gate[unit])
                gate[unit], candidate[unit], total[unit] = written * (candidate[unit] - new[unit]), written, kept * on


@inline
def _scaled(values: Array, factor: Any, out: Array) -> None:
    for unit in range(len(out)):
        out[unit] = factor * values[unit]


@simd_kernel
def gru_forward(time: int, gates: Array, recalled: Array, goes_on: Array, before: Array, states: Array) -> None:
    """One step. `gates` and `recalled` are the inputs' and state's parts: [time, batch, reset keep candidate, unit].

    The gates replace the first. `before` is the state as each step finds it, and this writes the next step's.
    """
    for game in range(gates.shape[1]):
        drive, recall, old, new = gates[time, game], recalled[time, game], before[time, game], states[time, game]
        for part in range(2):
            gate, more = drive[part], recall[part]
            for unit in range(len(new)):
                gate[unit] = _sigmoid(gate[unit] + more[unit])
        reset, keep, candidate, more = drive[0], drive[1], drive[2], recall[2]
        for unit in range(len(new)):
            candidate[unit] = _tanh(candidate[unit] + reset[unit] * more[unit])
        for unit in range(len(new)):
            new[unit] = candidate[unit] + keep[unit] * (old[unit] - candidate[unit])
        if time + 1 < len(gates):
            _scaled(new, goes_on[time + 1, game], before[time + 1, game])


@simd_kernel
def gru_backward(
    time: int, gates: Array, recalled: Array, goes_on: Array, before: Array, of_states: Array, carried: Array
) -> None:
    """`gates` and `recalled` become their gradients. `carried` is that of the next step's `before`, and becomes the
    part of this step's that passes no weights."""
    for game in range(gates.shape[1]):
        drive, recall, old, total = gates[time, game], recalled[time, game], before[time, game], carried[game]
        reset, keep, candidate, more, given = drive[0], drive[1], drive[2], recall[2], of_states[time, game]
        on = goes_on[time + 1, game] if time + 1 < len(gates) else ZERO
        for unit in range(len(old)):
            total[unit] = given[unit] + on * total[unit]
        for unit in range(len(old)):
            written, news, kept = total[unit] * (ONE - keep[unit]), candidate[unit], keep[unit]
            keep[unit], candidate[unit] = written * kept * (old[unit] - news), written * (ONE - news * news)
            total[unit] *= kept
        for unit in range(len(old)):
            passed = candidate[unit] * reset[unit]
            reset[unit], more[unit] = passed * more[unit] * (ONE - reset[unit]), passed
        _scaled(reset, ONE, recall[0])
        _scaled(keep, ONE, recall[1])


@simd_kernel
def lstm_forward(time: int, gates: Array, goes_on: Array, before: Array, cells: Array, outputs: Array) -> None:
    """One step. `gates` is [time, batch, write keep news show, unit], and its sums become gates.

    `cells` begins with the first cell. `before` is the output as each step finds it, and this writes the next step's.
    """
    for game in range(gates.shape[1]):
        four, old, cell, new = gates[time, game], cells[time, game], cells[time + 1, game], outputs[time, game]
        write, keep, news, show, on = four[0], four[1], four[2], four[3], goes_on[time, game]
        for gate in write, keep, show:
            for unit in range(len(new)):
                gate[unit] = _sigmoid(gate[unit])
        for unit in range(len(new)):
            news[unit] = _tanh(news[unit])
        for unit in range(len(new)):
            cell[unit] = keep[unit] * on * old[unit] + write[unit] * news[unit]
        for unit in range(len(new)):
            new[unit] = show[unit] * _tanh(cell[unit])
        if time + 1 < len(gates):
            _scaled(new, goes_on[time + 1, game], before[time + 1, game])


@simd_kernel
def lstm_backward(
    time: int, gates: Array, goes_on: Array, cells: Array, of_outputs: Array, carried: Array, of_cells: Array
) -> None:
    """`gates` becomes its gradient. `carried` is that of the next step's `before`, and `of_cells` runs along."""
    for game in range(gates.shape[1]):
        four, old, cell, given = gates[time, game], cells[time, game], cells[time + 1, game], of_outputs[time, game]
        write, keep, news, show, total, of_cell = four[0], four[1], four[2], four[3], carried[game], of_cells[game]
        on, goes_on_later = goes_on[time, game], goes_on[time + 1, game] if time + 1 < len(gates) else ZERO
        for unit in range(len(old)):
            total[unit] = (given[unit] + goes_on_later * total[unit]) * show[unit]
        for unit in range(len(old)):
            squashed = _tanh(cell[unit])
            of_cell[unit] += total[unit] * (ONE - squashed * squashed)
            show[unit] = total[unit] * squashed * (ONE - show[unit])
        for unit in range(len(old)):
            written, said = of_cell[unit] * write[unit], news[unit]
            write[unit], news[unit] = written * said * (ONE - write[unit]), written * (ONE - said * said)
        for unit in range(len(old)):
            of_cell[unit] *= keep[unit] * on
            keep[unit] = of_cell[unit] * old[unit] * (ONE - keep[unit])
