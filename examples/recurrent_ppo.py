"""Recurrent PPO in plain torch, in one file, after the manner of CleanRL: python examples/recurrent_ppo.py"""

import argparse

import gymnasium as gym
import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical

import baselines

OPTIONS = {"observation": "features", "actions": "offset"}
ENVS, ROLLOUT, BATCHES, EPOCHS = 256, 16, 4, 2
RATE, ENTROPY, CLIP, LAMBDA, REWARD_SCALE = 5e-3, 0.015, 0.2, 0.6, 50  # games are short, so nothing is discounted
MEMORY = 64


class Network(nn.Module):
    def __init__(self, inputs, actions):
        super().__init__()
        self.lstm = nn.LSTMCell(inputs, MEMORY)
        self.trunk = nn.Sequential(nn.Linear(inputs + MEMORY, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU())
        self.actor, self.critic = nn.Linear(128, actions), nn.Linear(128, 1)
        for layer, gain in (self.trunk[0], 2**0.5), (self.trunk[2], 2**0.5), (self.actor, 0.01), (self.critic, 1):
            nn.init.orthogonal_(layer.weight, gain)
            nn.init.zeros_(layer.bias)

    def forward(self, observations, starts, state):
        """Takes [time, env, ...]. The state, [2, env, MEMORY], is wiped wherever a game starts."""
        memories = []
        for observation, start in zip(observations, starts, strict=True):
            state = torch.stack(self.lstm(observation, tuple(state * ~start[:, None])))
            memories.append(state[0])
        hidden = self.trunk(torch.cat([observations, torch.stack(memories)], -1))
        return Categorical(logits=self.actor(hidden), validate_args=False), self.critic(hidden)[..., 0], state

    @torch.no_grad()
    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        """All that `baselines.evaluate` needs."""
        state = torch.zeros(2, len(observation), MEMORY) if state is None else state
        policy, _, state = self(torch.as_tensor(observation)[None], torch.as_tensor(episode_start)[None], state)
        return (policy.mode if deterministic else policy.sample())[0].numpy(), state


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--env", default="PursuitNoisy-v0")
parser.add_argument("--steps", type=int, default=1_000_000)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--games", type=int, default=10_000, help="of the closing comparison")
arguments = parser.parse_args()
torch.manual_seed(arguments.seed)
torch.set_num_threads(1)

# In same-step mode the step that ends a game gives the next game's first observation, so every step is a real one.
envs = gym.make_vec(arguments.env, ENVS, autoreset_mode=gym.vector.AutoresetMode.SAME_STEP, **OPTIONS)
network = Network(envs.single_observation_space.shape[0], envs.single_action_space.n)
optimiser = torch.optim.Adam(network.parameters(), RATE, eps=1e-5)

# Env i takes seed + i, so the seeds of different runs are kept apart.
observation = torch.from_numpy(envs.reset(seed=arguments.seed * ENVS)[0])
start, state = torch.ones(ENVS, dtype=torch.bool), torch.zeros(2, ENVS, MEMORY)
updates, scores = max(1, arguments.steps // (ENVS * ROLLOUT)), []
for update in range(updates):
    left = 1 - update / updates
    optimiser.param_groups[0]["lr"] = RATE * left

    first_state, rollout = state, []
    with torch.no_grad():
        for _ in range(ROLLOUT):
            policy, value, state = network(observation[None], start[None], state)
            action = policy.sample()
            following, reward, ended, _, info = envs.step(action[0].numpy())  # no game is ever truncated
            reward = torch.from_numpy(reward).float() / REWARD_SCALE
            rollout.append((observation, start, action[0], policy.log_prob(action)[0], value[0], reward))
            observation, start = torch.from_numpy(following), torch.from_numpy(ended)
            if ended.any():
                scores.extend(info["final_info"]["score"][ended])
        observations, starts, actions, log_probabilities, values, rewards = map(torch.stack, zip(*rollout, strict=True))

        advantages, advantage = torch.zeros_like(rewards), 0
        next_value, next_start = network(observation[None], start[None], state)[1][0], start
        for step in reversed(range(ROLLOUT)):
            advantage = rewards[step] - values[step] + ~next_start * (next_value + LAMBDA * advantage)
            advantages[step], next_value, next_start = advantage, values[step], starts[step]
        returns = advantages + values

    for _ in range(EPOCHS):
        for batch in torch.randperm(ENVS).chunk(BATCHES):  # whole rollouts of some envs, which keeps time in order
            policy, value, _ = network(observations[:, batch], starts[:, batch], first_state[:, batch])
            ratio = (policy.log_prob(actions[:, batch]) - log_probabilities[:, batch]).exp()
            advantage = (advantages[:, batch] - advantages[:, batch].mean()) / (advantages[:, batch].std() + 1e-8)
            gain = torch.min(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage)
            loss = 0.5 * (value - returns[:, batch]) ** 2 - gain - ENTROPY * left * policy.entropy()
            optimiser.zero_grad()
            loss.mean().backward()
            nn.utils.clip_grad_norm_(network.parameters(), 0.5)
            optimiser.step()

    if (update + 1) % 20 == 0:
        print(f"{(update + 1) * ENVS * ROLLOUT:,} steps: score {np.mean(scores):.1f}", flush=True)
        scores = []

mine = baselines.evaluate(network, arguments.env, games=arguments.games, seed=1, env_options=OPTIONS)
theirs = baselines.evaluate("cpfams", arguments.env, games=arguments.games, seed=1)
print(mine, theirs, baselines.compare(mine, theirs), sep="\n")
