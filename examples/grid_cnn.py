"""Train a small CNN on observation="grid" with stable-baselines3's PPO: python examples/grid_cnn.py [STEPS]"""

import sys

import gymnasium as gym
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

import baselines
from pursuit_env.sb3 import make_vec_env

ATTACKER_PLANE = 1


class SmallCNN(BaseFeaturesExtractor):
    """Two convolutions, read twice: over the whole map, and at the attacker, from which offsets are measured."""

    def __init__(self, space: gym.spaces.Box, channels: int = 16) -> None:
        planes, rows, cols = space.shape
        super().__init__(space, channels + channels // 2 * -(-rows // 2) * -(-cols // 2))
        self.fine = nn.Sequential(nn.Conv2d(planes, channels, 3, padding=1), nn.ReLU())
        self.coarse = nn.Sequential(nn.Conv2d(channels, channels // 2, 3, stride=2, padding=1), nn.ReLU(), nn.Flatten())

    def forward(self, grid: torch.Tensor) -> torch.Tensor:
        fine = self.fine(grid.contiguous(memory_format=torch.channels_last))  # the quick layout on a CPU
        at_attacker = (fine * grid[:, ATTACKER_PLANE, None]).sum((2, 3))
        return torch.cat([at_attacker, self.coarse(fine)], 1)


steps = int(sys.argv[1]) if len(sys.argv) > 1 else 300_000
options = {"observation": "grid", "actions": "offset"}
torch.set_num_threads(1)

envs = VecNormalize(make_vec_env("Pursuit-v0", 64, **options), norm_obs=False, gamma=1.0)  # scales the rewards
network = {"features_extractor_class": SmallCNN, "net_arch": [128], "activation_fn": nn.ReLU}
settings = {"n_steps": 16, "batch_size": 256, "n_epochs": 2, "gamma": 1.0, "gae_lambda": 0.7, "ent_coef": 0.005}
model = PPO("CnnPolicy", envs, lambda left: 2e-3 * left, **settings, policy_kwargs=network, seed=1, device="cpu")
model.learn(steps)

mine = baselines.evaluate(model, "Pursuit-v0", games=2000, env_options=options, name="cnn")
theirs = baselines.evaluate("cpfams", "Pursuit-v0", games=2000)
print(mine, theirs, baselines.compare(mine, theirs), sep="\n")
