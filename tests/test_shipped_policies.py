"""The policies in the package, and the leaderboard."""

import gymnasium as gym
import numpy as np
import pytest
from common import python

import baselines
from baselines.agents.base import UnfitError
from baselines.agents.neural.agent import SHIPPED, shipped_files
from baselines.agents.neural.inputs import KINDS
from baselines.agents.neural.policy_file import read_policy
from baselines.cli import main
from baselines.experiments import standings
from pursuit_env.tasks import TASKS, task_rules


@pytest.mark.parametrize(
    ("name", "env_id", "games", "floor"),
    [
        ("ppo", "Pursuit-v0", 10_000, 114),
        ("ppo", "PursuitMurky-v0", 10_000, 122),
        ("ppo-belief", "Pursuit-v0", 2000, 118),
        ("ppo-belief", "PursuitMurky-v0", 2000, 136),
    ],
)
def test_a_policy_keeps_its_score(name, env_id, games, floor):
    assert baselines.evaluate(name, env_id, games=games).score.mean >= floor


@pytest.mark.parametrize("env_id", TASKS)
def test_every_task_has_ppo_a_policy_that_remembers_and_a_threshold_beyond_cpfams(env_id):
    seeds = {kind: list(shipped_files(kind, env_id)) for kind in KINDS}
    assert seeds["ppo"] == [1, 2, 3]
    assert [1, 2, 3] in (seeds["ppo-lstm"], seeds["ppo-belief"])
    threshold = gym.spec(env_id).reward_threshold + task_rules(env_id).fuel
    cpfams, oracle = (baselines.evaluate(name, env_id, games=100).score for name in ("cpfams", "oracle"))
    assert cpfams.high < threshold < oracle.low


def test_each_file_holds_what_its_name_says():
    files = list(SHIPPED.glob("*.npz"))
    assert 0 < sum(file.stat().st_size for file in files) < 10_000_000
    for file in files:
        policy = read_policy(file)
        assert file.name == f"{policy.kind}.{policy.env_id}.{policy.seed}.npz"
        assert not policy.differences(task_rules(policy.env_id))
        assert policy.curve[-1, 0] == policy.steps


def test_the_default_comparison_has_ppo_and_needs_no_torch():
    code = "import sys; sys.modules['torch'] = None; from baselines.cli import main; main(['benchmark', '--games=5'])"
    assert "\nppo " in python("-c", code)


def test_a_policy_refuses_a_task_that_it_does_not_fit():
    with pytest.raises(UnfitError, match="no shipped ppo policy fits"):
        baselines.make("ppo", gym.make("Pursuit-v0", sonar_range=2))
    file = shipped_files("ppo", "Pursuit-v0")[1]
    with pytest.raises(UnfitError, match="trained on Pursuit-v0 with another sonar_range"):
        baselines.make("ppo", gym.make("Pursuit-v0", sonar_range=2), policy=file)
    with pytest.raises(UnfitError, match="another layout"):
        baselines.make("ppo", gym.make("PursuitLarge-v0"), policy=file, transfer=True)
    with pytest.raises(ValueError, match="holds a ppo policy"):
        baselines.make("ppo-lstm", gym.make("Pursuit-v0"), policy=file)
    options = {"agent_options": {"policy": file, "transfer": True}, "env_options": {"sonar_range": 2}}
    assert baselines.evaluate("ppo", games=2, **options).label == "ppo (trained with another sonar_range)"


def test_damaged_weights_are_refused(tmp_path):
    policy = read_policy(shipped_files("ppo", "Pursuit-v0")[1])
    policy.weights["first.weight"] = policy.weights["first.weight"][:, 1:]
    (tmp_path / "policy.npz").write_bytes(policy.to_bytes())
    with pytest.raises(ValueError, match="weights are damaged"):
        baselines.make("ppo", gym.make("Pursuit-v0"), policy=tmp_path)


@pytest.mark.parametrize(("name", "remembers"), [("ppo", False), ("ppo-lstm", True)])
def test_only_the_lstm_depends_on_the_past(name, remembers):
    envs = gym.make_vec("PursuitMurky-v0", 64)
    agent, observations, state = baselines.make(name, envs), envs.reset(seed=1)[0], None
    for _ in range(4):
        observations = envs.step((answer := agent.predict(observations, state))[0])[0]
        state = answer[1]
    with_past = agent.predict(observations, state)[0]
    _, state = agent.predict(envs.reset(seed=1000)[0])
    assert (agent.predict(observations, state)[0] != with_past).any() == remembers


def test_the_leaderboard_agrees_with_evaluate_and_resumes(tmp_path, monkeypatch, capsys):
    page, task = tmp_path / "board.md", "PursuitMurky-v0"
    words = ["leaderboard", f"--envs={task}", "--agents=cpfams,ppo,ppo-lstm,oracle", "--games=200"]
    assert main(words) == 2
    assert "give --out" in capsys.readouterr().err
    words += [f"--out={page}", f"--cache={tmp_path}"]
    assert main(words) == 0
    text = page.read_text(encoding="utf-8")
    lstm, plain = (
        [baselines.evaluate(name, task, games=200, agent_options={"training_seed": seed}) for seed in (1, 2, 3)]
        for name in ("ppo-lstm", "ppo")
    )
    gap = f"{baselines.compare(lstm, plain).score:+.1f}"
    assert f"| `{task}` | `ppo-lstm` | `ppo` | {gap} | {gap} |" in text
    assert f"| `cpfams` | {baselines.evaluate('cpfams', task, games=200).score:.1f} |" in text
    assert "`oracle` (cheats)" in text
    assert (tmp_path / "images/board-curves.png").read_bytes().startswith(b"\x89PNG")

    stale = dict(np.load(tmp_path / f"cpfams.{task}.npz"))
    np.savez(tmp_path / f"cpfams.{task}.npz", **(stale | {"scores": stale["scores"] + 1}))
    in_full = []

    def evaluate(agent, env_id, games, **options):
        in_full.extend([agent.name] * (games == 200))
        return baselines.evaluate(agent, env_id, games=games, **options)

    monkeypatch.setattr(standings, "evaluate", evaluate)
    assert main(words) == 0
    assert in_full == ["cpfams"]
