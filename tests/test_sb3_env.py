import gymnasium as gym
import numpy as np
import pytest
from common import every_id
from gymnasium.utils.env_checker import data_equivalence
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv

import baselines
from pursuit_env.sb3 import make_vec_env
from pursuit_env.tasks import CAMPAIGNS


@every_id
@pytest.mark.parametrize(
    "options", [{}, {"observation": "features", "actions": "offset", "max_episode_steps": 5}], ids=str
)
def test_it_equals_sb3s_own_vec_env(env_id, options):
    options = options | ({"hunts": 2, "fuel": 50} if env_id in CAMPAIGNS else {})
    native = make_vec_env(env_id, 3, **options)
    dummy = DummyVecEnv([lambda: Monitor(gym.make(env_id, **options))] * 3)
    dummy._seeds = list(native.seed(0))
    assert np.array_equal(native.reset(), dummy.reset())
    batches = np.random.default_rng(0).integers(121, size=(80, 3))
    pairs = [(native.step(actions), dummy.step(actions)) for actions in batches]
    assert sum(ours[2].sum() for ours, _ in pairs) > 8
    for ours, theirs in pairs:
        for info in ours[3] + theirs[3]:
            info.get("episode", {}).pop("t", None)
        assert data_equivalence((*ours[:3], *ours[3]), (*theirs[:3], *theirs[3]), exact=True)
    assert np.array_equal(native.env_method("action_masks", indices=[2]), dummy.env_method("action_masks", indices=[2]))
    assert native.get_attr("action_space") == dummy.get_attr("action_space")


def test_training_seeds_share_no_games():
    first, second = (set(make_vec_env("Pursuit-v0", 256).seed(seed)) for seed in (0, 1))
    assert len(first | second | set(baselines.evaluate("random", games=256).seeds.tolist())) == 3 * 256
    starts = [make_vec_env("Pursuit-v0", 4, seed=0, observation="state").reset() for _ in range(2)]
    assert np.array_equal(*starts)


def test_each_env_takes_its_own_pins():
    envs = make_vec_env("Pursuit-v0", 2, seed=0)
    envs.set_options([{"attacker": (1, 5)}, {}])
    assert envs.reset()[:, 1].tolist() == [5, 1]
