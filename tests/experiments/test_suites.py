"""The suites: levels that are scored in points."""

import csv
import json
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from common import ROOT
from small import TINY, suite_of_tasks

import baselines
from baselines.cli import main
from baselines.evaluation.beliefs.batches import Counted
from baselines.evaluation.statistics.results import estimate
from baselines.experiments.suites.catalogue import register_benchmark
from baselines.experiments.suites.definition import POINTS, Benchmark, Level, Question

NOISY, TWO = "PursuitNoisy-v0", "PursuitCampaign2-v0"
TRACKING = Question(
    name="tracking",
    asks="Does it track?",
    env_id=NOISY,
    steps=64,
    settings=tuple(TINY.items()),
    levels=(Level(games=100, scale=(50, 100)),),
)
DELAY = Question(
    name="delay",
    asks="Does it wait?",
    env_id=TWO,
    steps=64,
    settings=tuple(TINY.items()),
    dial="streak",
    counted=Counted.OLD_REPORTS,
    levels=(
        Level(value=1, hunts=64, games=6 * 64, scale=(100, 200)),
        Level(value=3, hunts=64, games=6 * 64, scale=(120, 170)),
    ),
)
SMALL = register_benchmark(Benchmark(name="two-levels", measure=POINTS, floor="ppo", questions=(TRACKING, DELAY)))


