"""The memory profile: scores with a known answer, and a user's model from its file to the figure."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import baselines
from baselines.agents.neural.policy_file import Training
from baselines.cli import main
from baselines.evaluation.playing.workers import open_workers
from baselines.evaluation.protocol import results_of
from baselines.evaluation.statistics.intervals import mean_interval
from baselines.experiments.profiling import running
from baselines.experiments.profiling.kept import evaluation_of, level_of
from baselines.experiments.profiling.questions import QUESTIONS
from pursuit_env.tasks import task_rules

SQUARES = np.stack(np.divmod(np.arange(400), 20), 1)


class ByHand:
    """Reads the reports from the inputs, and keeps those on the first `size` boats. Its outputs are its logits."""

    def __init__(self, env_id, size):
        rules = task_rules(env_id)
        self.boats, self.size = rules.boats, size
        near = np.exp(-((SQUARES[:, None] - SQUARES) ** 2).sum(2) / (2 * (rules.blur or 0.01) ** 2)) + 1e-100
        self.likelihoods = np.log(near / (near * ~rules.land.ravel()).sum(1, keepdims=True)).T  # [report, hideout]

    def begin(self, games):
        return np.zeros((games, self.boats, 400))

    def remember(self, inputs, table, slots, starts):
        outputs = np.zeros((*starts.shape, 400))
        for time, slot in zip(*np.nonzero(inputs[:, :, 49] == 1), strict=True):  # a full pool
            hunted, told, row, col = np.split(inputs[time, slot, 52:], np.cumsum([self.boats] * 2 + [20] * 2))[:4]
            table[slot, 0 if starts[time, slot] else self.size :] = 0
            table[slot, told.argmax()] += told.any() * self.likelihoods[20 * row.argmax() + col.argmax()]
            outputs[time, slot] = table[slot, hunted.argmax()]
            outputs[time, slot, 20 * inputs[time, slot, :20].argmax() + inputs[time, slot, 20:40].argmax()] = -1e9
            table[slot, hunted.argmax()] = 0
        return outputs

    def logits(self, inputs, remembered):
        return remembered


def scored(question, level, sizes, share):
    networks = [ByHand(QUESTIONS[question].env_id, size) for size in sizes]
    return level_of(results_of([evaluation_of(QUESTIONS[question], level, networks, share, seed=1)]))


@pytest.mark.parametrize(("question", "level"), [("delay", 4), ("evidence", 1), ("evidence", 4)])
def test_the_exact_belief_keeps_1_and_the_posterior_from_one_observation_0(question, level):
    np.testing.assert_allclose(scored(question, level, [2, 0], 0.05).by_episode.mean(1), [1, 0], atol=1e-6)


def test_a_table_of_reports_keeps_what_its_size_allows():
    level = scored("load", 8, [8, 4, 2, 0], 1)
    np.testing.assert_allclose(level.by_episode.mean(1), [1, 0.5, 0.25, 0], atol=0.03)
    assert level.bits == pytest.approx(np.log2(task_rules("PursuitLoad-v0").water - 1))
    assert 50 < level.delay < 90  # a lag of about 8 hunts of about 10 steps
    half = level._replace(by_episode=level.by_episode[[1]]).kept
    assert half.low < 0.5 < half.high < half.low + 0.1


def test_a_model_that_is_confidently_wrong_keeps_less_than_0():
    wrong = ByHand("PursuitCampaign2-v0", 2)
    wrong.logits = lambda inputs, remembered: np.roll(remembered, 1, 1)
    assert level_of(results_of([evaluation_of(QUESTIONS["delay"], 1, [wrong], 0.05, seed=1)])).kept.high < 0


def test_a_level_takes_more_games_until_they_leave_a_narrow_interval(monkeypatch):
    monkeypatch.setattr(running, "_late_gain", lambda *_: 0)
    monkeypatch.setattr(running, "HALF_WIDTH", 0.02)
    question = QUESTIONS["load"]._replace(levels=(2, 4), campaigns=8)
    training = Training(1, 1, 0, 0, 0.0, "belief", 0, False)
    agent = SimpleNamespace(network=ByHand(question.env_id, 2), policy=SimpleNamespace(seed=1), training=training)
    with open_workers(1) as pool:
        exact, half = running.answer_of(question, Path(), [agent], 1, pool, quiet=True, seed=1).levels.values()
    assert exact.by_episode.shape[1] == 8 < half.by_episode.shape[1]
    at_once = evaluation_of(question, 4, [agent.network], half.by_episode.shape[1] / 8, seed=1)
    np.testing.assert_allclose(half.by_episode, level_of(results_of([at_once])).by_episode)
    assert half.kept.high - half.kept.mean <= 0.02


CELL = """
import torch

