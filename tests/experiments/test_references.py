"""The shipped profiles follow the protocol, and show what the manual says that they do."""

import pytest
from common import ROOT

import baselines
from baselines.evaluation.statistics.intervals import mean_interval

REFERENCES = baselines.profile_references()
NEGATIVE = "delta(negative_eigenvalues=True)"


def kept(name, question, level):
    return REFERENCES[name].kept[question][level]


@pytest.mark.parametrize("name", REFERENCES)
def test_each_has_five_seeds_and_no_mark(name):
    profile = REFERENCES[name]
    assert (profile.suite, profile.label) == ("profile-v1", name)
    assert all(answer.seeds == [1, 2, 3, 4, 5] for answer in profile.answers.values())


@pytest.mark.parametrize("name", ["gru", "mingru", "delta", NEGATIVE, "mamba2"])
def test_every_seed_of_a_gated_model_learns_the_first_levels(name):
    answers = REFERENCES[name].answers
    assert answers["delay"].levels[1].by_seed.min() >= 0.9
    assert answers["load"].levels[2].by_seed.min() >= 0.9


@pytest.mark.parametrize(
    ("name", "question", "level", "least"),
    [
        ("gru", "load", 4, 0.55),
        ("gru", "delay", 64, 0.9),
        ("gru", "swaps", 4, 0.6),
        ("delta", "load", 32, 0.9),
        (NEGATIVE, "swaps", 8, 0.8),
    ],
)
def test_what_the_models_keep(name, question, level, least):
    assert kept(name, question, level).low >= least


@pytest.mark.parametrize("name", ["delta", "mingru"])
def test_a_linear_recurrence_with_positive_eigenvalues_follows_no_long_series_of_swaps(name):
    assert kept(name, "swaps", 16).high < 0.15


def test_the_model_with_no_state_keeps_nothing():
    for question, levels in REFERENCES["stateless"].kept.items():
        for level in levels.values():
            # The zero of swaps holds every report, so a model with no state scores less.
            assert level.high < 0 if question == "swaps" else abs(level.mean) <= 0.05


def test_those_of_the_earlier_version_separate_the_models():
    kept = {name: profile.kept for name, profile in baselines.profile_references("profile-v0").items()}
    assert kept["delta"]["load"][32].mean >= 0.85
    assert kept["gru"]["delay"][64].mean >= 0.9
    assert all(abs(level.mean) <= 0.05 for levels in kept["stateless"].values() for level in levels.values())
    assert kept["delta(keys=8)"]["load"][64].high < kept["delta"]["load"][64].low
    assert kept["delta"]["load"][64].high < kept["delta(keys=128)"]["load"][64].low


def test_each_of_the_earlier_version_follows_the_protocol_and_has_enough_games():
    for name, profile in baselines.profile_references("profile-v0").items():
        assert profile.label == name  # so it has no mark
        for answer in profile.answers.values():
            assert answer.seeds == [1, 2, 3]
            by_games = [mean_interval(level.by_episode.mean(0)) for level in answer.levels.values()]
            assert max(found.high - found.mean for found in by_games) <= 0.05, name


def test_the_guides_rows_are_the_grus():
    guide = (ROOT / "docs/guide/profile.md").read_text("utf-8")
    rows = guide.partition("```text\n")[2].partition("```")[0].splitlines()
    printed = [line.split() for line in repr(REFERENCES["gru"]).splitlines()]
    assert len(rows) > 1
    assert all(row.split() in printed for row in rows)
