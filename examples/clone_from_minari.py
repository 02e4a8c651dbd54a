"""Clone an agent from the data set of record_minari.py, and benchmark the clone. Needs the `train` extra too.

python examples/clone_from_minari.py --dataset pursuit/lookahead-v0
"""

import argparse

import minari
import numpy as np
import torch
from torch.nn.functional import cross_entropy, one_hot

import baselines

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("--dataset", default="pursuit/lookahead-v0")
parser.add_argument("--updates", type=int, default=1500)
parser.add_argument("--games", type=int, default=10_000)
arguments = parser.parse_args()

dataset = minari.load_dataset(arguments.dataset)
env = dataset.recover_environment()
rows, cols, readings, pools = env.observation_space.nvec[:4].tolist()
episodes = list(dataset.iterate_episodes())
seen = torch.tensor(np.concatenate([episode.observations[:-1, :4] for episode in episodes]))
chosen = torch.tensor(np.concatenate([episode.actions for episode in episodes]))

# The clone has no memory. It names a move, not a cell, so that what it learns in one place holds in the others.
moves_across = 2 * cols - 1
moves = (chosen // cols - seen[:, 0] + rows - 1) * moves_across + (chosen % cols - seen[:, 1] + cols - 1)


def features(sensors):
    row, col, reading, pool = sensors[:, :4].T
    return torch.cat([one_hot(row, rows), one_hot(col, cols), one_hot(reading, readings), pool[:, None] / pools], 1)


torch.manual_seed(0)
inputs = features(seen)
network = torch.nn.Sequential(
    torch.nn.Linear(inputs.shape[1], 128), torch.nn.ReLU(), torch.nn.Linear(128, (2 * rows - 1) * moves_across)
)
optimiser = torch.optim.Adam(network.parameters(), 5e-3)
for _ in range(arguments.updates):
    batch = torch.randint(len(inputs), (256,))
    optimiser.zero_grad()
    cross_entropy(network(inputs[batch]), moves[batch]).backward()
    optimiser.step()


class Clone:
    def predict(self, observation, state=None, episode_start=None, deterministic=True):
        move = network(features(torch.tensor(observation))).argmax(1).numpy()
        row = np.clip(observation[:, 0] + move // moves_across - (rows - 1), 0, rows - 1)
        col = np.clip(observation[:, 1] + move % moves_across - (cols - 1), 0, cols - 1)
        return row * cols + col, None


clone = baselines.evaluate(Clone(), env.spec.id, games=arguments.games)
for other in "cpfams", dataset.storage.metadata["algorithm_name"]:
    print(baselines.compare(clone, baselines.evaluate(other, env.spec.id, games=arguments.games)))
