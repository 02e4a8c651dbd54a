import numpy as np
import pytest

from baselines.training.tuning.pegasus import pegasus


def step(x, rng):
    return x + rng.normal(scale=0.5)


def noisy_hill(x, seed):
    return -((x - 3) ** 2) + np.random.default_rng(seed).normal(scale=100, size=4)


def test_fixed_scenarios_see_through_noise_far_larger_than_the_signal():
    found = pegasus(noisy_hill, 0.0, step, steps=300, temperature=1, seed=1)
    assert found.best == pytest.approx(3, abs=0.1)
    assert found.value == max(found.trace) == noisy_hill(found.best, found.scenario_seed).mean()


def test_heat_crosses_a_valley_that_stops_a_cold_search():
    heights = [1, 0, 0, 5]

    def search(temperature):
        return pegasus(
            lambda place, seed: [heights[place]],
            0,
            lambda place, rng: int(np.clip(place + rng.choice([-1, 1]), 0, 3)),
            steps=200,
            temperature=temperature,
            seed=1,
        )

    assert search(0).best == 0
    assert search(3).best == 3


def test_a_seed_fixes_the_search_and_picks_the_scenarios():
    first, again, other = (pegasus(noisy_hill, 0.0, step, steps=9, temperature=1, seed=s) for s in (0, 0, 1))
    assert first == again
    assert first.scenario_seed not in (0, other.scenario_seed)


@pytest.mark.parametrize("steps", [0, 7])
def test_every_step_is_reported(steps):
    calls = []
    found = pegasus(noisy_hill, 0.0, step, steps=steps, temperature=1, on_step=lambda: calls.append(1))
    assert len(calls) == len(found.trace) - 1 == steps


@pytest.mark.parametrize("bad", [{"steps": -1}, {"temperature": np.nan}, {"temperature": -1}, {"cooling": 0}])
def test_bad_settings_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        pegasus(noisy_hill, 0.0, step, **{"steps": 1, "temperature": 1, **bad})


@pytest.mark.parametrize("returns", [[], [1, np.nan]])
def test_returns_without_a_mean_are_refused(returns):
    with pytest.raises(ValueError, match="finite returns"):
        pegasus(lambda x, seed: returns, 0.0, step, steps=1, temperature=1)
