"""Record any named agent as a Minari data set. Needs `pip install "minari[hdf5]"`.

python examples/record_minari.py --agent lookahead --env Pursuit-v0 --games 2000
"""

import argparse

import gymnasium as gym
import minari
import numpy as np
from minari.data_collector import EpisodeBuffer

import baselines

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("--agent", default="lookahead")
parser.add_argument("--env", default="Pursuit-v0")
parser.add_argument("--games", type=int, default=2000)
parser.add_argument("--dataset", help="default: pursuit/AGENT-v0")
arguments = parser.parse_args()
name = arguments.dataset or f"pursuit/{arguments.agent}-v0"

env = gym.make(arguments.env, observation="state" if arguments.agent == "oracle" else "sensors")
agent = baselines.make(arguments.agent, env)

# Every game is played before anything is written, because a failed write blocks Minari's next try.
episodes = []
for seed in range(arguments.games):  # a benchmark's seeds are hashes, so these games are not among them
    observations, actions, rewards = [env.reset(seed=seed)[0]], [], []
    memory, terminated = None, False
    while not terminated:
        action, memory = agent.predict(observations[-1], memory)
        observation, reward, terminated, _, _ = env.step(action)
        observations.append(observation)
        actions.append(action)
        rewards.append(reward)
    episodes.append(
        EpisodeBuffer(
            seed=seed,
            observations=np.array(observations),  # one more than the actions
            actions=np.array(actions),
            rewards=rewards,
            terminations=[False] * (len(actions) - 1) + [True],
            truncations=[False] * len(actions),
        )
    )

dataset = minari.create_dataset_from_buffers(
    name,
    episodes,
    env=env,
    eval_env=env,
    algorithm_name=arguments.agent,
    description=f"{arguments.agent} on {arguments.env}",
)
print(f"{name}: {dataset.total_episodes} games, {dataset.total_steps} steps")
