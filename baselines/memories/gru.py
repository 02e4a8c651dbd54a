"""Cho and others (2014), Learning phrase representations using RNN encoder-decoder."""

import torch
from torch import Tensor, nn

from .parts import checked_size, goes_on


class Gru(nn.Module):
    """A gated recurrent unit. Its `size` units begin with a spread of time scales, from one step to about fifty."""

    def __init__(self, inputs: int, size: int = 64) -> None:
        super().__init__()
        self.outputs = checked_size("size", size)
        self.gru = nn.GRUCell(inputs, size)
        self.gru.bias_ih.data[size : 2 * size] = torch.linspace(-1, 4, size)

    def initial_state(self, batch: int) -> Tensor:
        return torch.zeros(batch, self.outputs)

    def forward(self, inputs: Tensor, state: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        gru, part, outputs = self.gru, 2 * self.outputs, []
        # This is `gru(step, state)`, but with the inputs' share worked out for all steps at once, which is faster.
        of_gates, of_news = nn.functional.linear(inputs, gru.weight_ih, gru.bias_ih).split(part, 2)
        (to_gates, to_news), (gates_bias, news_bias) = gru.weight_hh.T.split(part, 1), gru.bias_hh.split(part)
        for gates, news, on in zip(of_gates + gates_bias, of_news, goes_on(starts, inputs), strict=True):
            state = state * on
            reset, keep = torch.addmm(gates, state, to_gates).sigmoid().chunk(2, 1)
            candidate = torch.addcmul(news, reset, torch.addmm(news_bias, state, to_news)).tanh()
            state = torch.lerp(candidate, state, keep)
            outputs.append(state)
        return torch.stack(outputs), state
