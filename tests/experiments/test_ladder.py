"""profile-v1: the ladder's games, and a model's way up it."""

import json
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from common import ROOT
from small import small_copy

import baselines
from baselines.agents.neural.policy_file import read_policy
from baselines.cli import main
from baselines.evaluation.beliefs.scorer import NetworkPredictor
from baselines.evaluation.playing.workers import Workers
from baselines.experiments.suites.catalogue import register_benchmark
from baselines.experiments.suites.kept import BeliefTest
from baselines.training.ladder import Ladder, Rung
from baselines.training.ladder_games import LadderGames
from baselines.training.prefetching import prefetched

TWO, LOAD = "PursuitCampaign2-v0", "PursuitLoad-v0"
SETTINGS = {"n_envs": 8, "n_steps": 64, "later_weight": 0}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def profile(memory=None, **options):
    usual = {"suite": small_copy("profile-v1").name, "seeds": [1], "out": "mine", "quiet": True}
    return baselines.profile(memory, **usual | options)


def test_a_rung_has_short_hunts_first_and_then_both_kinds_which_weigh_the_same():
    rungs = Rung(steps=5 * 512, options=(("at_sea", 4),)), Rung(steps=1, short_hunts=False)
    games = LadderGames(LOAD, Ladder(rungs=rungs, hunter="reflex"), SETTINGS)
    short, mixed, *whole = (list(games.batches(half, seed=1)) for half in games.halves())
    assert [len(batches) for batches in (short, mixed, *whole)] == [2, 3, 1, 1]
    for first, *_ in short, mixed, *whole:
        assert first.starts[0].all()
    for batch in short:
        assert batch.asked.all() and (batch.weights == 1).all()
        assert not batch.inputs[:, :, 52 + 4 : 52 + 128].any()  # only four boats are hunted
    for batch in mixed:
        assert batch.asked[:, ::2].all() and 0.03 < batch.asked[:, 1::2].mean() < 0.3
        is_short = np.nonzero(batch.asked)[1] % 2 == 0
        assert batch.weights[is_short].sum() == pytest.approx(batch.weights[~is_short].sum())
        np.testing.assert_allclose(batch.beliefs.sum(1), 1, rtol=1e-5)
        # A report in view, of the boat that is hunted, is its label.
        seen = batch.inputs[batch.asked][batch.lags == 1, 52 + 256 :]
        reported = 20 * seen[:, :20].argmax(1) + seen[:, 20:40].argmax(1)
        np.testing.assert_array_equal(batch.beliefs[batch.lags == 1].argmax(1), reported)
    assert whole[0][0].asked.mean() < 0.3


