"""Recurrent PPO in JAX and Optax, in one file, after the manner of PureJaxRL: python examples/jax_ppo.py"""

import argparse

import jax
import jax.numpy as jnp
import numpy as np
import optax

import baselines
import pursuit_env.jax

OPTIONS = {"observation": "inputs", "actions": "offset"}
ENVS, ROLLOUT, BATCHES, EPOCHS = 256, 16, 4, 2
RATE, ENTROPY, CLIP, LAMBDA, REWARD_SCALE = 5e-3, 0.015, 0.2, 0.6, 50  # games are short, so nothing is discounted
MEMORY, HIDDEN = 64, 128
UPDATES_PER_REPORT = 20


def new_network(key, inputs, actions):
    layers = {  # inputs, outputs and gain
        "gru_input": (inputs, 3 * MEMORY, 1.0),
        "gru_memory": (MEMORY, 3 * MEMORY, 1.0),
        "first": (inputs + MEMORY, HIDDEN, 2**0.5),
        "second": (HIDDEN, HIDDEN, 2**0.5),
        "actor": (HIDDEN, actions, 0.01),
        "critic": (HIDDEN, 1, 1.0),
    }
    return {
        name: (jax.nn.initializers.orthogonal(gain)(key, (rows, cols)), jnp.zeros(cols))
        for (name, (rows, cols, gain)), key in zip(layers.items(), jax.random.split(key, len(layers)), strict=True)
    }


@jax.jit
def forward(network, observations, starts, memory):
    """Takes [time, env, ...], and gives log probabilities, values and the memory, which a start wipes."""

    def layer(name, inputs):
        return inputs @ network[name][0] + network[name][1]

    def gru(memory, step):
        from_input, start = step
        memory = memory * ~start[:, None]
        seen, kept = jnp.split(from_input, 3, -1), jnp.split(layer("gru_memory", memory), 3, -1)
        reset, update = jax.nn.sigmoid(seen[0] + kept[0]), jax.nn.sigmoid(seen[1] + kept[1])
        memory = update * memory + (1 - update) * jnp.tanh(seen[2] + reset * kept[2])
        return memory, memory

    memory, memories = jax.lax.scan(gru, memory, (layer("gru_input", observations), starts))
    hidden = jax.nn.relu(layer("second", jax.nn.relu(layer("first", jnp.concatenate([observations, memories], -1)))))
    return jax.nn.log_softmax(layer("actor", hidden)), layer("critic", hidden)[..., 0], memory


class Policy:
    """All that `baselines.evaluate` needs. It plays the likeliest action."""

    def __init__(self, network):
        self.network = network

    def predict(self, observation, state=None, episode_start=None, deterministic=True):
        memory = jnp.zeros((len(observation), MEMORY)) if state is None else state
        policy, _, memory = forward(self.network, observation[None], episode_start[None], memory)
        return np.asarray(policy)[0].argmax(-1), memory


def picked(policy, actions):
    return jnp.take_along_axis(policy, actions[..., None], -1)[..., 0]


def loss(network, batch, memory, entropy_weight):
    observations, starts, actions, old_log_probabilities, advantages, returns = batch
    policy, values, _ = forward(network, observations, starts, memory)
    ratio = jnp.exp(picked(policy, actions) - old_log_probabilities)
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    gain = jnp.minimum(ratio * advantages, ratio.clip(1 - CLIP, 1 + CLIP) * advantages)
    entropy = -(jnp.exp(policy) * policy).sum(-1)
    return (0.5 * (values - returns) ** 2 - gain - entropy_weight * entropy).mean()


def train(env_id, steps, seed):
    env, params = pursuit_env.jax.make(env_id, **OPTIONS)
    reports = max(1, round(steps / (ENVS * ROLLOUT * UPDATES_PER_REPORT)))
    updates = reports * UPDATES_PER_REPORT
    rate = optax.linear_schedule(RATE, 0, updates * EPOCHS * BATCHES)
    optimiser = optax.chain(optax.clip_by_global_norm(0.5), optax.adam(rate, eps=1e-5))
    network_key, reset_key, key = jax.random.split(jax.random.key(seed), 3)

    def update(carried, number):
        network, moments, games = carried
        rollout_key, shuffle_key = jax.random.split(jax.random.fold_in(key, number))
        first_memory = games[3]

        def act(games, key):
            observation, state, start, memory = games
            policy, value, memory = forward(network, observation[None], start[None], memory)
            action = jax.random.categorical(key, policy[0])
            step = jax.vmap(env.step, (None, 0, 0, None))  # the env ignores its key, and never truncates
            following, state, reward, ended, _, info = step(key, state, action, params)
            seen = observation, start, action, picked(policy[0], action)
            return (following, state, ended, memory), (seen, value[0], reward / REWARD_SCALE, ended, info["score"])

        games, (seen, values, rewards, ended, scores) = jax.lax.scan(act, games, jax.random.split(rollout_key, ROLLOUT))

        def look_back(ahead, step):  # generalised advantage estimation
            (advantage, next_value), (value, reward, ended) = ahead, step
            advantage = reward - value + ~ended * (next_value + LAMBDA * advantage)
            return (advantage, value), advantage

        last_value = forward(network, games[0][None], games[2][None], games[3])[1][0]
        _, advantages = jax.lax.scan(look_back, (jnp.zeros(ENVS), last_value), (values, rewards, ended), reverse=True)

        def learn(learner, envs):  # whole rollouts of some envs, which keeps time in order
            network, moments = learner
            batch = [array[:, envs] for array in (*seen, advantages, advantages + values)]
            gradient = jax.grad(loss)(network, batch, first_memory[envs], ENTROPY * (1 - number / updates))
            change, moments = optimiser.update(gradient, moments)
            return (optax.apply_updates(network, change), moments), None

        order = jax.random.permutation(shuffle_key, jnp.tile(jnp.arange(ENVS), (EPOCHS, 1)), 1, independent=True)
        (network, moments), _ = jax.lax.scan(learn, (network, moments), order.reshape(EPOCHS * BATCHES, -1))
        return (network, moments, games), (scores.sum(), ended.sum())

    network = new_network(network_key, env.observation_space(params).shape[0], env.num_actions)
    observation, state = jax.vmap(env.reset, (0, None))(jax.random.split(reset_key, ENVS), params)
    carried = network, optimiser.init(network), (observation, state, jnp.ones(ENVS, bool), jnp.zeros((ENVS, MEMORY)))
    run = jax.jit(lambda carried, numbers: jax.lax.scan(update, carried, numbers))
    for numbers in np.arange(updates).reshape(reports, -1):
        carried, (scores, games) = run(carried, numbers)
        print(f"{(numbers[-1] + 1) * ENVS * ROLLOUT:,} steps: score {scores.sum() / games.sum():.1f}", flush=True)
    return Policy(carried[0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", default="PursuitNoisy-v0")
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--games", type=int, default=10_000, help="of the closing comparison")
    arguments = parser.parse_args()
    policy = train(arguments.env, arguments.steps, arguments.seed)
    mine = baselines.evaluate(policy, arguments.env, games=arguments.games, seed=1, env_options=OPTIONS)
    theirs = baselines.evaluate("cpfams", arguments.env, games=arguments.games, seed=1)
    print(mine, theirs, baselines.compare(mine, theirs), sep="\n")
