import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from examples.sand_wars import experiments
from examples.sand_wars.agent import ModellingAgent
from examples.sand_wars.experiments import STRONG_CATAPULT, WEAK_CATAPULT, best_reward, habit, play
from examples.sand_wars.game import (
    CATAPULT,
    THROW,
    WALL,
    Rules,
    SandWarsEnv,
    aggressive,
    conservative,
    features,
    switching,
)
from examples.sand_wars.opponent_model import OpponentModel, action_chances

NEVER = 10**9


@pytest.mark.filterwarnings("error")
def test_the_env_passes_gymnasiums_checker():
    check_env(SandWarsEnv(), skip_render_check=True)


@pytest.mark.parametrize(
    ("own_last", "other_last", "own", "other", "chance"),
    [
        (THROW, THROW, THROW, THROW, 0.5),
        (THROW, THROW, THROW, WALL, 0.25),
        (THROW, WALL, THROW, THROW, 0.4),
        (THROW, WALL, THROW, WALL, 0.15),
        (CATAPULT, WALL, THROW, THROW, 0.9),
        (WALL, CATAPULT, THROW, CATAPULT, 0.5),
        (CATAPULT, THROW, CATAPULT, THROW, 0),
        (CATAPULT, THROW, WALL, THROW, 0),
    ],
)
def test_hit_chances(own_last, other_last, own, other, chance):
    assert Rules().hit_chance(own_last, other_last, own, other) == pytest.approx(chance)


def test_a_game_played_by_hand():
    env = SandWarsEnv(conservative, Rules(hit=1, new_wall=1, old_wall=1, catapult=1), rounds=4)
    for _ in range(2):
        assert env.reset(seed=0)[0].tolist() == [0, 0, 0, 0]
        steps = [env.step(action) for action in (CATAPULT, THROW, THROW, THROW)]
        assert [s[4]["opponent_action"] for s in steps] == [WALL, THROW, WALL, THROW]
        assert [s[0].tolist() for s in steps[:2]] == [[0, 1, 1, 0], [0, 0, 0, 0]]
        assert [s[1] for s in steps] == [0, 0, 0, -1]
        assert [s[3] for s in steps] == [False, False, False, True]


def test_the_best_rewards_match_sums_done_by_hand():
    assert best_reward(conservative, STRONG_CATAPULT, 0) == pytest.approx((0.9 - 0.5) / 2)
    assert best_reward(conservative, WEAK_CATAPULT, 0) == pytest.approx((0.25 + 0.4 - 0.5) / 2)


def test_an_update_samples_the_posterior():
    model, seen = OpponentModel(particles=50_000, drift=1, seed=0), features(WALL, CATAPULT)
    prior = model.particles + np.random.default_rng(1).normal(size=model.particles.shape)
    posterior_mean = np.average(prior, axis=0, weights=action_chances(prior, seen)[:, THROW])
    model.update(seen, THROW)
    np.testing.assert_allclose(model.particles.mean(axis=0), posterior_mean, atol=0.04)
    # Selection alone leaves about half of them distinct.
    assert len(np.unique(model.particles[:, 0, 0])) > 0.7 * len(prior)


def test_the_model_learns_a_player_and_follows_a_change():
    errors = play(switching(conservative, aggressive, 400), Rules(), 800, NEVER, seed=0).errors
    assert errors[0] > 0.6
    assert errors[300:400].mean() < 0.15
    assert errors[400:420].mean() > 0.5
    assert errors[700:].mean() < 0.15


@pytest.mark.parametrize(
    ("rules", "expected"), [(STRONG_CATAPULT, "catapult-then-throw"), (WEAK_CATAPULT, "always-throw")]
)
def test_the_search_uses_the_catapult_only_where_it_pays(rules, expected):
    assert habit(play(conservative, rules, 1000, 400, seed=0).actions[-200:]) == expected


def test_the_script_reports_and_plots(tmp_path, capsys):
    experiments.main(["--rounds", "50", "--games", "1", "--plot", str(tmp_path / "figure.png")])
    assert "the best possible: +0.075" in capsys.readouterr().out
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Rules(catapult=2), "catapult"),
        (lambda: SandWarsEnv(rounds=0), "rounds"),
        (lambda: SandWarsEnv().step(-1), "action"),
        (lambda: SandWarsEnv(lambda seen, round_number: 3).step(0), "opponent"),
        (lambda: OpponentModel(particles=0), "particles"),
        (lambda: ModellingAgent(Rules(), search_every=0), "search_every"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
