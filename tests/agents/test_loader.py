"""Users' own agents in `pursuit benchmark`, and stable-baselines3's tools on the env."""

import csv
import sys

import gymnasium as gym
import numpy as np
import pytest

import baselines
from baselines.agents.base import SHIPPED, UnfitError
from baselines.agents.neural.kinds import KINDS
from baselines.agents.registry import AGENTS
from baselines.cli import main

sb3 = pytest.importorskip("stable_baselines3")
contrib = pytest.importorskip("sb3_contrib")

from stable_baselines3.common.evaluation import evaluate_policy  # noqa: E402
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize  # noqa: E402

from pursuit_env.sb3 import make_vec_env  # noqa: E402

BEST = {"observation": "features", "actions": "offset"}
QUICK = {"n_steps": 16, "batch_size": 32, "n_epochs": 1, "seed": 1}
MODULE = """
import numpy as np

class Still:
    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        return np.full(len(observation), 60), state

def from_env(env):
    assert env.action_space.n == 121
    return Still()

still = Still()
number = 3
"""


def benchmark_scores(agent, folder, *words):
    assert main(["benchmark", "--games=20", f"--agents={agent}", f"--csv={folder / 'games.csv'}", *words]) == 0
    with (folder / "games.csv").open() as file:
        return [(int(row["score"]), int(row["steps"])) for row in csv.DictReader(file)]


@pytest.mark.parametrize(
    ("algorithm", "policy", "options", "settings"),
    [
        (sb3.PPO, "MlpPolicy", {}, QUICK),
        (sb3.DQN, "MlpPolicy", {"observation": "belief"}, {"buffer_size": 100}),
        (sb3.PPO, "MultiInputPolicy", BEST | {"observation": ("inputs", "features")}, QUICK),
        (contrib.MaskablePPO, "MlpPolicy", BEST, QUICK),
        (contrib.RecurrentPPO, "MlpLstmPolicy", BEST, QUICK | {"policy_kwargs": {"lstm_hidden_size": 8}}),
    ],
)
def test_a_saved_model_plays_as_it_did_before(algorithm, policy, options, settings, tmp_path, capsys):
    model = algorithm(policy, make_vec_env("Pursuit-v0", 2, **options), **settings).learn(32)
    model.save(path := tmp_path / "model.zip")
    result = baselines.evaluate(model, games=20, env_options=options)
    assert benchmark_scores(path, tmp_path) == list(zip(result.scores, result.steps, strict=True))
    assert main(["benchmark", "--env=PursuitLarge-v0", f"--agents={path}"]) == 2
    assert "does not fit this game" in capsys.readouterr().err


def test_make_refuses_an_env_that_a_saved_model_does_not_fit(tmp_path):
    stacked = VecFrameStack(make_vec_env("Pursuit-v0", 2, **BEST), 3)
    sb3.PPO("MlpPolicy", stacked, **QUICK).save(path := tmp_path / "model.zip")
    assert baselines.make(path, stacked).predict(stacked.reset())[0].shape == (2,)
    with pytest.raises(ValueError, match=r"plays on .* actions='offset'"):
        baselines.make(path, VecFrameStack(make_vec_env("Pursuit-v0", 2, observation="features"), 3))
    with pytest.raises(UnfitError):
        baselines.make(path, gym.make_vec("Pursuit-v0", 2, "sync", **BEST))


def test_normalising_and_stacking_wrappers_work():
    env = VecNormalize(VecFrameStack(make_vec_env("Pursuit-v0", 2, **BEST), 3))
    model = sb3.PPO("MlpPolicy", env, **QUICK).learn(64)
    assert model.observation_space.shape == (3 * 42,)
    assert env.obs_rms.count > 64

    def wrap(games):
        frozen = VecNormalize(VecFrameStack(games, 3), training=False)
        frozen.obs_rms = env.obs_rms
        return frozen

    assert len(baselines.evaluate(model, games=10, env_options=BEST, wrap=wrap).scores) == 10


@pytest.mark.parametrize("name", AGENTS)
@pytest.mark.filterwarnings("error:.*forgotten everything")
def test_evaluate_policy_runs_every_baseline(name):
    for env_id in "Pursuit-v0", "PursuitMurky-v0", "PursuitCampaign2-v0", "PursuitCampaign32-v0":
        env = make_vec_env(env_id, 2, seed=1, observation="state" if name == "oracle" else "sensors")
        try:
            agent = baselines.make(name, env)
        except UnfitError:
            continue
        returns, legs = evaluate_policy(agent, env, 4, return_episode_rewards=True)
        assert len(returns) == 4
        hunts = agent.rules.hunts or 1
        assert -166 * hunts <= min(returns) <= max(returns) < 50 * hunts
        assert min(legs) >= 1
        return
    assert name in KINDS and not list(SHIPPED.glob(f"{name}.*.npz")), f"{name} plays none of these tasks"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "my_hunters.py").write_text(MODULE)
    for name in "junk.zip", "junk.npz":
        (tmp_path / name).write_text("junk")
    np.savez(tmp_path / "other.npz", about=np.arange(3))
    np.savez(tmp_path / "later.npz", about='{"format": 99}')
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return tmp_path


@pytest.mark.parametrize("word", ["my_hunters:still", "my_hunters:Still", "my_hunters.py:from_env"])
def test_an_object_in_a_module(word, folder):
    env, expected = gym.make("Pursuit-v0", actions="offset"), []
    for seed in baselines.evaluate("random", games=20).seeds:
        env.reset(seed=int(seed))
        legs = 1
        while not (step := env.step(60))[2]:
            legs += 1
        expected.append((step[4]["score"], legs))
    assert benchmark_scores(word, folder, "--option=actions=offset") == expected


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("my_hunters:nothing", "has no 'nothing'"),
        ("my_hunters:number", "no predict method"),
        ("no_hunters:still", "cannot be imported"),
        ("runs/none", "not a file or folder"),
        ("junk.zip", "not a model"),
        ("junk.npz", "cannot read"),
        ("other.npz", "cannot read"),
        ("later.npz", "99"),
        ("cpfam", "Did you mean 'cpfams'"),
    ],
)
def test_what_is_no_agent_is_refused(word, message, folder, capsys):
    assert main(["benchmark", f"--agents={word}"]) == 2
    assert message in capsys.readouterr().err
