"""Benchmark an agent of your own. Either of these scores it:

python examples/own_agent.py
pursuit benchmark --agents examples/own_agent.py:Stalker,cpfams,lookahead
"""

import gymnasium as gym
import numpy as np

import baselines
import pursuit_env


class Stalker:
    """Heads for the cell where the exact belief is highest for the distance."""

    def __init__(self, env):
        self.env = env

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        """Takes a batch of observations. What it returns beside the actions comes back as `state`."""
        if state is None:
            state = pursuit_env.ExactBelief(self.env)
            state.reset(observation)
        else:
            state.update(observation)  # a full pool tells it that a game begins
        chances = state.grid()  # [game, row, col]
        rows, cols = np.indices(chances.shape[1:])
        distances = abs(rows - observation[:, 0, None, None]) + abs(cols - observation[:, 1, None, None])
        return (chances / (distances + 3)).reshape(len(observation), -1).argmax(1), state


if __name__ == "__main__":
    mine = baselines.evaluate(Stalker(gym.make("Pursuit-v0")), "Pursuit-v0", games=1000, seed=1)
    theirs = baselines.evaluate("cpfams", "Pursuit-v0", games=1000, seed=1)
    print(mine, theirs, baselines.compare(mine, theirs), sep="\n")