@pytest.fixture
def small(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return baselines.suite("two-levels")


def test_a_benchmark_never_changes():
    with pytest.raises(ValueError, match="called two-levels already"):
        register_benchmark(replace(SMALL, questions=(TRACKING,)))


def test_its_scale_is_frozen_on_the_shipped_control():
    control = baselines.suite("memory-v1").evaluate("ppo-stateless").profiles["ppo-stateless"]
    np.testing.assert_allclose([level.mean for each in control.kept.values() for level in each.values()], 0, atol=1e-5)


def test_the_shipped_policies_are_told_apart_as_the_study_says():
    study = (ROOT / "docs/studies/rewards.md").read_text("utf-8")
    scores = baselines.suite("memory-v1").evaluate(baselines.profile_references("memory-v1"))
    profiles = baselines.profile_references()
    long_delay = scores.compare("ppo-gru", "ppo-transformer")["delay"][16]
    four_boats = scores.compare("ppo-delta", "ppo-gru")["load"][4]
    assert long_delay.low > 20
    assert four_boats.mean > 20  # one seed never learnt to recall, so this interval includes 0
    assert scores.compare("ppo-delta(pretrained=true)", "ppo-gru")["load"][4].low > 20
    assert all(f"{lead:+.1f}" in study for lead in (long_delay, four_boats))
    rows = {("delta", "both"): scores.profiles["ppo-delta(pretrained=true)"]}
    for model in "delta", "gru", "transformer":
        rows |= {(model, "profile"): profiles[model], (model, "PPO"): scores.profiles[f"ppo-{model}"]}
    for (model, training), profile in rows.items():
        figures = " | ".join(f"{profile.scores[name].mean:.2f}" for name in ("delay", "load", "evidence"))
        assert f"| `{model}` | {training} | {figures} |" in study


@pytest.mark.parametrize(
    ("suite", "mean", "iqm"),
    [("memory-v0", (0.53966, 0.51410, 0.56522), 0.57075), ("memory-v1", (0.34143, 0.32217, 0.36069), 0.34409)],
)
def test_a_shipped_policy_keeps_its_row(suite, mean, iqm):
    (row,) = baselines.suite(suite).evaluate("ppo-gru").table().to_records()
    assert (row["mean"], row["mean_low"], row["mean_high"], row["iqm"]) == pytest.approx((*mean, iqm), abs=1e-5)
    assert (row["label"], row["training_seeds"], row["state_floats"]) == ("ppo-gru", 3, 64)
    if suite == "memory-v0":
        assert (row[f"{TWO}_score"], row[f"{TWO}_score_low"]) == pytest.approx((182.92667, 182.51027))


def test_a_level_counts_the_hunts_with_a_lag_of_2_or_more(small, tmp_path):
    scores, points = small.evaluate(["cpfams", "cpfams(recall=0)"]), []
    for streak in 1, 3:
        options = {"games": 6 * 64, "env_options": {"streak": streak, "hunts": 64}}
        ours, theirs = (baselines.evaluate(spec, TWO, **options) for spec in scores.profiles)
        points.append(ours.scores[ours.lags >= 2].mean())
        gap = estimate("score", ours, theirs, where=ours.lags >= 2)
        assert scores.compare("cpfams", "cpfams(recall=0)")["delay"][streak] == pytest.approx(gap)
        assert gap.low > 40
    tracking = (baselines.evaluate("cpfams", NOISY, games=100).score.mean - 50) / 50
    delay = np.mean([(points[0] - 100) / 100, (points[1] - 120) / 50])
    np.testing.assert_allclose(scores.to_rliable()["cpfams"], [[tracking, delay]])
    assert scores.to_rliable()["cpfams(recall=0)"][0, 1] < 0  # unlike a share kept, it is not clipped
    scores.plot("levels.svg")
    assert "−0.5" in (tmp_path / "levels.svg").read_text("utf-8")  # nor in the figure, whose axis reaches it
    assert [row["points"] for row in scores.profiles["cpfams"].table().to_records()][1:] == pytest.approx(points)


@pytest.mark.slow
def test_a_run_is_trained_scored_at_each_level_and_drawn(small, tmp_path, capsys):
    tiny = ["--seeds=1,2", "--suite=two-levels"]
    assert main(["train", "--memory=gru", "--learner=belief", "--out=taught", *tiny]) == 0
    assert main(["train", "--init=taught", "--out=mine", *tiny]) == 0
    capsys.readouterr()
    words = ["benchmark", "--suite=two-levels", "--agents=mine,oracle"]
    assert main([*words, "--format=json", "--plot=levels.pdf", "--rliable=scores.npz"]) == 0
    mine, oracle, *levels = json.loads(capsys.readouterr().out)
    assert mine["label"].startswith("mine (n_envs=4, n_steps=8, pretrained, pretrained with")
    assert (mine["training"], oracle["label"]) == ("2 × 256", "oracle (cheats)")
    assert [(row["agent"], row["level"]) for row in levels][:3] == [("mine", None), ("mine", 1), ("mine", 3)]
    by_seed = np.load("scores.npz")[mine["label"]]
    assert by_seed.shape == (2, 2)
    assert mine["by_seed"] == "{:.2f}, {:.2f}".format(*by_seed.mean(1))
    assert (tmp_path / "levels.pdf").read_bytes().startswith(b"%PDF")
    assert main([*words, "--csv=games.csv"]) == 2
    assert "leave out --csv" in capsys.readouterr().err


@pytest.mark.slow
def test_a_trial_is_marked_and_tested_on_fewer_games(small, capsys):
    assert main(["train", "--suite=two-levels", "--budget=0.5", "--out=trial", "--memory=gru", "--seeds=1"]) == 0
    assert main(["train", "--resume=trial", "--seeds=2"]) == 0
    scores = small.evaluate(["trial", "cpfams"])
    trial, _ = scores.table().to_records()
    assert trial["label"] == "trial (0.5× the budget, a trial on 0.0625× the test games, n_envs=4, n_steps=8)"
    assert trial["training"] == "2 × 64"
    assert [each.answers["tracking"].levels[None].decisions for each in scores.profiles.values()] == [6, 100]
    with pytest.raises(ValueError, match="played different hunts"):
        scores.compare("trial", "cpfams")
    for words, message in [
        (["--resume=trial", "--budget=1"], "0.5× this budget, and keeps it"),
        (["--suite=two-levels", "--memory=gru", "--out=trial"], "0.5× this budget, and keeps it"),
        (["--resume=trial", "--init=trial"], "keeps its init, None"),
        (["--suite=two-levels", "--steps=32"], "give --budget"),
        (["--suite=two-levels", "--budget=0"], "budget must be"),
        (["--budget=0.5"], "for one task, give --steps"),
        (["--init=trial"], f"has no run on Pursuit-v0, but only on {NOISY}, {TWO}"),
    ]:
        assert main(["train", *words]) == 2
        assert message in capsys.readouterr().err
    tiny = ["--set=n_envs=4", "--set=n_steps=8", "--steps=32", "--games=0"]
    assert main(["train", "--init=trial", f"--env={TWO}", *tiny]) == 0
    assert "pretrained" in capsys.readouterr().out


def test_a_trial_is_marked_in_the_csv_and_the_rliable_file(small, capsys):
    register_benchmark(suite_of_tasks("one-task", {NOISY: 64}, {NOISY: (0, 100)}, games=40))
    files = ["--csv=games.csv", "--rliable=scores.npz"]
    assert main(["benchmark", "--suite=one-task", "--agents=reflex", "--test-share=0.25", *files]) == 0
    label = "reflex (a trial on 0.25× the test games)"
    assert label in capsys.readouterr().out
    assert list(np.load("scores.npz")) == [label]
    with open("games.csv", newline="", encoding="utf-8") as file:
        assert [row["caveat"] for row in csv.DictReader(file)] == ["a trial on 0.25× the test games"] * 10


def test_a_row_has_the_marks_of_all_its_questions_and_says_what_was_observed(small):
    class Still:
        def predict(self, observation, **_):
            return np.zeros(len(observation), int), None

    def cheats_in_campaigns(env):
        campaign = env.unwrapped.rules.boats
        plain = gym.make(TWO if campaign else NOISY, observation="state" if campaign else "sensors")
        agent = baselines.make("oracle" if campaign else "reflex", plain)
        return type(agent)(env.unwrapped.rules)

    baselines.register("half-honest", cheats_in_campaigns)
    baselines.register("still", Still)
    scores = small.evaluate(["half-honest", "still(observation=belief)"], test_share=0.3)
    cheat, still = scores.table().to_records()
    assert "cheats" in cheat["label"]
    assert (still["observation"], still["actions"]) == ("belief", "cell")


@pytest.mark.slow
def test_an_entry_of_our_runs_policies_gets_that_runs_table(small):
    small.train(memory="gru", seeds=[1, 2], out="run")
    entry = baselines.Entry(
        "run", lambda env_id, seed: baselines.make(f"run/{env_id}/seed-{seed}", gym.make(env_id)), seeds=[1, 2]
    )
    ours, entered = (small.evaluate([agent], test_share=0.3).tables() for agent in ("run", entry))
    assert [table.to_records() for table in entered] == [table.to_records() for table in ours]


class Counting:
    """Stays where it is, and counts the campaigns that it begins."""

    def __init__(self):
        self.campaigns = []

    def __deepcopy__(self, _):
        return self

    def predict(self, observation, episode_start, **_):
        self.campaigns.append(episode_start.sum())
        return np.zeros(len(observation), int), None


def test_only_a_cache_needs_a_trial_of_every_level(tmp_path):
    suite = baselines.Suite(replace(SMALL, questions=(DELAY,)))
    without, cached = Counting(), Counting()
    suite.evaluate([without], test_share=0.3)
    suite.evaluate([cached], test_share=0.3, cache=tmp_path)
    assert sum(cached.campaigns) == sum(without.campaigns) + 1


def test_a_figure_gives_no_delay_in_steps_since_each_agent_has_its_own(tmp_path):
    baselines.suite("memory-v1").evaluate(["ppo-gru", "ppo-stateless"]).plot(tmp_path / "levels.svg")
    picture = (tmp_path / "levels.svg").read_text("utf-8")
    assert "streak, in hunts" in picture
    assert "delay in steps" not in picture


ENTRY = """
import numpy as np
import baselines

class Still:
    parameter_count = 7

    def __init__(self, env_id, seed):
        self.training_steps = 96 if env_id == "PursuitNoisy-v0" else 8

    def predict(self, observation, **_):
        return np.zeros(len(observation), int), None

entry = baselines.Entry("still", Still, seeds=[1, 2], observation="inputs", actions="offset")
"""


def test_an_entry_past_the_budget_on_any_task_is_marked(small, tmp_path, capsys):
    (tmp_path / "mine.py").write_text(ENTRY)
    assert main(["benchmark", "--suite=two-levels", "--agents=mine.py:entry", "--test-share=0.3", "--format=json"]) == 0
    row = json.loads(capsys.readouterr().out)[0]
    assert row["label"] == "still (1.5× the budget, a trial on 0.3× the test games, own trainer)"
    assert (row["training"], row["parameters"], row["observation"]) == ("2 × 104", 7, "inputs")


def test_a_shipped_name_reads_its_stored_levels(tmp_path):
    suite = baselines.Suite(register_benchmark(replace(SMALL, name="with-references", store=tmp_path)))
    played = replace(suite.evaluate("cpfams").profiles["cpfams"], name="ppo-delta(pretrained=true)")
    (tmp_path / suite.name).mkdir()
    file = tmp_path / suite.name / "ppo-delta+pretrained.json"
    played.only(["delay"]).save(file)
    with pytest.raises(ValueError, match="lacks shipped results of three seeds on tracking"):
        suite.evaluate("ppo-delta(pretrained=true)")
    played.save(file)
    (stored,) = suite.evaluate("ppo-delta(pretrained=True)").to_rliable().values()
    np.testing.assert_allclose(stored, played.to_rliable(), atol=1e-5)
