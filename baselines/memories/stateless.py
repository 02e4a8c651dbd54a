"""The control for every memory model."""

import torch
from torch import Tensor, nn


class Stateless(nn.Module):
    """Remembers nothing and gives nothing, so the network around it sees just the inputs that a memory model gets."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.outputs = 0

    def initial_state(self, batch: int) -> Tensor:
        return torch.zeros(batch, 0)

    def forward(self, inputs: Tensor, state: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        return inputs[..., :0], state
