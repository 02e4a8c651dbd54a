"""Watch the particle filter play one game, then measure two agents on the same hunts."""

import gymnasium as gym

import baselines
import pursuit_env  # noqa: F401  (registers the ids)

env = gym.make("Pursuit-v0", render_mode="ansi")
agent = baselines.make("cpfams", env, seed=0)
observation, info = env.reset(seed=1)
memory, terminated = None, False
while not terminated:
    action, memory = agent.predict(observation, memory)
    observation, reward, terminated, truncated, info = env.step(action)
    print(env.render())
print(info)

reflex, cpfams = baselines.evaluate("reflex", "Pursuit-v0"), baselines.evaluate("cpfams", "Pursuit-v0")
print(baselines.compare(reflex, cpfams))
