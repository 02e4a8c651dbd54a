"""The shipped profiles follow the protocol, and show what the manual says that they do."""

import pytest
from common import ROOT

import baselines

REFERENCES = baselines.profile_references()
NEGATIVE = "delta(negative_eigenvalues=True)"
LARGE = "transformer(layers=2, window=256)"


def kept(name, question, level):
    return REFERENCES[name].kept[question][level]


@pytest.mark.parametrize("name", REFERENCES)
def test_each_has_five_seeds_and_no_mark(name):
    profile = REFERENCES[name]
    assert (profile.suite, profile.label) == ("profile-v1", name)
    assert all(answer.seeds == [1, 2, 3, 4, 5] for answer in profile.answers.values())


@pytest.mark.parametrize("name", ["gru", "lstm", "mingru", "delta", NEGATIVE, "mamba2"])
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


@pytest.mark.parametrize("boats", [32, 64, 128])
def test_the_delta_rule_recalls_more_with_more_keys(boats):
    small, usual, large = (kept(name, "load", boats) for name in ("delta(keys=8)", "delta", "delta(keys=128)"))
    assert small.high < usual.low
    assert usual.high < large.low


def test_the_model_with_no_state_keeps_nothing():
    for question, levels in REFERENCES["stateless"].kept.items():
        for level in levels.values():
            # The zero of swaps holds every report, so a model with no state scores less.
            assert level.high < 0 if question == "swaps" else abs(level.mean) <= 0.05


def test_a_transformer_keeps_nothing_far_beyond_its_window():
    assert kept("transformer", "delay", 16).high < 0.05 < kept(LARGE, "delay", 16).low
    assert kept(LARGE, "delay", 64).high < 0.05


def test_the_guides_rows_are_the_grus():
    guide = (ROOT / "docs/guide/profile.md").read_text("utf-8")
    rows = guide.partition("```text\n")[2].partition("```")[0].splitlines()
    printed = [line.split() for line in repr(REFERENCES["gru"]).splitlines()]
    assert len(rows) > 1
    assert all(row.split() in printed for row in rows)
