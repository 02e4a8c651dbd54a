"""Teach a GRU to imitate the planner `lookahead` from a trace, and benchmark the pupil. Needs the `train` extra.

python examples/imitate_lookahead.py
"""

import argparse

import numpy as np
import torch

import baselines
from baselines import memories

ENV, REACH, WINDOW = "PursuitNoisy-v0", 5, 11  # an offset action names a square of the window round the attacker

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("--lessons", type=int, default=40_000, help="the planner's games to learn from")
parser.add_argument("--updates", type=int, default=3000)
parser.add_argument("--games", type=int, default=10_000, help="of the test set")
arguments = parser.parse_args()

# The planner knows the exact belief. The pupil sees only a memory model's inputs. Seed 0 is kept for the test.
trace = baselines.collect("lookahead", ENV, games=arguments.lessons, seed=1)
inputs, starts = torch.tensor(trace.inputs), torch.tensor(trace.starts)

# The planner names a square. The pupil names a move, so that what it learns in one place holds in the others.
squares = np.stack(np.divmod(trace.actions, trace.water.shape[2]), 1)
moves = (squares - trace.observations[:, :2]).clip(-REACH, REACH) + REACH
actions = torch.tensor(moves[:, 0] * WINDOW + moves[:, 1])


class Pupil(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.memory = memories.Gru(width)  # or any other memory model
        self.head = torch.nn.Sequential(
            torch.nn.Linear(width + self.memory.outputs, 128),
            torch.nn.ReLU(),
            torch.nn.Linear(128, 128),
            torch.nn.ReLU(),
            torch.nn.Linear(128, WINDOW * WINDOW),
        )

    def forward(self, inputs, state, starts):
        state = self.memory.initial_state(inputs.shape[1]) if state is None else state
        remembered, state = self.memory(inputs, state, starts)
        return self.head(torch.cat([inputs, remembered], 2)), state

    @torch.no_grad()
    def predict(self, observation, state=None, episode_start=None, deterministic=True):
        logits, state = self(torch.tensor(observation)[None], state, torch.tensor(episode_start)[None])
        return logits[0].argmax(1).numpy(), state


torch.manual_seed(1)
pupil = Pupil(inputs.shape[1])
optimiser = torch.optim.AdamW(pupil.parameters(), weight_decay=0.05)
schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=arguments.updates)
firsts = starts.nonzero()[:, 0]
for _ in range(arguments.updates):
    # [time, batch]: each column is 24 decisions in a row, from the start of a game and on into the next ones.
    rows = (firsts[torch.randint(len(firsts), (48,))] + torch.arange(24)[:, None]) % len(trace)
    logits, _ = pupil(inputs[rows], None, starts[rows])
    optimiser.zero_grad()
    torch.nn.functional.cross_entropy(logits.flatten(0, 1), actions[rows].flatten()).backward()
    optimiser.step()
    schedule.step()

interface = {"observation": "inputs", "actions": "offset"}
mine = baselines.evaluate(pupil.eval(), ENV, games=arguments.games, env_options=interface, name="pupil")
teacher = baselines.evaluate("lookahead", ENV, games=arguments.games)
learner = baselines.references(ENV, games=arguments.games)["ppo-gru"]
print(baselines.table([mine, teacher, learner], reference=learner))
