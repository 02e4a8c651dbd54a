"""Train a memory model of your own, and print its row beside the references: python examples/own_memory.py [STEPS]"""

import sys

import torch

import baselines


class LeakyCell(torch.nn.Module):
    """Each unit keeps a running average of what it reads, at a rate of its own."""

    def __init__(self, inputs):
        super().__init__()
        self.outputs = 64
        self.read = torch.nn.Linear(inputs, self.outputs)
        self.rate = torch.nn.Parameter(torch.linspace(-3, 1, self.outputs))

    def initial_state(self, batch):
        return torch.zeros(batch, self.outputs)

    def forward(self, inputs, state, starts):
        outputs = []
        for news, start in zip(self.read(inputs).relu(), starts, strict=True):
            state = torch.lerp(state * ~start[:, None], news, self.rate.sigmoid())
            outputs.append(state)
        return torch.stack(outputs), state


if __name__ == "__main__":  # `pursuit benchmark` imports this file to play the run
    task, steps = "PursuitNoisy-v0", int(sys.argv[1]) if len(sys.argv) > 1 else 3_000_000
    run = baselines.train(task, memory=LeakyCell, steps=steps, seeds=[1, 2, 3])
    mine, theirs = baselines.evaluate(run, task, name="leaky"), baselines.references(task)
    print(baselines.table([mine, *theirs.values()], theirs["ppo-stateless"]).to_latex())
