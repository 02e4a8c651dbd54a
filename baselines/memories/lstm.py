"""Hochreiter and Schmidhuber (1997), Long short-term memory."""

import torch
from torch import Tensor, nn

from .parts import checked_size, goes_on


class Lstm(nn.Module):
    """Its state is its output and its cell, each of `size` floats. The cell begins with the GRU's time scales."""

    def __init__(self, inputs: int, size: int = 64) -> None:
        super().__init__()
        self.outputs = checked_size("size", size)
        self.lstm = nn.LSTM(inputs, size)  # only for its weights, since it cannot forget in mid-sequence
        # Chrono initialisation (Tallec and Ollivier, 2018). With torch's own, a report fades before anything is learnt.
        keep = torch.linspace(-1, 4, size)
        self.lstm.bias_ih_l0.data[: 2 * size] = torch.cat([-keep, keep])

    def initial_state(self, batch: int) -> tuple[Tensor, Tensor]:
        return torch.zeros(batch, self.outputs), torch.zeros(batch, self.outputs)

    def forward(
        self, inputs: Tensor, state: tuple[Tensor, Tensor], starts: Tensor
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        lstm, (output, cell), outputs = self.lstm, state, []
        from_inputs = nn.functional.linear(inputs, lstm.weight_ih_l0, lstm.bias_ih_l0 + lstm.bias_hh_l0)
        recurrent = lstm.weight_hh_l0.T
        for gates, on in zip(from_inputs, goes_on(starts, inputs), strict=True):
            write, keep, news, show = torch.addmm(gates, output * on, recurrent).chunk(4, 1)
            cell = torch.addcmul(write.sigmoid() * news.tanh(), keep.sigmoid(), cell * on)
            output = show.sigmoid() * cell.tanh()
            outputs.append(output)
        return torch.stack(outputs), (output, cell)
