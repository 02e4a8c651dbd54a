"""What release 96ea72d stored opens for ever, and gives what it gave then."""

import csv
import shutil

import numpy as np
import pytest
from common import ROOT
from figures import assert_same_figures

from baselines.agents.neural.policy_file import read_policy
from baselines.cli import main

HARBOUR, NOISY = ["--layout", "harbour.txt"], ["--env", "PursuitNoisy-v0"]


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "tests/released/96ea72d", tmp_path / "released"))


def rows_of(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def total_score(agent, task):
    assert main(["benchmark", "--agents", agent, *task, "--games", "500", "--csv", "games.csv"]) == 0
    return sum(int(row["score"]) for row in rows_of("games.csv"))


@pytest.mark.parametrize(
    ("agent", "task", "total"),
    [
        ("run-ppo", HARBOUR, 17_417),
        ("run-ppo/seed-1", HARBOUR, 17_417),
        ("run-ppo/seed-1/checkpoints/0000039936.npz", HARBOUR, 17_417),
        ("run-lstm", NOISY, 5402),
        ("run-lstm/seed-1/policy.npz", NOISY, 5402),
        ("brackets.json", [], 49_254),
        ("perceptron.json", [], 43_689),
    ],
)
def test_a_stored_agent_scores_as_it_did(agent, task, total):
    assert total_score(agent, task) == total


@pytest.mark.parametrize(("run", "task", "steps"), [("run-ppo", HARBOUR, 39_936), ("run-lstm", NOISY, 16_384)])
def test_a_stored_run_resumes_from_its_weights(run, task, steps):
    curve, before = rows_of(f"{run}/seed-1/curve.csv"), read_policy(f"{run}/seed-1").weights
    assert main(["train", "--resume", run, "--steps", str(steps + 2048), "--games", "0"]) == 0
    longer, after = rows_of(f"{run}/seed-1/curve.csv"), read_policy(f"{run}/seed-1").weights
    assert [int(row["steps"]) for row in longer[len(curve) :]] == [steps + 1024, steps + 2048]
    assert [row["score"] for row in longer[: len(curve)]] == [row["score"] for row in curve]
    assert 0.99 < np.corrcoef(before["layers.0.weight"].ravel(), after["layers.0.weight"].ravel())[0, 1] < 1
    assert total_score(run, task) > 0


def test_a_stored_sweep_resumes_to_the_same_figures(tmp_path):
    before = rows_of("sonar.csv")
    assert main(["sweep", "sonar.toml"]) == 0
    assert_same_figures(rows_of("sonar.csv"), before)
    assert not list(tmp_path.rglob("*.saved-*"))
