"""Profile a memory model of your own, and draw its figure: python examples/own_profile.py [SHARE OF THE FULL SIZE]"""

import sys

import torch

import baselines


class Latch(torch.nn.Module):
    """Each unit holds its value until the inputs open its gate."""

    def __init__(self, inputs, size=64):
        super().__init__()
        self.outputs = size
        self.read = torch.nn.Linear(inputs, 2 * size)

    def initial_state(self, batch):
        return torch.zeros(batch, self.outputs)

    def forward(self, inputs, state, starts):
        (logits, values), outputs = self.read(inputs).chunk(2, 2), []
        for gate, value, start in zip((logits - 3).sigmoid(), values, starts, strict=True):
            state = torch.lerp(state * ~start[:, None], value, gate)
            outputs.append(state)
        return torch.stack(outputs), state


if __name__ == "__main__":  # resuming the profile imports this file
    share = float(sys.argv[1]) if len(sys.argv) > 1 else 1
    profile = baselines.profile(Latch, seeds=[1], budget=share, test_share=share)
    print(profile.comparison())
    profile.plot("latch.pdf")
