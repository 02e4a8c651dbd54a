"""Train one PPO policy that every attacker of a fleet shares. Needs the `fleet` and `train` extras.

python examples/fleet_ppo.py [--steps N] [--games N] [--seed S]
"""

import argparse

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from baselines import fleet
from pursuit_env.fleet import parallel_env

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("--steps", type=int, default=500_000, help="each is one attacker's action")
parser.add_argument("--games", type=int, default=500, help="of the evaluation")
parser.add_argument("--seed", type=int, default=1, help="of the training")
arguments = parser.parse_args()

ATTACKERS, FLEETS = 4, 32
OPTIONS = {"observation": "features", "actions": "offset"}


class EveryAttacker(VecEnv):
    """Shows SB3 each attacker of each fleet as an env of its own. A fleet's attackers all end together."""

    def __init__(self, envs):
        self.envs, self.names = envs, envs[0].possible_agents
        spaces = envs[0].observation_space(self.names[0]), envs[0].action_space(self.names[0])
        super().__init__(len(envs) * len(self.names), *spaces)

    def reset(self):
        seeds = self._seeds[:: len(self.names)]
        self._reset_seeds()
        starts = [env.reset(seed=seed)[0] for env, seed in zip(self.envs, seeds, strict=True)]
        return np.array([start[name] for start in starts for name in self.names])

    def step_async(self, actions):
        self.actions = actions.reshape(len(self.envs), -1).tolist()

    def step_wait(self):
        rows = []
        for env, actions in zip(self.envs, self.actions, strict=True):
            seen, rewards, ended, _, infos = env.step(dict(zip(self.names, actions, strict=True)))
            if not env.agents:
                for name in self.names:
                    infos[name]["terminal_observation"] = seen[name]
                seen, _ = env.reset()
            rows += [(seen[name], rewards[name], ended[name], infos[name]) for name in self.names]
        seen, rewards, ended, infos = zip(*rows, strict=True)
        return np.array(seen), np.array(rewards, np.float32), np.array(ended), list(infos)

    def close(self):
        for env in self.envs:
            env.close()

    def get_attr(self, name, indices=None):
        return [getattr(self.envs[index // len(self.names)], name) for index in self._get_indices(indices)]

    def set_attr(self, name, value, indices=None):
        for index in self._get_indices(indices):
            setattr(self.envs[index // len(self.names)], name, value)

    def env_method(self, name, *args, indices=None, **kwargs):
        return [method(*args, **kwargs) for method in self.get_attr(name, indices)]

    def env_is_wrapped(self, wrapper_class, indices=None):
        return [False for _ in self._get_indices(indices)]


torch.set_num_threads(1)
envs = VecNormalize(EveryAttacker([parallel_env(ATTACKERS, **OPTIONS) for _ in range(FLEETS)]), norm_obs=False)
model = PPO(
    "MlpPolicy", envs, n_steps=32, batch_size=512, n_epochs=4, learning_rate=2e-3, gae_lambda=0.8, seed=arguments.seed
)

untrained = fleet.evaluate(model, ATTACKERS, games=arguments.games, env_options=OPTIONS, deterministic=False)
model.learn(arguments.steps)
trained = fleet.evaluate(model, ATTACKERS, games=arguments.games, env_options=OPTIONS, deterministic=False)
swarm = fleet.evaluate("swarm", ATTACKERS, games=arguments.games)
print(f"untrained: {untrained}\ntrained: {trained}\ntrained minus swarm: {trained.minus(swarm):+.1f}")
