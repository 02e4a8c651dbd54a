"""The memory profile: a user's model from its file to the figure, and a score that is always of that model."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread
from small import TINY

import baselines
from baselines.cli import main
from baselines.evaluation.beliefs.batches import Counted
from baselines.experiments.suites.answers import LevelScore
from baselines.experiments.suites.catalogue import PROFILE, register_benchmark
from baselines.experiments.suites.definition import KEPT, Benchmark, Level, Question

TWO, LOAD = "PursuitCampaign2-v0", "PursuitLoad-v0"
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


def question(name, env_id, dial, levels, steps=64, settings=TINY):
    return Question(
        name=name,
        asks="How well?",
        env_id=env_id,
        steps=steps,
        dial=dial,
        counted=Counted.OLD_REPORTS,
        levels=tuple(Level(value=value, hunts=hunts, games=3 * hunts) for value, hunts in levels.items()),
        settings=tuple((settings | {"later_weight": 0.0}).items()),
    )


DELAY = question("delay", TWO, "streak", {2: 24, 5: 60})
QUESTIONS = DELAY, question("load", LOAD, "at_sea", {3: 12, 6: 20})
MINE = register_benchmark(Benchmark(name="other-levels", measure=KEPT, floor="stateless", questions=QUESTIONS))
SUITE = "--suite=other-levels"


@pytest.fixture(autouse=True)
def beside_a_cell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("cells.py").write_text(CELL)


def profile(memory=None, **options):
    return baselines.profile(memory, **{"suite": MINE.name, "seeds": [1], "out": "mine", "quiet": True} | options)


def files_in(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file() and file.name != ".lock"}


def test_a_benchmark_of_ones_own_is_trained_stored_read_and_printed_beside_the_shipped_ones():
    shipped = baselines.profile_references()["gru"]
    mine = profile("gru")
    read = baselines.Profile.load("mine")
    assert (read.suite, read.kept) == ("other-levels", mine.kept)
    assert {name: list(levels) for name, levels in read.kept.items()} == {"delay": [2, 5], "load": [3, 6]}
    assert "streak=5" in repr(read) and "streak=256" not in repr(read)
    assert "streak=256" in repr(shipped) and "streak=5" not in repr(shipped)
    assert [row["label"] for row in read.comparison().to_records()] == ["gru"]
    with pytest.raises(ValueError, match=f"scored on {PROFILE}, and gru on other-levels"):
        read.comparison([shipped])


@pytest.mark.slow
def test_a_users_model_gets_a_profile_which_resumes(capsys):
    def interrupt(row):
        if row["task"] == LOAD:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        profile("cells.py:Cell", memory_options={"size": 4}, seeds=[1, 2], callback=interrupt, quiet=False)
    printed = capsys.readouterr().err
    assert ("streak=5" in printed, "at_sea=3" in printed) == (True, False)
    assert "Go on with: pursuit profile --resume mine\n" in printed
    first = baselines.Profile.load("mine")
    assert list(first.kept) == ["delay"]

    Path("cells.py").write_text(CELL.replace("0.6j", "0.1j").replace("size=3", "size=3, *, other"))
    assert main(["profile", "--resume=mine", "--format=json", "--plot=profile.pdf"]) == 0
    *levels, summary = json.loads(capsys.readouterr().out)
    assert [(row["question"], row["level"]) for row in levels] == [("delay", 2), ("delay", 5), ("load", 3), ("load", 6)]
    assert (summary["label"], summary["state_floats"]) == ("Cell(size=4)", 8)
    assert Path("profile.pdf").read_bytes().startswith(b"%PDF")
    whole = baselines.profile(out="mine", quiet=True)
    assert whole.kept["delay"] == first.kept["delay"]
    assert whole.to_rliable().shape == (2, 2)
    assert whole.score.mean == pytest.approx(summary["mean"])
    assert all(cell in whole.table().to_latex() for cell in ("parameters", "state floats", "delay in steps", "by seed"))

    for words, message in [
        (["--memory=gru"], "keeps its agent"),
        (["--budget=2"], "0.5× this budget, and keeps it"),
        (["--suite=profile-v0"], "keeps its suite, other-levels"),
        (["--questions=dealy"], "Did you mean 'delay'"),
        (["--plot=profile.txt"], "must end in"),
    ]:
        assert main(["profile", "--resume=mine", *words]) == 2
        assert message in capsys.readouterr().err
    assert main(["train", "--resume=mine"]) == 2


@pytest.mark.slow
@pytest.mark.parametrize("edit", [("0.6j", "0.5j"), ("return torch.stack(outputs), state", "return state")])
def test_an_edited_model_is_refused_and_nothing_is_written(edit):
    before = profile("cells.py:Cell", questions=["delay"])
    stored = files_in("mine")
    Path("cells.py").write_text(CELL.replace(*edit))
    for options in {}, {"seeds": [1, 2]}, {"resume": True}:
        with pytest.raises(ValueError, match="its text has changed"):
            profile("cells.py:Cell", questions=["delay"], **options)
    assert files_in("mine") == stored
    assert baselines.profile(out="mine", quiet=True).kept == before.kept


def test_a_model_that_fails_the_rehearsal_leaves_no_folder():
    Path("cells.py").write_text(CELL.replace("~start[:, None]", "1"))
    with pytest.raises(ValueError, match="does not forget"):
        profile("cells.py:Cell")
    with pytest.raises(TypeError, match="callback must be a function"):
        profile("gru", callback="print")
    assert not Path("mine").exists()


def test_an_answer_is_tied_to_the_weights_that_gave_it():
    gru = profile("gru", questions=["delay"], out="gru")
    Path("results").mkdir()
    gru.save("results/profile.json")
    with pytest.raises(ValueError, match=r"holds profile\.json already"):
        profile("stateless", out="results")

    stateless = profile("stateless", questions=["delay"])
    shutil.rmtree("mine/answers")
    gru.save("mine/profile.json")
    assert profile(resume=True).kept == stateless.kept != gru.kept
    gru.save("mine/profile.json")
    profile(resume=True, questions=["load"])
    assert list(baselines.Profile.load("mine").answers) == ["load"]

    shutil.rmtree(f"mine/{TWO}")
    shutil.copytree(f"gru/{TWO}", f"mine/{TWO}")
    with pytest.raises(ValueError, match="keeps its agent, filter-gru"):
        profile(resume=True)


@pytest.mark.slow
def test_nothing_finished_is_dropped(monkeypatch):
    first = profile("stateless")
    assert profile(resume=True, questions=["delay"], seeds=[2]).seeds == [1, 2]
    stored = baselines.Profile.load("mine")
    assert stored.kept["load"] == first.kept["load"]
    assert [answer.seeds for answer in stored.answers.values()] == [[1, 2], [1]]
    np.testing.assert_allclose(stored.to_rliable(), first.to_rliable(), atol=1e-4)  # the seed that has answered both

    off = profile(resume=True, questions=["delay"], test_seed=1)
    assert off.label == "stateless (off the test set: test seed 1)"
    assert off.kept["delay"] != stored.kept["delay"]
    monkeypatch.delattr("baselines.experiments.suites.profiling.answer_of")  # so nothing can be tested again
    assert profile(resume=True, questions=["delay"]).label == off.label
    assert profile(resume=True, questions=["delay"], test_seed=0).kept["delay"] == stored.kept["delay"]


def test_a_profile_that_is_stopped_before_any_test_keeps_its_name_and_its_share_of_games():
    def interrupt(row):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        profile("gru", questions=["delay"], name="Mine", test_share=2, callback=interrupt)
    assert baselines.profile(out="mine", quiet=True).label == "Mine (2× the test games)"


def test_a_trials_folder_cannot_pass_for_a_whole_profile(capsys):
    same = ["profile", "--memory=stateless", "--out=mine", SUITE]
    budget, settings = ["--budget=0.5"], ["--set=width=8"]
    assert main([*same, *budget, *settings, "--seeds=1", "--questions=delay"]) == 0
    assert "".join(capsys.readouterr()).count("streak=5") == 1  # one question's table is printed once
    for words, message in (settings, "this budget, and keeps it"), (budget, "keeps its settings, {'width': 8}"):
        assert main([*same, *words]) == 2
        assert message in capsys.readouterr().err
    assert main(["profile", "--resume=mine", "--memory=stateless"]) == 0
    assert baselines.Profile.load("mine").to_rliable().shape == (1, 1)
    assert main([*same, *budget, *settings]) == 0
    assert baselines.Profile.load("mine").to_rliable().shape == (3, 2)


def test_each_setting_that_is_not_the_profiles_own_is_in_the_row():
    found = profile("gru", questions=["delay"], memory_options={"size": 4}, settings={"width": 8, "later_weight": 0.1})
    assert found.label == baselines.Profile.load("mine").label == "gru(size=4) (later_weight=0.1, width=8)"
    assert profile(resume=True, name="Mine").label == "Mine (later_weight=0.1, size=4, width=8)"
    found.plot("figure.svg")
    assert "width=8" in Path("figure.svg").read_text("utf-8")


def test_the_levels_that_a_model_can_play_are_kept():
    limited = CELL.replace("torch.zeros(batch, self.outputs)", "torch.zeros(batch, self.outputs), torch.zeros(batch)")
    limited = limited.replace("outputs = []", "outputs, (state, time) = [], state")
    limited = limited.replace("            state = (", "            time = time * ~start + 1\n            state = (")
    limited = limited.replace("outputs.append(", "assert time.max() < 1200, 'too long'; outputs.append(")
    Path("cells.py").write_text(limited.replace("stack(outputs), state", "stack(outputs), (state, time)"))
    long_hunts = question("delay", TWO, "streak", {2: 12, 5: 200})
    register_benchmark(replace(MINE, name="one-long-level", questions=(long_hunts,)))
    found = profile("cells.py:Cell", suite="one-long-level")
    assert np.isfinite(found.kept["delay"][2].mean) and np.isnan(found.kept["delay"][5].mean)
    assert found.label == "Cell (failed at some levels)"
    assert all(words in repr(found) for words in ("failed at delay streak=5", "cells.py, line", "too long"))
    found.plot("figure.png")


def made(by_level, **fields):
    """A shipped profile of delay, with these scores by seed at each level."""
    gru = baselines.profile_references()["gru"].only(["delay"])
    answer = gru.answers["delay"]
    scores = dict(zip(answer.levels, by_level, strict=True))
    levels = {key: LevelScore(np.array([each, each]).T, 100, 10.0, 8.0) for key, each in scores.items()}
    return replace(gru, name="made", answers={"delay": replace(answer, levels=levels, seeds=[1, 2], **fields)})


def test_a_seeds_score_is_the_mean_of_its_levels_each_taken_as_at_least_0():
    found = made([[0.8, 1], [-2, 0.5], [0.2, 0.5], [0, 0], [0, -1]])
    np.testing.assert_allclose(found.to_rliable(), [[0.2], [0.4]])
    assert found.scores["delay"].mean == pytest.approx(0.3)
    assert found.kept["delay"][4].mean == pytest.approx(-0.75)
    assert found.comparison([]).to_records()[0]["by_seed"] == "0.20, 0.40"
    assert found.table().to_records()[1]["by_seed"] == "-2.00, 0.50"


@pytest.mark.parametrize(("late_gain", "is_stated"), [(0.06, True), (0.04, False)])
def test_a_late_gain_is_stated(late_gain, is_stated):
    assert ("still improving" in made([[1, 1]] * 5, late_gain=late_gain).table().to_markdown()) == is_stated


def test_a_seed_that_did_not_learn_is_named_in_every_table_and_figure():
    found = made([[0.11, 0.09]] + [[0, 0]] * 4)
    found.plot("figure.svg")
    for text in repr(found), found.comparison().to_latex(), Path("figure.svg").read_text("utf-8"):
        assert "made did not learn delay (seed 2)" in " ".join(text.split())
        assert "tune" in text
    assert "did not learn" not in repr(made([[0.11, 0.11]] + [[0, 0]] * 4))
    assert "did not learn" not in repr(baselines.profile_references()["stateless"])


def test_a_trial_that_did_not_learn_is_told_to_take_the_whole_budget():
    whole = made([[0, 0]] * 5)
    trial = made([[0, 0]] * 5, training=whole.training._replace(steps=300_000))
    assert ["the whole budget" in repr(each) for each in (whole, trial)] == [False, True]


def test_a_figure_says_whose_intervals_leave_out_the_seeds():
    two_seeds = made([[1, 1]] * 5)
    answer = two_seeds.answers["delay"]
    levels = {value: replace(level, by_episode=level.by_episode[:1]) for value, level in answer.levels.items()}
    one_seed = replace(two_seeds, answers={"delay": replace(answer, levels=levels, seeds=[1])})
    for found, sentences in (one_seed, 1), (two_seeds, 0):
        found.plot("figure.svg", ["gru"])
        assert Path("figure.svg").read_text("utf-8").count("has one seed") == sentences


def test_a_long_legend_makes_the_figure_taller_and_not_its_panel_lower():
    found = made([[1, 1]] * 5)
    found.plot("alone.png", [])
    found.plot("crowded.png", [replace(found, name=f"{'long ' * 9}{number}") for number in range(10)])
    (alone, *_), (crowded, *_) = (imread(name).shape for name in ("alone.png", "crowded.png"))
    assert crowded - alone > 10 * 20  # a line of the legend has over 20 pixels


def test_a_difference_is_paired_by_game():
    """The games vary far more than the lead does, so only a paired interval can show it."""
    luck = np.random.default_rng(0).normal(size=50)

    def scoring(name, score, **fields):
        found = made([[0, 0]] * 5, **fields)
        answer = found.answers["delay"]
        level = LevelScore(np.array([score + luck] * 2), 100, 10.0, 8.0)
        return replace(found, name=name, answers={"delay": replace(answer, levels=dict.fromkeys(answer.levels, level))})

    ahead = scoring("ahead", 0.6)
    rows = ahead.difference(scoring("behind", 0.5)).to_records()
    assert [row["level"] for row in rows] == [1, 4, 16, 64, 256]
    for row in rows:
        assert (row["difference_low"], row["difference_high"]) == pytest.approx((0.1, 0.1))
        assert row["score_high"] - row["score_low"] > 0.3
    elsewhere = ahead.difference(scoring("elsewhere", 0.5, test_seed=1))
    assert {row["difference"] for row in elsewhere.to_records()} == {None}
    assert "tested on other games" in repr(elsewhere)


def test_another_profile_may_be_named_by_its_file_or_as_a_command_spells_it():
    gru = baselines.profile_references()["gru"]
    made([[1, 1]] * 5).save("made.json")
    for path in "made.json", Path("made.json"):
        rows = gru.comparison([path, "delta(negative_eigenvalues=true)"]).to_records()
        assert [row["agent"] for row in rows] == ["gru", "made", "delta(negative_eigenvalues=True)"]


def test_a_mistake_in_beside_is_refused_before_any_training(capsys):
    assert main(["profile", "--memory=gru", "--beside=gru,runs/nothing", "--out=mine"]) == 2
    assert "unknown reference or folder 'runs/nothing'" in capsys.readouterr().err
    assert not Path("mine").exists()


def test_latex_gives_the_sizes_once_for_a_question():
    latex = baselines.profile_references()["gru"].only(["delay", "load"]).table().to_latex()
    assert (latex.count("state floats"), latex.count("by seed")) == (2, 5 + 7)


def test_a_comparison_with_no_question_in_common_is_refused():
    gru = baselines.profile_references()["gru"]
    with pytest.raises(ValueError, match="mingru has none of the questions of gru: delay"):
        gru.only(["delay"]).comparison([baselines.profile_references()["mingru"].only(["load"])])


@pytest.mark.slow
def test_the_belief_learner_learns_to_recall(capsys):
    settings = {"n_envs": 64, "n_steps": 16, "batch_size": 256}
    quick = question("delay", TWO, "streak", {1: 32}, steps=400_000, settings=settings)
    register_benchmark(replace(MINE, name="one-level", questions=(quick,)))
    found = profile("gru", suite="one-level", test_seed=1, quiet=False)
    assert found.kept["delay"][1].low > 0.3
    assert not found.did_not_learn


def test_the_help_gives_the_profiles_own_settings(capsys):
    with pytest.raises(SystemExit):
        main(["profile", "--help"])
    assert "later_weight=0.0" in capsys.readouterr().out


@pytest.mark.parametrize("text", ["", "[]", '{"format": 1}', '{"format": 1, "name": "a", "answers": {"delay": {}}}'])
def test_a_damaged_file_is_refused_by_name(text, tmp_path):
    (tmp_path / "profile.json").write_text(text)
    with pytest.raises(ValueError, match=r"cannot read .*profile\.json"):
        baselines.Profile.load(tmp_path)


def test_a_profile_is_drawn_against_the_size_of_its_state():
    gru = baselines.profile_references()["gru"]
    gru.plot_against_size("sizes.svg")
    assert all(f" {name}" in Path("sizes.svg").read_text("utf-8") for name in ("gru", "delta"))
    with pytest.raises(ValueError, match="lacks the question load"):
        gru.only(["delay"]).plot_against_size("no.png")
