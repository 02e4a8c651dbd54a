from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from common import TINY, every_id, placed

from pursuit_env import ExactBelief, Model


def test_rejection_sampling_on_the_model_gives_the_exact_belief():
    env = gym.make("Pursuit-v0", layout=TINY, detection=0.5, start="random")
    model, belief = Model(env, seed=0), ExactBelief(env)
    belief.reset(first := [0, 0, 0, 100])
    belief.update(seen := [1, 3, 0, 91])
    steps = (model.step(model.start(first), 7) for _ in range(3000))
    targets = Counter(state.target for state, observation, _, _ in steps if observation.tolist() == seen)
    for target, count in targets.items():
        assert count / targets.total() == pytest.approx(belief.grid()[target], abs=0.03)
    assert len(targets) == np.count_nonzero(belief.grid())


def test_a_step_gives_the_state_the_observation_the_reward_and_the_end():
    env = placed(TINY, (0, 0), (0, 2), actions="offset")
    model, start = Model(env), env.get_state()
    state, observation, reward, ended = model.step(start, 62)
    assert (state.attacker, state.pool, observation.tolist(), reward, ended) == ((0, 2), 148, [0, 2, 0, 100], 48, True)
    assert env.get_state() == start
    with pytest.raises(ValueError, match="has ended"):
        model.step(state, 60)
    with pytest.raises(ValueError, match="out of range"):
        model.step(start, 121)
    with pytest.raises(ValueError, match="on land"):
        model.route((0, 0), (1, 1))


def test_it_does_not_share_the_real_future_and_follows_its_seed():
    env = placed("classic", (1, 1), (10, 18), clock=5)
    futures = [
        [model.step(env.get_state(), 21)[0].waypoint for _ in range(20)] for model in (Model(env, 1), Model(env, 1))
    ]
    assert futures[0] == futures[1]
    assert len(set(futures[0])) > 10


@every_id
def test_a_start_agrees_with_the_first_observation(env_id):
    env = gym.make(env_id)
    observation, _ = env.reset(seed=4)
    state = Model(env, seed=0).start(observation)
    assert np.array_equal(env.unwrapped.set_state(state), observation)
