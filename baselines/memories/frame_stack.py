"""Frame stacking, as in Mnih and others (2015), Human-level control through deep reinforcement learning."""

import torch
from torch import Tensor, nn

from .parts import checked_size, goes_on


class FrameStack(nn.Module):
    """Gives the inputs of the `frames - 1` steps before this one, and zeros for those before the episode."""

    def __init__(self, inputs: int, frames: int = 8) -> None:
        super().__init__()
        self.outputs = (checked_size("frames", frames, 2) - 1) * inputs

    def initial_state(self, batch: int) -> Tensor:
        return torch.zeros(batch, self.outputs)

    def forward(self, inputs: Tensor, state: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        outputs = []
        for frame, on in zip(inputs, goes_on(starts, inputs), strict=True):
            outputs.append(state * on)
            state = torch.cat([frame, outputs[-1][:, : -frame.shape[1]]], 1)
        return torch.stack(outputs), state