def test_a_seed_alone_decides_the_batches():
    games = LadderGames(TWO, Ladder(rungs=(Rung(steps=1024),), hunter="reflex"), SETTINGS)
    first, again, other = (next(games.batches(games.halves()[1], seed)).inputs for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert (first != other).any()


def test_prefetching_makes_no_batch_too_many():
    numbers = iter(range(10))
    assert list(prefetched(numbers, 3)) == [0, 1, 2]
    assert next(numbers) == 3


def test_each_level_is_tested_with_the_weights_of_its_own_rung():
    found = profile("gru", questions=["load"], test_seed=1)
    question = found.benchmark.question("load")
    first_rung, last_rung = f"mine/{LOAD}/seed-1/checkpoints/0000000064.npz", f"mine/{LOAD}/seed-1/policy.npz"
    assert read_policy(last_rung).steps == 128
    for level, file in zip(question.levels, (first_rung, last_rung), strict=True):
        network = baselines.make(file, gym.make(LOAD)).network
        alone = BeliefTest(found.benchmark, question, 1, seed=1).run({level: [NetworkPredictor(network)]}, Workers())
        assert found.kept["load"][level.value].mean == pytest.approx(alone[level.value].by_seed[0], abs=1e-5)
    row = found.table().to_records()[0]
    assert (row["label"], row["memory_parameters"]) == ("gru (off the test set: test seed 1)", 3 * 64 * (352 + 64 + 2))


@pytest.mark.slow
def test_a_profile_that_stops_in_mid_ladder_ends_as_one_on_workers_that_never_stopped(capsys):
    def stop(row):
        if row["steps"] == 96:
            raise KeyboardInterrupt

    options = {"questions": ["delay", "swaps"], "memory_options": {"size": 4}}
    with pytest.raises(KeyboardInterrupt):
        profile("gru", callback=stop, quiet=False, **options)
    assert "rung 1 of 2, share kept" in capsys.readouterr().err
    assert read_policy(f"mine/{TWO}/seed-1").steps == 96
    tasks = []
    whole = profile("gru", out="whole", workers=2, callback=lambda row: tasks.append(row["task"]), **options)
    assert profile("gru", **options).kept == whole.kept
    assert len(set(tasks[:2])) == 2  # one seed's two questions train side by side
    assert main(["train", f"--resume=mine/{TWO}", "--steps=256"]) == 2


@pytest.mark.slow
def test_the_mean_is_of_four_questions_and_tracking_is_asked_by_name():
    found = profile("stateless")
    assert list(found.scores) == ["delay", "load", "evidence", "swaps"]
    with pytest.raises(ValueError, match="Add it with `pursuit profile --resume mine --questions tracking`"):
        baselines.train("PursuitNoisy-v0", init="mine")
    profile(resume=True, questions=["tracking"])
    stored = baselines.Profile.load("mine")
    assert ("tracking" in stored.scores, stored.score) == (True, found.score)
    stored.plot("figure.svg")
    baselines.train(TWO, init="mine", steps=32, settings={"n_envs": 4, "n_steps": 8}, out="policy")
    assert "pretrained with ladder=true" in baselines.evaluate("policy", TWO, games=2).marks


def test_the_figure_shades_the_levels_beyond_training():
    small = small_copy("profile-v1")
    delay = small.question("delay")
    beyond = replace(delay, levels=(delay.levels[0], replace(delay.levels[1], rung=None)))
    register_benchmark(replace(small, name="one-beyond", questions=(beyond, small.question("load"))))
    found = profile("stateless", suite="one-beyond")
    found.plot("figure.svg")
    assert Path("figure.svg").read_text("utf-8").count("beyond training") == 1


def test_the_two_versions_are_never_drawn_or_tabled_together():
    old = baselines.Profile.load(ROOT / "tests/released/b72b6f8/lru.json")
    new = baselines.profile_references()["gru"]
    for call in lambda: old.comparison([new]), lambda: new.plot("no.png", [old]):
        with pytest.raises(ValueError, match="was scored on profile-v"):
            call()
    assert [(row["suite"], row["agent"]) for row in old.comparison().to_records()] == [("profile-v0", "lru")]


def test_a_profile_of_the_earlier_version_is_drawn_alone_and_a_reference_is_refused():
    old = baselines.Profile.load(ROOT / "tests/released/b72b6f8/lru.json")
    for draw in old.plot, old.plot_against_size:
        draw("old.svg")
        picture = Path("old.svg").read_text("utf-8")
        assert "lru" in picture
        assert "mingru" not in picture
        with pytest.raises(ValueError, match="profile-v0 has no references, and 'gru' is no profile's folder"):
            draw("no.svg", ["gru"])


def test_a_finished_profile_is_set_beside_a_folder_and_a_reference(capsys):
    profile("gru", questions=["delay"], name="first")
    profile("stateless", questions=["delay"], name="second", out="other")
    words = ["profile", "--resume=mine", f"--suite={small_copy('profile-v1').name}", "--format=json"]
    assert main([*words, "--beside=other,mingru"]) == 0
    printed = capsys.readouterr()
    rows = json.loads(printed.out)
    assert [row["other_agent"] for row in rows if "difference" in row] == ["second"] * 2 + ["mingru"] * 2
    assert [row["agent"] for row in rows if "delay" in row] == ["first", "second", "mingru"]
    assert "has finished its training" in printed.err


def test_one_command_profiles_several_sizes(capsys):
    words = ["profile", "--memory=gru", f"--suite={small_copy('profile-v1').name}", "--seeds=1", "--out=sizes"]
    assert main([*words, "--sizes=size=2,4", "--plot=sizes.svg"]) == 0
    assert "gru(size=4)" in capsys.readouterr().out
    assert [baselines.Profile.load(f"sizes/size-{size}").training.state_floats for size in (2, 4)] == [2, 4]
    picture = Path("sizes.svg").read_text("utf-8")
    assert "floats of state" in picture
    assert "<!--  gru -->" in picture  # the legend has one line for both sizes
    for flag, message in ("--sizes=size=a", "whole numbers"), ("--sizes=szie=2", "Did you mean 'size'"):
        assert main([*words, flag]) == 2
        assert message in capsys.readouterr().err
