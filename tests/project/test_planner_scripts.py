"""The example on `Model`, and the scripts behind the planners."""

import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import baselines
from baselines.agents.planners import agents as planners
from baselines.agents.planners.value_network import ValueNetwork

ROOT = Path(__file__).parents[2]


@pytest.fixture
def run(monkeypatch, capsys):
    monkeypatch.syspath_prepend(ROOT / "scripts")

    def run(script, *arguments):
        monkeypatch.setattr(sys, "argv", [script, *map(str, arguments)])
        runpy.run_path(str(ROOT / script), run_name="__main__")
        return capsys.readouterr().out.splitlines()

    return run


def test_the_example_on_the_model_hunts_well(run):
    *games, mean = run("examples/own_planner.py", 4)
    assert sum("kill" in game for game in games) >= 3
    assert float(mean.split()[-1]) > 75


def test_the_budget_plot_shows_what_evaluate_gives(run, tmp_path):
    lines = run("scripts/pomcp_budget.py", "--games", 10, "--budgets", 8, 64, "--out", tmp_path / "plot.png")
    result = baselines.evaluate("pomcp", games=10, agent_options={"simulations": 64})
    assert lines[2].startswith(f"8\t64\t{result.score:.1f}\t")
    with Image.open(tmp_path / "plot.png") as picture:
        assert picture.width > 500


def test_lookahead_is_never_measurably_worse_on_random_tasks(run):
    lines = run("scripts/check_lookahead.py", "--tasks", 18, "--water", 120, "--seconds", 0.1, "--seed", 1)
    for line in lines[-2:]:
        assert line.endswith("worse in 0.") and int(line.split()[4].rstrip(",")) >= 6


def test_the_check_fails_an_agent_that_is_worse(run):
    with pytest.raises(SystemExit, match="random is measurably worse"):
        run("scripts/check_lookahead.py", "--agent", "random", "--tasks", 4, "--water", 40, "--seconds", 0.1)


def test_a_short_fit_gives_a_network_that_plays(run, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    run("scripts/fit_lookahead.py", "--rounds", 1, "--scale", 0.5, "--steps", 50, "--out", tmp_path / "net.json")
    stored = json.loads((tmp_path / "net.json").read_text())
    network = ValueNetwork(*(np.array(stored[name], np.float32) for name in ValueNetwork._fields))
    assert network.last[: network.second.shape[1]].any()  # the hidden units start with no say
    monkeypatch.setattr(planners, "fitted_network", lambda: network)
    assert baselines.evaluate("lookahead", games=100, seed=1).score.mean > 105
