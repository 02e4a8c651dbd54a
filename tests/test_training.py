"""`pursuit train`, and the policies that it writes."""

import csv
import json

import gymnasium as gym
import numpy as np
import pytest

import baselines
from baselines.agents.neural.agent import TrainedAgent
from baselines.agents.neural.inputs import KINDS
from baselines.agents.neural.policy_file import read_policy
from baselines.cli import main
from baselines.evaluation.protocol import game_seeds
from baselines.training.config import TRAINING_MAPS, TrainingConfig
from baselines.training.runs import Run
from pursuit_env.game.islands import _MAP_STREAM
from pursuit_env.game.random_streams import derive_each
from pursuit_env.tasks import task_rules

torch = pytest.importorskip("torch")
pytest.importorskip("sb3_contrib")

from baselines.training import stages  # noqa: E402

TINY = {"n_envs": 8, "n_steps": 8, "n_epochs": 1}
TINY_FLAGS = [f"--set={name}={value}" for name, value in TINY.items()]


@pytest.fixture
def short_stages(monkeypatch):
    monkeypatch.setattr(stages, "ROLLOUTS_PER_STAGE", 2)


def train(*words):
    return main(["train", "--games=0", *map(str, words)])


@pytest.mark.parametrize("agent", KINDS)
def test_it_learns(agent, tmp_path):
    options = {"layout": "......\n" * 4, "fuel": 30}
    run = Run(
        tmp_path,
        TrainingConfig(agent, steps=25_000, env_options=options, settings={"n_envs": 64, "batch_size": 256}),
        [1],
    )
    run.train()
    learned, random = (
        baselines.evaluate(player, games=500, seed=1, env_options=options)
        for player in (TrainedAgent(run.plan.rules, policy=run.seed_folder(1)), "random")
    )
    assert baselines.compare(learned, random).score.low > 10


