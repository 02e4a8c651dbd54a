import gymnasium as gym
import numpy as np
import pytest
from common import every_id
from gymnasium.utils.env_checker import data_equivalence
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv

import baselines
from pursuit_env import PursuitEnv
from pursuit_env.sb3 import make_vec_env
from pursuit_env.tasks import CAMPAIGNS


def plain(observations):
    return dict(observations) if isinstance(observations, dict) else observations


@every_id
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"observation": "features", "actions": "offset", "max_episode_steps": 5},
        {"observation": ("inputs", "state"), "infos": "numeric", "max_episode_steps": 9},
    ],
    ids=str,
)
def test_it_equals_sb3s_own_vec_env(env_id, options):
    options = options | ({"hunts": 2, "fuel": 50} if env_id in CAMPAIGNS else {})
    native = make_vec_env(env_id, 3, **options)
    dummy = DummyVecEnv([lambda: Monitor(gym.make(env_id, **options))] * 3)
    dummy._seeds = list(native.seed(0))
    assert data_equivalence(plain(native.reset()), plain(dummy.reset()))
    assert native.reset_infos == dummy.reset_infos
    batches = np.random.default_rng(0).integers(121, size=(80, 3))
    pairs = [(native.step(actions), dummy.step(actions)) for actions in batches]
    assert sum(ours[2].sum() for ours, _ in pairs) > 8
    for ours, theirs in pairs:
        for info in theirs[3]:
            info.update({"is_success": False} if info["TimeLimit.truncated"] else {})
        for info in ours[3] + theirs[3]:
            info.get("episode", {}).pop("t", None)
        assert data_equivalence(
            (plain(ours[0]), *ours[1:3], *ours[3]), (plain(theirs[0]), *theirs[1:3], *theirs[3]), exact=True
        )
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


def test_a_truncated_game_counts_against_the_success_rate():
    envs = make_vec_env("Pursuit-v0", 4, seed=0, max_episode_steps=3)
    callback = EvalCallback(envs, n_eval_episodes=200, eval_freq=1, deterministic=False, verbose=0)
    model = PPO("MlpPolicy", make_vec_env("Pursuit-v0"), n_steps=2, batch_size=2, n_epochs=1, seed=0).learn(2)
    callback.init_callback(model)
    callback.on_step()
    assert model.logger.name_to_value["eval/success_rate"] < 0.3
    assert len(callback._is_success_buffer) == 200


@pytest.mark.parametrize("name", ["fuel", "rules", "observation", "render_mode", "max_episode_steps"])
def test_set_attr_refuses_what_would_change_no_game(name):
    envs = make_vec_env("Pursuit-v0", 2)
    with pytest.raises(ValueError, match=f"cannot change {name}.*make_vec_env again"):
        envs.set_attr(name, 20)
    for label in "first", "second":
        envs.set_attr("label", label)
    assert envs.get_attr("label") == ["second"] * 2


def test_what_an_id_is_registered_with_is_honoured_or_refused(monkeypatch):
    spec = gym.envs.registration.EnvSpec("Short-v0", PursuitEnv, max_episode_steps=2, kwargs={"detection": 0.0})
    monkeypatch.setitem(gym.registry, "Short-v0", spec)
    for options, legs in ({}, 2), ({"max_episode_steps": None}, 2), ({"max_episode_steps": 3}, 3):
        envs = make_vec_env("Short-v0", seed=0, **options)
        envs.reset()
        assert [envs.step(np.array([21]))[2][0] for _ in range(legs)] == [False] * (legs - 1) + [True]
    spec.additional_wrappers = (gym.wrappers.FlattenObservation.wrapper_spec(),)
    with pytest.raises(ValueError, match="registered with wrappers"):
        make_vec_env("Short-v0")
