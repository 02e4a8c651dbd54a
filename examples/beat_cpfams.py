"""Train stable-baselines3's PPO, and compare it with CPFAMS: python examples/beat_cpfams.py [STEPS]"""

import sys

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

import baselines
from pursuit_env.sb3 import make_vec_env

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 600_000
options = {"observation": "features", "actions": "offset"}
torch.set_num_threads(1)  # more only slow a network this small

envs = VecNormalize(make_vec_env("Pursuit-v0", 256, **options), norm_obs=False, gamma=1.0)  # scales the rewards
network = {"net_arch": [128, 128], "activation_fn": torch.nn.ReLU}
settings = {"n_steps": 16, "batch_size": 1024, "n_epochs": 3, "gamma": 1.0, "gae_lambda": 0.7, "ent_coef": 0.005}
model = PPO("MlpPolicy", envs, lambda left: 3e-3 * left, **settings, policy_kwargs=network, seed=1, device="cpu")
model.learn(steps)

mine = baselines.evaluate(model, "Pursuit-v0", env_options=options)
theirs = baselines.evaluate("cpfams", "Pursuit-v0")
print(mine, theirs, baselines.compare(mine, theirs), sep="\n")
