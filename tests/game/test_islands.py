import tracemalloc

import gymnasium as gym
import numpy as np
import pytest
from common import play_out
from reference import text_of

from pursuit_env.game.maps import _pools


def first_maps(count, **options):
    return gym.make_vec("PursuitIslands-v0", count, **options).reset(seed=0)[0][:, 4:]


def test_thousands_of_seeds_give_distinct_connected_playable_maps():
    starts = gym.make_vec("PursuitIslands-v0", 2000, observation="state").reset(seed=0)[0]
    maps = starts[:, 10:].reshape(-1, 20, 20) == 1
    assert len({land.tobytes() for land in maps}) == 2000
    for start, land in zip(starts, maps, strict=True):
        assert land.sum() == 100
        assert len(_pools(land)) == 1
        assert not land[start[[0, 4, 6]], start[[1, 5, 7]]].any()
        assert start[:2].tolist() != start[4:6].tolist()
    assert (maps[:, 1:] == maps[:, :-1]).mean() > 0.8  # land comes in masses: scattered, this would be 0.63


@pytest.mark.parametrize(("size", "land"), [((4, 4), 0.8), ((4, 256), 0.5), ((256, 4), 0.0), ((256, 256), 0.3)])
def test_extreme_shapes(size, land):
    for squares in first_maps(2, size=size, land=land):
        assert squares.sum() == round(land * size[0] * size[1])
        assert len(_pools(squares.reshape(size) == 1)) == 1


def test_ranges_of_map_seeds_share_no_map():
    training, test = ({land.tobytes() for land in first_maps(300, map_seeds=seeds)} for seeds in [(0, 20), (20, 30)])
    assert (len(training), len(test), len(training & test)) == (20, 10, 0)


def test_a_generated_map_plays_as_the_same_map_fixed():
    generated = gym.make("PursuitIslands-v0", map_seeds=(7, 8))
    land = generated.reset(seed=1)[0][4:].reshape(20, 20)
    fixed = gym.make("PursuitMurky-v0", layout=text_of(land))
    fixed.reset(seed=1)
    actions = np.random.default_rng(0).integers(400, size=500)
    for mine, theirs in zip(play_out(generated, actions), play_out(fixed, actions), strict=True):
        assert mine[:4] == theirs if isinstance(mine, list) else (mine[0][:4], *mine[1:]) == theirs


def test_a_pin_is_checked_against_the_new_map_and_spoils_nothing():
    env = gym.make("PursuitIslands-v0").unwrapped
    land = env.reset(seed=1)[0][4:].reshape(20, 20)
    env.reset(seed=2)
    before = env.get_state()
    with pytest.raises(ValueError, match="on land"):
        env.reset(seed=1, options={"target": np.argwhere(land == 1)[0]})
    assert env.get_state() == before
    water = np.argwhere(land == 0)[0]
    assert env.reset(seed=1, options={"attacker": water})[0][:2].tolist() == water.tolist()


def test_64_envs_on_the_largest_map_take_under_500_mb():
    first_maps(1)
    tracemalloc.start()
    envs = gym.make_vec("PursuitIslands-v0", 64, size=256)
    envs.reset(seed=0)
    envs.step(np.full(64, 65_535))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500e6
