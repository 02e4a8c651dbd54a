"""Layers whose gradients are written out, for single precision on a CPU, where they halve the time of training.

Autograd would record a dozen small operations for every step of a recurrence. Sequences are [time, batch, ...], and
`goes_on` is 0 where an episode starts. A recurrence overwrites its gates, so it can be differentiated only once, and
no gradient reaches the state that it begins with.
"""

from typing import Any

import numpy as np

from pursuit_env.extras import needs_extra

from . import kernels

with needs_extra("train"):
    import torch
    from torch import Tensor


def suits(inputs: Tensor) -> bool:
    return inputs.is_cpu and inputs.dtype == torch.float32


def _array(tensor: Tensor) -> Any:
    return tensor.detach().contiguous().numpy()


def _parts(gates: Tensor, count: int) -> Any:
    """The same memory, as [time, batch, part, unit]."""
    return gates.detach().numpy().reshape(*gates.shape[:2], count, -1)


class _SparseLinear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        context.inputs = rows = _array(inputs).reshape(-1, weight.shape[1])
        context.places = np.empty(weight.shape[1], np.uint32)
        out = torch.empty(*inputs.shape[:-1], len(bias))
        kernels.sparse_product(rows, _array(weight.T), _array(bias), context.places, out.numpy().reshape(len(rows), -1))
        return out

    @staticmethod
    def backward(context: Any, of_out: Tensor) -> tuple[None, Tensor, Tensor]:
        rows, units = context.inputs, of_out.shape[-1]
        of_weight, of_bias = torch.zeros(rows.shape[1], units), torch.zeros(units)
        given = _array(of_out).reshape(-1, units)
        kernels.sparse_gradient(rows, given, context.places, of_weight.numpy(), of_bias.numpy())
        return None, of_weight.T, of_bias


def sparse_linear(inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """A linear layer that skips its inputs' zeros, which are nine in ten of a policy's."""
    fits = suits(inputs) and not inputs.requires_grad and inputs.shape[-1] == weight.shape[1]
    return (_SparseLinear.apply if fits else torch.nn.functional.linear)(inputs, weight, bias)


class MinGruSteps(torch.autograd.Function):
    """`gates` has the gates' logits and then the candidates."""

    @staticmethod
    def forward(context: Any, gates: Tensor, goes_on: Tensor, first: Tensor) -> Tensor:
        states = torch.empty(len(gates), *first.shape)
        kernels.average_forward(_parts(gates, 2), _array(goes_on), _array(first), states.numpy())
        context.save_for_backward(gates, goes_on, states)
        return states

    @staticmethod
    def backward(context: Any, of_states: Tensor) -> tuple[Tensor, None, None]:
        gates, goes_on, states = context.saved_tensors
        carried = np.zeros(states.shape[1:], np.float32)
        kernels.average_backward(_parts(gates, 2), _array(goes_on), _array(states), _array(of_states), carried)
        return gates.detach(), None, None


class GruSteps(torch.autograd.Function):
    """`gates` is the inputs' part of them. It, `weight` and `bias` are laid out as in torch's GRU."""

    @staticmethod
    def forward(context: Any, gates: Tensor, weight: Tensor, bias: Tensor, goes_on: Tensor, first: Tensor) -> Tensor:
        before, states = (torch.empty(len(gates), *first.shape) for _ in range(2))
        torch.mul(first, goes_on[0, :, None], out=before[0])
        recalled, transposed = torch.empty_like(gates), weight.T.contiguous()
        arrays = _parts(gates, 3), _parts(recalled, 3), _array(goes_on), before.numpy(), states.numpy()
        for time, (old, recall) in enumerate(zip(before, recalled, strict=True)):
            torch.addmm(bias, old, transposed, out=recall)
            kernels.gru_forward(time, *arrays)
        context.save_for_backward(gates, recalled, weight, goes_on, before)
        return states

    @staticmethod
    def backward(context: Any, of_states: Tensor) -> tuple[Tensor, Tensor, Tensor, None, None]:
        gates, recalled, weight, goes_on, before = context.saved_tensors
        carried = torch.zeros_like(before[0])
        arrays = _parts(gates, 3), _parts(recalled, 3), *map(_array, (goes_on, before, of_states, carried))
        for time, recall in reversed(list(enumerate(recalled))):
            kernels.gru_backward(time, *arrays)
            if time:
                carried.addmm_(recall, weight)
        return gates.detach(), recalled.flatten(0, 1).T @ before.flatten(0, 1), recalled.sum((0, 1)), None, None


class LstmSteps(torch.autograd.Function):
    """Gives the outputs and the last cell. `gates` is the inputs' part. It and `weight` are as in torch's LSTM."""

    @staticmethod
    def forward(
        context: Any, gates: Tensor, weight: Tensor, goes_on: Tensor, output: Tensor, cell: Tensor
    ) -> tuple[Tensor, Tensor]:
        before, outputs, cells = (torch.empty(len(gates) + more, *cell.shape) for more in (0, 0, 1))
        torch.mul(output, goes_on[0, :, None], out=before[0])
        cells[0], gates, transposed = cell, gates.detach(), weight.T.contiguous()
        arrays = _parts(gates, 4), _array(goes_on), before.numpy(), cells.numpy(), outputs.numpy()
        for time, (old, sums) in enumerate(zip(before, gates, strict=True)):
            sums.addmm_(old, transposed)
            kernels.lstm_forward(time, *arrays)
        context.save_for_backward(gates, weight, goes_on, before, cells)
        context.mark_non_differentiable(cell := cells[-1])
        return outputs, cell

    @staticmethod
    def backward(context: Any, of_outputs: Tensor, _: Tensor) -> tuple[Tensor, Tensor, None, None, None]:
        gates, weight, goes_on, before, cells = context.saved_tensors
        carried, of_cells = torch.zeros_like(cells[0]), torch.zeros_like(cells[0])
        arrays = _parts(gates, 4), *map(_array, (goes_on, cells, of_outputs, carried, of_cells))
        for time, of_sums in reversed(list(enumerate(gates))):
            kernels.lstm_backward(time, *arrays)
            if time:
                torch.mm(of_sums, weight, out=carried)
        return gates, gates.flatten(0, 1).T @ before.flatten(0, 1), None, None, None
