"""A run's row says how it was made."""

import json
import shutil

import numpy as np
import pytest
from common import ROOT

import baselines
from baselines.agents.marks import labelled, marks_from_text, option_mark

TWO = "PursuitCampaign2-v0"
TINY = {"n_envs": 4, "n_steps": 8}
TINY_MARKS = {"n_envs=4", "n_steps=8"}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def marks_of(run, env_id=TWO):
    return marks_from_text(baselines.evaluate(run, env_id, games=2).caveat)


def as_version_3(policy):
    arrays = dict(np.load(policy))
    about = json.loads(str(arrays.pop("about"))) | {"format": 3}
    for added in "settings", "changed_memory_options", "inherited_marks", "tuning_found_nothing":
        del about[added]
    np.savez(policy, about=json.dumps(about), **arrays)


@pytest.mark.slow
def test_each_setting_and_option_that_is_not_the_default_is_a_mark_wherever_the_policy_goes():
    defaults = {"learning_rate": 0.004, "batch_size": 32}  # in a campaign, and for this rollout
    settings = TINY | defaults | {"width": 384, "layers": 1}
    run = baselines.train(
        TWO, memory="transformer", memory_options={"layers": 2, "size": 64}, steps=32, settings=settings
    )
    wanted = TINY_MARKS | {"width=384", "layers=1", "memory layers=2"}
    assert marks_of(shutil.copy(run / "seed-1/policy.npz", "alone.npz")) == wanted
    result = baselines.evaluate(run, TWO, games=2)
    assert result.training.settings == TINY | {"width": 384, "layers": 1}
    assert "width=384" in str(baselines.table([result]))
    as_version_3(run / "seed-1/policy.npz")
    assert marks_of(run) == wanted


def test_marks_are_inherited_through_init_and_through_a_second_one():
    first = baselines.train(TWO, memory="gru", auxiliary="state", steps=32, settings=TINY | {"width": 16})
    second = baselines.train(TWO, init=first, steps=32, settings=TINY)
    third = baselines.train(TWO, init=second, steps=32, settings=TINY)
    inherited = {f"pretrained with {mark}" for mark in ("width=16", *TINY_MARKS)}
    wanted = {"pretrained", "privileged: state loss", *inherited, *TINY_MARKS}
    assert marks_of(second) == marks_of(third) == wanted
    as_version_3(second / "seed-1/policy.npz")
    assert marks_of(second) == wanted


def test_a_released_run_shows_the_settings_of_its_config():
    run = ROOT / "tests/released/b72b6f8/run-pretrained"
    assert marks_of(run, "PursuitNoisy-v0") == {"pretrained", "freeze_memory=true", "width=16", "layers=1"}


def test_a_list_stays_one_mark_and_a_name_does_not_repeat_its_options():
    assert marks_from_text(option_mark("sizes", [8, 16])) == {"sizes=[8,16]"}
    assert labelled("gru(size=128)", ["size=128", "width=384"]) == "gru(size=128) (width=384)"
    assert labelled("gru(size=128)", ["size=12"]) == "gru(size=128) (size=12)"


@pytest.mark.parametrize(
    ("marks", "shown"),
    [
        ({"memory layers=3", "window=256"}, ""),
        ({"memory layers=3", "layers=3"}, " (layers=3)"),
        ({"memory layers=4"}, " (memory layers=4)"),
    ],
)
def test_a_models_name_shows_its_own_layers_and_not_the_shared_ones(marks, shown):
    name = "transformer(layers=3, window=256)"
    assert labelled(name, marks) == name + shown