class Cell(torch.nn.Module):
    def __init__(self, inputs, size=3):
        super().__init__()
        self.outputs, self.read = size, torch.nn.Linear(inputs, size)

    def initial_state(self, batch):
        return torch.zeros(batch, self.outputs)

    def forward(self, inputs, state, starts):
        outputs = []
        for news, start in zip(self.read(inputs), starts):
            state = (0.6 + 0.6j) * state * ~start[:, None] + news
            outputs.append(state.real)
        return torch.stack(outputs), state
"""
QUICK = ["--budget=1e-4", "--test-share=0.05", "--set=n_envs=4", "--set=n_steps=8", "--seeds=1,2"]


@pytest.fixture
def short_levels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("cells.py").write_text(CELL)
    for name in "delay", "load", "evidence":
        monkeypatch.setitem(QUESTIONS, name, QUESTIONS[name]._replace(hunts_per_level=0, levels=(2, 4)))
    monkeypatch.setattr("baselines.experiments.profiling.results.profile_references", dict)


def test_a_users_model_gets_a_profile_which_resumes(short_levels, monkeypatch, capsys):
    def interrupted(question, *arguments, **options):
        if question.dial == "at_sea":
            raise KeyboardInterrupt
        return answer(question, *arguments, **options)

    answer = running.answer_of
    with monkeypatch.context() as patch:
        patch.setattr(running, "answer_of", interrupted)
        assert main(["profile", "--memory=cells.py:Cell", "--memory-option=size=4", "--out=mine", *QUICK]) == 130
    printed = capsys.readouterr().err
    assert ("streak=4" in printed, "at_sea=4" in printed) == (True, False)
    assert "Go on with: pursuit profile --resume mine\n" in printed
    first = baselines.Profile.load("mine")
    assert list(first.kept) == ["tracking", "delay"]

    Path("cells.py").write_text(CELL.replace("0.6j", "0.1j").replace("size=3", "size=3, *, other"))
    assert main(["profile", "--resume=mine", "--format=json", "--plot=profile.pdf"]) == 0
    *levels, summary = json.loads(capsys.readouterr().out)
    assert [(row["question"], row["level"]) for row in levels][:3] == [("tracking", None), ("delay", 2), ("delay", 4)]
    assert (len(levels), summary["agent"], summary["state_floats"]) == (7, "Cell(size=4)", 8)
    assert "× the budget" in summary["label"]
    assert Path("profile.pdf").read_bytes().startswith(b"%PDF")
    whole = baselines.profile(out="mine", quiet=True)
    assert whole.kept["delay"] == first.kept["delay"]
    assert whole.to_rliable().shape == (2, 4)
    assert whole.score.mean == pytest.approx(summary["mean"])
    assert all(cell in whole.table().to_latex() for cell in ("parameters", "state floats", "delay in steps"))

    for words, message in [
        (["--memory=gru"], "keeps its agent"),
        (["--budget=1"], "0.0001× this budget, and keeps it"),
        (["--questions=dealy"], "Did you mean 'delay'"),
        (["--plot=profile.txt"], "must end in"),
    ]:
        assert main(["profile", "--resume=mine", *words]) == 2
        assert message in capsys.readouterr().err
    assert main(["train", "--resume=mine"]) == 2


def test_a_profile_that_is_stopped_before_any_test_keeps_its_name_and_its_share_of_games(short_levels):
    def interrupt(row):
        raise KeyboardInterrupt

    options = {"questions": ["delay"], "budget": 1e-4, "settings": {"n_envs": 4, "n_steps": 8}, "seeds": [1]}
    with pytest.raises(KeyboardInterrupt):
        baselines.profile("gru", out="mine", name="Mine", test_share=0.05, callback=interrupt, quiet=True, **options)
    found = baselines.profile(out="mine", quiet=True)
    assert (found.name, found.answers["delay"].test_share) == ("Mine", 0.05)


def test_a_trials_folder_cannot_pass_for_a_whole_profile(short_levels, capsys):
    same = ["profile", "--memory=gru", "--out=mine", "--test-share=0.05"]
    budget, settings = ["--budget=1e-4"], ["--set=n_envs=4", "--set=n_steps=8"]
    assert main([*same, *budget, *settings, "--seeds=1", "--questions=delay"]) == 0
    for words, message in (settings, "this budget, and keeps it"), (budget, "has settings={'n_envs': 4"):
        assert main([*same, *words]) == 2
        assert message in capsys.readouterr().err
    assert main(["profile", "--resume=mine", "--memory=gru"]) == 0
    assert baselines.Profile.load("mine").to_rliable().shape == (1, 1)
    assert main([*same, *budget, *settings]) == 0
    assert baselines.Profile.load("mine").to_rliable().shape == (3, 4)


def test_the_scores_clip_each_seeds_levels_and_a_late_gain_is_stated(short_levels):
    options = {"questions": ["delay"], "budget": 1e-4, "test_share": 0.05, "settings": {"n_envs": 4, "n_steps": 8}}
    answer = baselines.profile("stateless", seeds=[1, 2], **options, quiet=True).answers["delay"]
    values = {2: [[0.9, 0.7], [1, 1]], 4: [[-3, -1], [0.4, 0.4]]}
    levels = {key: level._replace(by_episode=np.array(values[key])) for key, level in answer.levels.items()}
    for late_gain, is_stated in (0.2, True), (0.01, False):
        made = baselines.Profile("made", {"delay": answer._replace(levels=levels, late_gain=late_gain)})
        np.testing.assert_allclose(made.to_rliable(), [[0.4], [0.7]])
        assert made.kept["delay"][4].mean == pytest.approx(-0.8)
        assert ("still improving" in made.table().to_markdown()) == is_stated


@pytest.mark.parametrize("text", ["", "[]", '{"format": 1}', '{"format": 1, "name": "a", "answers": {"delay": {}}}'])
def test_a_damaged_file_is_refused_by_name(text, tmp_path):
    (tmp_path / "profile.json").write_text(text)
    with pytest.raises(ValueError, match=r"cannot read .*profile\.json"):
        baselines.Profile.load(tmp_path)


def test_the_shipped_profiles_separate_the_models():
    kept = {name: profile.kept for name, profile in baselines.profile_references().items()}
    assert kept["delta"]["load"][32].mean >= 0.85
    assert kept["gru"]["delay"][64].mean >= 0.9
    assert all(abs(level.mean) <= 0.05 for levels in kept["stateless"].values() for level in levels.values())
    assert kept["delta(keys=8)"]["load"][64].high < kept["delta"]["load"][64].low
    assert kept["delta"]["load"][64].high < kept["delta(keys=128)"]["load"][64].low


def test_each_shipped_profile_follows_the_protocol_and_has_enough_games():
    for name, profile in baselines.profile_references().items():
        assert profile.label == name  # so it has no mark
        for answer in profile.answers.values():
            assert answer.seeds == [1, 2, 3]
            by_games = [mean_interval(level.by_episode.mean(0)) for level in answer.levels.values()]
            assert max(found.high - found.mean for found in by_games) <= 0.05, name


def test_a_profile_is_drawn_against_the_size_of_its_state(tmp_path):
    references = baselines.profile_references()
    references["gru"].plot_against_size(tmp_path / "sizes.svg")
    assert all(f" {name} -->" in (tmp_path / "sizes.svg").read_text("utf-8") for name in ("gru", "delta"))
    with pytest.raises(ValueError, match="lacks the question load"):
        baselines.Profile("mine", {"delay": references["gru"].answers["delay"]}).plot_against_size(tmp_path / "no.png")
