import runpy
from pathlib import Path

import numpy as np
import pytest

import baselines
from baselines.agents.filters.agent import FILTERS
from baselines.agents.filters.perceptron import Perceptron
from baselines.training.tuning.perceptron import fit, play_logged, train_perceptron, untrained_weights
from pursuit_env.game.belief.tracker import Tracker
from pursuit_env.game.random_streams import STREAM
from pursuit_env.tasks import task_rules

OPEN_WATER = task_rules("Pursuit-v0", layout=".........\n" * 9)
# The chance falls with the distance from the attacker, and is one half at 6.5 cells.
PREFERS_NEAR = {"hidden": [[-10, 0, 0, 0, 0, 0, 6.5]], "output": [4, 0]}


def choose(belief, rules=OPEN_WATER, slots=500, **options):
    """The rows and columns picked from the top left corner, given counts by cell, and their description."""
    tracker = Tracker(rules, slots, full_view=False, tables=False)
    tracker.update(np.tile([0, 0, 0, rules.fuel], (slots, 1)), np.ones(slots, bool), None)
    counts, actions = np.zeros((slots, rules.water)), np.zeros(slots, np.int64)
    counts[:, list(belief)] = list(belief.values())
    rule = Perceptron(rules, **{"weights": PREFERS_NEAR, **options})
    rule.choose(tracker, np.arange(slots, dtype=np.uint64).view(STREAM), counts, actions)
    return *np.divmod(actions, rules.cols), rule.describe(tracker, counts, actions)


def test_the_inputs_are_the_sides_and_corners_of_the_triangle():
    rows, cols, described = choose({3 * 9 + 3: 2, 3 * 9 + 6: 1}, threshold=0)  # the mean is (3, 4)
    beside, on_top = described[(rows == 3) & (cols == 3)][0], described[(rows == 3) & (cols == 4)][0]
    root = np.sqrt(18)
    chance = 1 / (1 + np.exp(-4 * 0.5 / 1.5))
    np.testing.assert_allclose(beside, [0.6, 0.1, 0.7, 21 / 5 / root, 0.8, -3 / root, chance])
    np.testing.assert_allclose(on_top[:6], [0.7, 0, 0.7, 1, 0, 0])


def test_a_low_threshold_takes_the_first_draw_round_the_estimate():
    rows, cols, _ = choose({4 * 9 + 4: 1}, threshold=0)
    assert (rows.mean(), cols.mean(), rows.std()) == pytest.approx((4, 4, 1.04), abs=0.15)


def test_it_stops_at_the_first_candidate_that_is_good_enough():
    rows, cols, _ = choose({4 * 9 + 4: 1}, threshold=0.5, tries=1000)
    assert (rows + cols).max() == np.median(rows + cols) == 6


def test_it_settles_for_the_best_of_its_tries():
    few, many = (sum(choose({4 * 9 + 4: 1}, threshold=1, tries=tries)[:2]) for tries in (2, 50))
    assert (many <= few).all()
    assert many.mean() < few.mean() - 1


def test_it_moves_even_when_every_draw_is_its_own_cell():
    rows, cols, _ = choose({0: 1}, spread=0)
    assert (rows + cols == 1).all()


def test_the_log_has_a_row_for_each_leg_and_a_hit_for_each_kill():
    result = baselines.evaluate("perceptron", games=300, seed=5)
    legs, scores = play_logged(task_rules("Pursuit-v0"), {}, "benchmark", 5, 300)
    assert scores.tolist() == result.scores.tolist()
    assert (len(legs.inputs), legs.killed.sum()) == (result.steps.sum(), result.wins.sum())


def test_the_fit_recovers_a_chance_that_peaks_at_middle_distance():
    rng = np.random.default_rng(0)
    inputs = rng.uniform(0, 1, (6000, 6))
    weights = fit(untrained_weights(1), inputs, rng.random(6000) < 0.7 * np.sin(np.pi * inputs[:, 0]))
    activations = np.c_[inputs, np.ones(6000)] @ np.transpose(weights["hidden"])
    logits = activations / (1 + abs(activations)) @ weights["output"][:-1] + weights["output"][-1]
    assert np.abs(1 / (1 + np.exp(-logits)) - 0.7 * np.sin(np.pi * inputs[:, 0])).mean() < 0.05


@pytest.mark.parametrize("shipped", [True, False])
def test_training_beats_the_base_rate_and_untrained_weights_on_fresh_games(shipped):
    rules = task_rules("Pursuit-v0")
    options = {} if shipped else train_perceptron(rules, {}, games=1000, seed=2, on_step=lambda: None)
    legs, _ = play_logged(rules, options, "benchmark", 7, 1000)
    assert ((legs.predicted - legs.killed) ** 2).mean() < 0.95 * legs.killed.var()
    trained, untrained = (
        baselines.evaluate("perceptron", games=1000, seed=7, agent_options=options | weights)
        for weights in ({}, {"weights": untrained_weights(2)})
    )
    assert baselines.compare(trained, untrained).score.low > 10


@pytest.mark.parametrize("filter", FILTERS)
def test_it_combines_with_any_filter(filter):
    assert baselines.evaluate("perceptron", games=100, seed=7, agent_options={"filter": filter}).wins.mean() > 0.6


@pytest.mark.parametrize(
    "bad",
    [
        {"threshold": 2},
        {"tries": 0},
        {"spread": -1},
        {"weights": "file.json"},
        {"weights": {"hidden": [[1, 2]], "output": [1, 0]}},
        {"weights": PREFERS_NEAR | {"output": [np.nan, 0]}},
    ],
)
def test_bad_options_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        Perceptron(OPEN_WATER, **bad)


def test_the_report_prints_and_plots(tmp_path, capsys):
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "perceptron_report.py"))
    script["main"](["--games", "100", "--plots", str(tmp_path)])
    assert "untrained weights: score" in capsys.readouterr().out
    assert sorted(path.name for path in tmp_path.iterdir()) == ["perceptron-calibration.png", "perceptron-hit-rate.png"]
