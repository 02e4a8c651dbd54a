import json
import shlex

import numpy as np
import pytest

import baselines
from baselines.agents.filters.recipe_file import AGENTS, read_recipe, write_recipe
from baselines.agents.filters.selection import BRACKETS
from baselines.cli import main
from baselines.training.tuning.brackets import neighbour
from baselines.training.tuning.trainers import claimed_recipe, train_recipe
from pursuit_env.tasks import SINGLE_HUNTS


def gain(agent, rival, env_id="Pursuit-v0", games=600, **options):
    ours = baselines.evaluate(agent, env_id, games=games, seed=7, agent_options=options)
    return baselines.compare(ours, baselines.evaluate(rival, env_id, games=games, seed=7)).score


@pytest.mark.parametrize("env_id", SINGLE_HUNTS)
def test_the_shipped_agents_play_every_task(env_id):
    assert gain("cpfams-tuned", "cpfams", env_id).low > 0
    assert gain("perceptron", "random", env_id, games=100).low > 20


def test_a_short_search_beats_cpfams_on_games_that_it_never_saw(tmp_path):
    train_recipe("cpfams-tuned", tmp_path / "found.json", games=200, steps=60)
    agent, options = read_recipe(tmp_path / "found.json")
    assert gain(agent, "cpfams", games=2000, **options).low > 0


def test_neighbours_are_always_valid_brackets():
    rng, brackets, lengths = np.random.default_rng(0), BRACKETS, set()
    for _ in range(2000):
        brackets = neighbour(brackets, rng, 100)
        lengths.add(len(brackets))
        assert brackets[0] == 0 and brackets[-1] <= 100 and (np.diff(brackets) > 0).all()
    assert 1 in lengths and max(lengths) > len(BRACKETS)


@pytest.mark.parametrize(("agent", "settings"), [("cpfams-tuned", {"steps": 8}), ("perceptron", {})])
def test_a_seed_fixes_the_recipe_and_it_keeps_the_agents_options(tmp_path, agent, settings):
    found = []
    for seed in 3, 3, 4:
        path = tmp_path / "recipe.json"
        train_recipe(agent, path, agent_options={"filter": "sir"}, games=60, seed=seed, **settings)
        found.append(read_recipe(path)[1])
    assert found[0] == found[1] != found[2]
    assert found[0]["filter"] == "sir"


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.parametrize(
    ("bad", "cause"),
    [({"games": 0}, "games"), ({"seed": -1}, "seed"), ({"agent_options": {"selection": "mean"}}, "selection")],
)
def test_bad_training_settings_are_named_and_write_nothing(tmp_path, agent, bad, cause):
    with pytest.raises(ValueError, match=cause):
        train_recipe(agent, tmp_path / "recipe.json", **bad)
    assert not list(tmp_path.iterdir())


@pytest.fixture
def recipe(tmp_path):
    write_recipe(tmp_path / "recipe.json", "cpfams-tuned", {"brackets": [0, 3]}, {})
    return tmp_path / "recipe.json"


def test_a_recipe_survives_a_windows_editor(recipe):
    recipe.write_bytes(b"\xef\xbb\xbf" + recipe.read_bytes().replace(b"\n", b" \r\n\r\n"))
    assert read_recipe(recipe) == ("cpfams-tuned", {"brackets": [0, 3]})


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:40], "line 3"),
        (lambda text: "[]", "not a file that"),
        (lambda text: "[" * 200_000, "nested"),
        (lambda text: text + " " * 2**20, "limit"),
        (lambda text: json.dumps(json.loads(text) | {"version": 2}), "version 2"),
        (lambda text: text.replace("cpfams-tuned", "oracle"), "unknown agent"),
    ],
)
def test_a_damaged_recipe_is_refused(recipe, damage, cause):
    recipe.write_text(damage(recipe.read_text()))
    with pytest.raises(ValueError, match=cause):
        read_recipe(recipe)


@pytest.mark.parametrize(("agent", "flags"), [("cpfams-tuned", ["--steps", "5"]), ("perceptron", [])])
def test_what_pursuit_train_writes_goes_straight_into_the_benchmark(tmp_path, monkeypatch, capsys, agent, flags):
    monkeypatch.chdir(tmp_path)
    common = ["--option", "sonar_range=4", "--set", "games=60", "--set", "particles=80", "--games", "20", "--seed", "3"]
    assert main(["train", "--agent", agent, *common, *flags]) == 0
    assert main([*shlex.split(capsys.readouterr().out.rpartition("with: pursuit ")[2]), "--games", "50"]) == 0
    saved = json.loads((tmp_path / "runs" / f"{agent}-Pursuit-v0-1.json").read_text())
    assert (saved["options"]["particles"], saved["training"]["games"], saved["training"]["seed"]) == (80, 60, 3)
    expected = baselines.evaluate(agent, games=50, env_options={"sonar_range": 4}, agent_options=saved["options"])
    assert f"{expected.score:.1f}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--out", "recipe.json"], "exists already"),
        (["--out", "folder"], ".json"),
        (["--seeds", "1,2"], "one seed"),
        (["--steps", "5"], "steps"),
        (["--set", "partciles=5"], "particles"),
    ],
)
def test_pursuit_train_refuses_bad_flags_and_loses_nothing(recipe, monkeypatch, capsys, flags, cause):
    monkeypatch.chdir(recipe.parent)
    before = recipe.read_bytes()
    assert main(["train", "--agent", "perceptron", *flags]) == 2
    assert cause in capsys.readouterr().err
    assert [file.read_bytes() for file in recipe.parent.rglob("*.json")] == [before]


def test_trainings_that_start_together_take_different_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with (
        claimed_recipe(None, "perceptron", "Pursuit-v0") as one,
        claimed_recipe(None, "perceptron", "Pursuit-v0") as two,
    ):
        assert (one.name, two.name) == ("perceptron-Pursuit-v0-1.json", "perceptron-Pursuit-v0-2.json")
        assert main(["train", "--agent", "perceptron", "--out", str(two)]) == 2
