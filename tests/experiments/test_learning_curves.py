import pytest
from matplotlib.figure import Figure

import baselines
from baselines.evaluation.reports.colours import colours_of, looks_of

NOISY = "PursuitNoisy-v0"
TINY = {"steps": 96, "settings": {"n_envs": 4, "n_steps": 8}}


@pytest.fixture
def drawn(tmp_path, monkeypatch):
    """Each saved panel's title, and the colour of each name in its legend."""
    monkeypatch.chdir(tmp_path)
    found, save = {}, Figure.savefig

    def look(picture, path, **options):
        found.clear()
        for axes in (axes for axes in picture.axes if axes.get_visible()):
            legend = {text.get_text().strip(): line.get_color() for text, line in _entries(axes.get_legend())}
            assert {line.get_color() for line in axes.lines} == set(legend.values())
            found[axes.get_title()] = legend
        save(picture, path, **options)

    monkeypatch.setattr(Figure, "savefig", look)
    return found


def _entries(legend):
    return zip(legend.get_texts(), legend.get_lines(), strict=True)


def test_a_users_curves_stand_beside_the_references_of_the_same_game(drawn):
    baselines.train(NOISY, memory="gru", seeds=[1, 2], out="_mine", **TINY)
    baselines.train(NOISY, env_options={"fuel": 50}, out="other", **TINY)
    baselines.draw_learning_curves("all.png", ["_mine", "other"])
    shipped = [spec for spec in baselines.references(NOISY) if spec.startswith("ppo")]
    assert {title: list(legend) for title, legend in drawn.items()} == {
        NOISY: ["_mine (n_envs=4, n_steps=8)", *shipped],
        f"{NOISY} with another fuel": ["other (n_envs=4, n_steps=8)"],
    }
    assert len(set(drawn[NOISY].values())) == 1 + len(shipped)
    colour = drawn[NOISY]["ppo-gru"]
    baselines.draw_learning_curves("one.pdf", {"ppo-gru": "_mine"}, references=["ppo-gru"])
    assert drawn[NOISY]["ppo-gru"] == colour != drawn[NOISY]["ppo-gru (n_envs=4, n_steps=8)"]
    with pytest.raises(ValueError, match="Did you mean 'ppo-gru'"):
        baselines.draw_learning_curves("no.png", "_mine", ["ppo-gur"])
    with pytest.raises(ValueError, match="holds no run"):
        baselines.draw_learning_curves("no.png", "missing")


def test_a_model_has_one_colour_whatever_its_learner_and_its_company():
    assert colours_of(["ppo-gru"]) == colours_of(["filter-gru"]) == colours_of(["mine", "delta", "gru"])[2:]
    assert len(set(colours_of(["ppo-delta", "ppo-delta(pretrained=true)", "a", "b", "cpfams"]))) == 5


def test_each_reference_has_a_marker_of_its_own_whatever_its_company():
    names = ["mine", *(name for name, profile in baselines.profile_references().items() if profile.score)]
    looks = looks_of(names)
    assert len({look.marker for look in looks}) == len(names) > 10
    assert looks_of(names[::-1]) == looks[::-1]


def test_thirty_models_of_a_users_all_look_different():
    assert len(set(looks_of(f"cell-{number}" for number in range(30)))) == 30


@pytest.mark.parametrize("runs", [{64: "runs/mine"}, 3])
def test_runs_of_a_wrong_form_are_refused(runs, tmp_path):
    with pytest.raises(TypeError, match="must be a"):
        baselines.draw_learning_curves(tmp_path / "curves.png", runs)
