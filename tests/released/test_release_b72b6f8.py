"""What release b72b6f8 stored opens for ever, with the scores that it had then."""

import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from common import ROOT

import baselines
from baselines.agents.base import SHIPPED
from baselines.agents.neural.policy_file import read_policy
from baselines.cli import main
from baselines.experiments.suites.catalogue import find_benchmark

RELEASED = ROOT / "tests/released/b72b6f8"
NOISY, TWO, LOAD = "PursuitNoisy-v0", "PursuitCampaign2-v0", "PursuitLoad-v0"
LEAKY_KEPT = {
    "tracking": {None: -1.23501},
    "delay": {1: -0.04350, 4: -0.02546, 16: 0.01791, 64: 0.02014, 256: -0.00836},
}


@pytest.fixture
def released(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "released"))


def assert_kept(profile, expected, tolerance=1e-5):
    assert list(profile.kept) == list(expected)
    for question, levels in expected.items():
        found = {level: interval.mean for level, interval in profile.kept[question].items()}
        assert found == pytest.approx(levels, abs=tolerance)


@pytest.mark.parametrize(
    ("agent", "env_id", "total"),
    [
        ("run-pretrained", NOISY, 2298),
        (f"profile-own/{NOISY}", NOISY, 7054),
        (f"profile-own/{TWO}", TWO, 5724),
        (f"suite-v1/{LOAD}", LOAD, 1535),
    ],
)
def test_a_stored_policy_scores_as_it_did(released, agent, env_id, total):
    assert baselines.evaluate(agent, env_id, games=200).scores.sum() == total


@pytest.mark.slow
def test_the_program_of_its_guide_still_draws_tracking_beside_two_references(tmp_path):
    small = {"budget": 0.005, "test_share": 0.02}
    mine = baselines.profile("gru", questions=["tracking"], seeds=[1], out=tmp_path / "trial", **small)
    assert np.isfinite(mine.kept["tracking"][None].mean)
    mine.plot(tmp_path / "profile.svg", ["gru", "stateless"])
    assert "stateless" in (tmp_path / "profile.svg").read_text("utf-8")


def test_a_saved_profile_opens_whole():
    profile = baselines.Profile.load(RELEASED / "lru.json")
    assert (profile.name, profile.suite) == ("lru", "profile-v0")
    assert profile.kept["load"][4] == pytest.approx((0.134811, 0.073288, 0.196333), abs=1e-6)
    assert profile.score == pytest.approx((0.278753, 0.260539, 0.296967), abs=1e-6)
    np.testing.assert_allclose(profile.to_rliable()[0], [0.392194, 0.185848, 0.076436, 0.500631], atol=1e-6)
    assert profile.still_improving == ["delay", "evidence"]
    row = profile.table().to_records()[-1]
    assert (row["training"], row["parameters"], row["state_floats"]) == ("3 × 3,997,696", 122_552, 128)
    assert round(row["delay_steps"]) == 5119


@pytest.mark.slow
def test_a_profiles_folder_opens_and_its_weights_test_as_they_did(released):
    assert_kept(baselines.Profile.load("profile-own"), LEAKY_KEPT)
    Path("profile-own/profile.json").unlink()
    assert_kept(baselines.profile(out="profile-own", quiet=True), LEAKY_KEPT)


@pytest.mark.slow
def test_a_profiles_folder_takes_another_seed(released):
    profile = baselines.profile(out="profile-own", resume=True, seeds=[2], quiet=True)
    both_seeds = {
        "tracking": {None: -1.2374},
        "delay": {1: -0.0486, 4: -0.0515, 16: -0.0145, 64: 0.0162, 256: -0.0129},
    }
    assert profile.suite == "profile-v0"
    assert_kept(profile, both_seeds, tolerance=0.005)  # training rounds otherwise on another processor


def test_a_pretrained_run_resumes_with_its_memory_frozen(released):
    before = read_policy("run-pretrained/seed-1").weights
    assert main(["train", "--resume=run-pretrained", f"--steps={65_536 + 8192}", "--games=0"]) == 0
    after = read_policy("run-pretrained/seed-1").weights
    for name in before:
        assert np.array_equal(before[name], after[name]) == name.startswith("memory."), name
    with open("run-pretrained/seed-1/curve.csv", newline="") as file:
        assert [int(row["steps"]) for row in csv.DictReader(file)] == list(range(8192, 65_536 + 8193, 8192))


@pytest.mark.slow
def test_a_suites_folder_takes_another_seed(released):
    before = read_policy(f"suite-v1/{LOAD}/seed-1").weights
    assert main(["train", "--resume=suite-v1", "--seeds=2"]) == 0
    np.testing.assert_equal(read_policy(f"suite-v1/{LOAD}/seed-1").weights, before)
    assert read_policy(f"suite-v1/{LOAD}/seed-2").steps == 16_384


@pytest.mark.slow
def test_a_suites_trial_scores_as_it_did(released):
    """Its hunts are long, so this plays only the first level of each question."""
    benchmark = find_benchmark("memory-v1")
    first_levels = [replace(question, levels=question.levels[:1]) for question in benchmark.questions]
    profile = (
        baselines.Suite(replace(benchmark, questions=tuple(first_levels))).evaluate("suite-v1").profiles["suite-v1"]
    )
    assert_kept(
        profile, {"tracking": {None: -8.07}, "delay": {1: -1.63}, "load": {2: -1.75}, "evidence": {1: -2.92}}, 0.005
    )


def test_a_trials_levels_that_version_1_stored_keep_their_marks(tmp_path):
    stored = json.loads((SHIPPED / "memory-v1/ppo-gru.json").read_bytes())
    assert stored["format"] == 1
    for answer in stored["answers"].values():
        answer["caveat"] = "privileged: state critic, a trial at 0.5× the budget, tuned"
        answer["training"]["steps"] //= 2
    (tmp_path / "profile.json").write_text(json.dumps(stored))
    marks = {"privileged: state critic", "tuned", "0.5× the budget", "a trial on 0.0625× the test games"}
    assert baselines.Profile.load(tmp_path).marks == marks
