"""A particle filter and a Monte Carlo planner, written on `pursuit_env.Model` alone.

python examples/own_planner.py [GAMES]
"""

import dataclasses
import random
import sys

import gymnasium as gym

import pursuit_env

PARTICLES, SAMPLES, LEADS = 300, 30, 4

env = gym.make("Pursuit-v0")
model = pursuit_env.Model(env, seed=0)  # it knows the rules, and nothing of the game in progress
chance = random.Random(0)
cols = model.land.shape[1]


def update(particles, action, observation):
    """Move each particle through the leg, then resample them by how well they explain the reading."""
    row, col, reading, pool = observation.tolist()
    known = {"attacker": (row, col), "pool": pool, "alerted": particles[0].alerted or reading >= 5}  # 5 to 8: sonar
    stepped = (model.step(particle, action) for particle in particles)
    moved = [state for state, _, _, ended in stepped if not ended]  # the real game did not end
    weights = [model.likelihood(reading, (row, col), state.target) for state in moved]
    if not any(weights):  # every particle was wrong: start again from any target that explains the reading
        moved = [model.start() for _ in range(5 * PARTICLES)]
        weights = [model.likelihood(reading, (row, col), state.target) for state in moved]
    # A particle drew a reading of its own, so give it the pool and the alert that the real one led to.
    return [dataclasses.replace(state, **known) for state in chance.choices(moved, weights, k=PARTICLES)]


def worth(state, action):
    """One leg's reward, and if the game goes on, a guess at the rest: the kill, less the cost of getting there."""
    state, _, reward, ended = model.step(state, action)
    return reward if ended else reward + 40 - 1.5 * len(model.route(state.attacker, state.target))


def plan(particles):
    """Try going half way and all the way to a few particles, each against the same sample of states."""
    routes = [model.route(state.attacker, state.target) for state in chance.sample(particles, LEADS)]
    squares = sorted({route[index] for route in routes for index in ((len(route) - 1) // 2, -1)})
    sample = chance.sample(particles, SAMPLES)
    actions = [row * cols + col for row, col in squares]
    return max(actions, key=lambda action: sum(worth(state, action) for state in sample))


scores = []
for game in range(int(sys.argv[1]) if sys.argv[1:] else 10):
    observation, info = env.reset(seed=game)
    particles = [model.start(observation) for _ in range(PARTICLES)]
    while True:
        action = plan(particles)
        observation, _, ended, _, info = env.step(action)
        if ended:
            break
        particles = update(particles, action, observation)
    scores.append(info["score"])
    print(f"game {game}: {info['outcome']}, score {info['score']}")
print(f"mean score {sum(scores) / len(scores):.1f}")