@pytest.mark.parametrize("env_id", ["PursuitNoisy-v0", "PursuitIslands-v0"])
@pytest.mark.parametrize("agent", KINDS)
def test_the_arrays_act_as_the_torch_model_does(agent, env_id, tmp_path):
    plan = TrainingConfig(agent, env_id, 128, settings=TINY)
    stage = stages.train_stage(plan, 1, None)
    (tmp_path / "policy.npz").write_bytes(stage.policy.to_bytes())
    player, model = TrainedAgent(plan.rules, policy=tmp_path), stages.restored_model(plan, 1, stage.checkpoint)
    model.policy.half().float()  # as stored
    env = model.env.venv
    views, starts, ours, theirs, endings = env.reset(), np.ones(8, bool), None, None, 0
    for _ in range(40):
        offsets, theirs = model.predict(model.env._encode(views, starts), theirs, starts, deterministic=True)
        cells, ours = player.predict(views, ours, starts)
        rows = np.clip(views[:, 0] + offsets // 11 - 5, 0, plan.rules.rows - 1)
        cols = np.clip(views[:, 1] + offsets % 11 - 5, 0, plan.rules.cols - 1)
        np.testing.assert_array_equal(cells, rows * plan.rules.cols + cols)
        if agent == "ppo-lstm":
            np.testing.assert_allclose(ours.own[1], np.concatenate(theirs), atol=1e-4)
        views, _, starts, _ = env.step(np.random.default_rng(endings).integers(121, size=8))
        endings += starts.sum()
    assert endings > 8


def test_recurrent_batches_replay_the_rollout():
    model = stages.restored_model(TrainingConfig("ppo-lstm", settings={"n_envs": 8, "batch_size": 32}), 1, None)
    _, callback = model._setup_learn(1)
    for _ in range(2):  # the second starts in mid-game
        model.collect_rollouts(model.env, callback, model.rollout_buffer, model.n_steps)
    batches = list(model.rollout_buffer.get(32))
    assert [len(batch.actions) for batch in batches] == [32] * 4
    for batch in batches:
        values, chances, _ = model.policy.evaluate_actions(
            batch.observations, batch.actions.long(), batch.lstm_states, batch.episode_starts
        )
        torch.testing.assert_close(values.flatten(), batch.old_values)
        torch.testing.assert_close(chances, batch.old_log_prob)


def test_the_command_leaves_a_run_that_the_benchmark_takes(tmp_path, capsys, short_stages):
    (sea := tmp_path / "sea.txt").write_text("....\n.#..\n....\n")
    out = tmp_path / "my run"
    words = ["--steps=256", "--seeds=1,2", "--layout", sea, "--out", out, "--tensorboard", "--games=20", *TINY_FLAGS]
    assert train(*words) == 0
    printed = capsys.readouterr()
    assert "512 of 512 steps" in printed.err
    for rival in "cpfams", "lookahead":
        assert f"ppo (2 training seeds) minus {rival}, over 20 paired games" in printed.out
    assert (out / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert [read_policy(file).steps for file in sorted(out.glob("seed-2/checkpoints/*"))] == [128, 256]
    with (out / "seed-1/curve.csv").open() as file:
        assert [row["steps"] for row in csv.DictReader(file)] == ["64", "128", "192", "256"]
    assert any(b"win_rate" in file.read_bytes() for file in out.glob("seed-1/tensorboard/events*"))

    assert main(["benchmark", "--games=20", f"--layout={sea}", f"--agents={out},{out}/seed-1/policy.npz"]) == 0
    assert f"{out} (2 training seeds) minus cpfams" in capsys.readouterr().out
    assert main(["benchmark", f"--agents={out}"]) == 2
    assert "another layout" in capsys.readouterr().err

    sea.unlink()
    assert train("--resume", out, "--steps=320", "--seeds=3") == 0
    assert [read_policy(file).steps for file in Run.open(out).policy_files().values()] == [320] * 3


def test_an_interrupted_run_resumes_to_the_same_policy(tmp_path, monkeypatch, capsys, short_stages):
    words = ["--agent=ppo-lstm", "--env=PursuitNoisy-v0", "--steps=384", *TINY_FLAGS]
    assert train(*words, "--out", tmp_path / "whole") == 0
    train_stage = stages.train_stage

    def interrupted(plan, seed, checkpoint):
        if checkpoint:
            raise KeyboardInterrupt
        return train_stage(plan, seed, checkpoint)

    with monkeypatch.context() as patch:
        patch.setattr(stages, "train_stage", interrupted)
        assert train(*words, "--out", tmp_path / "cut") == 130
    assert "--resume" in capsys.readouterr().err
    assert read_policy(tmp_path / "cut/seed-1").steps == 128
    assert train("--resume", tmp_path / "cut") == 0
    whole, cut = (read_policy(tmp_path / name / "seed-1") for name in ("whole", "cut"))
    np.testing.assert_equal(whole.weights, cut.weights)
    np.testing.assert_array_equal(whole.curve, cut.curve)

    for wrong, message in {
        ("--out", tmp_path / "cut"): "holds a run already",
        ("--resume", tmp_path / "cut", "--env=Pursuit-v0"): "keeps its env_id",
        ("--resume", tmp_path / "cut", "--steps=64"): "has taken 384 steps",
    }.items():
        assert train(*wrong) == 2
        assert message in capsys.readouterr().err
    assert json.loads((tmp_path / "cut/run.json").read_text())["steps"] == 384
    (tmp_path / "cut/seed-1/resume.pt").write_bytes(b"junk")
    assert train("--resume", tmp_path / "cut") == 2
    assert "is damaged" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--agent=ppo-lsmt", "Did you mean 'ppo-lstm'"),
        ("--steps=0", "steps must be"),
        ("--seeds=1,1", "different training seeds"),
        ("--set=gamma=2", "gamma must be"),
        ("--set=batch_size=1000", "must be a multiple"),
        ("--option=actions=cell", "picks its own"),
        ("--workers=0", "workers must be"),
        ("--agent=ppo-belief --env=PursuitIslands-v0 --option=size=100", "exact belief takes maps"),
        ("--resume=nowhere", "does not exist"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(words, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert train(*words.split()) == 2
    assert message in capsys.readouterr().err
    assert not any(tmp_path.iterdir())


def test_training_maps_are_not_among_the_test_maps():
    assert TrainingConfig(env_id="PursuitIslands-v0").training_options["map_seeds"] == TRAINING_MAPS
    first, stop = task_rules("PursuitIslands-v0").map_seeds
    seeds = game_seeds(0, 0, 100_000)
    map_seeds = first + derive_each(seeds, _MAP_STREAM) % np.uint64(stop - first)
    assert map_seeds.min() >= TRAINING_MAPS[1]

    pinned = gym.make("PursuitIslands-v0", map_seeds=(int(map_seeds[0]), int(map_seeds[0]) + 1))
    played = gym.make("PursuitIslands-v0").reset(seed=int(seeds[0]))[0]
    np.testing.assert_array_equal(pinned.reset(seed=5)[0][4:], played[4:])
