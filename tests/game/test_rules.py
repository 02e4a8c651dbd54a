from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from common import OPTION_SETS, TINY, every_id, placed
from reference import Reference, text_of

from pursuit_env import Model

LINE = "." * 20
OPEN = ".......\n" * 7


def test_the_best_game_scores_149():
    env = placed("classic", (1, 1), (1, 2))
    observation, reward, terminated, truncated, info = env.step(22)
    assert (observation.tolist(), reward, terminated, truncated) == ([1, 2, 0, 100], 49, True, False)
    assert info == {"score": 149, "outcome": "kill", "is_success": True}


@pytest.mark.parametrize(("pool", "score"), [(100, 47), (30, 0), (3, 0)])
def test_a_resting_target_sinks_a_passing_attacker(pool, score):
    observation, reward, _, _, info = placed(LINE, (0, 0), (0, 3), pool=pool).step(10)
    assert observation.tolist() == [0, 3, 0, score]
    assert (reward, info) == (score - pool, {"score": score, "outcome": "sunk", "is_success": False})


def test_a_moving_target_and_one_without_collisions_are_passed():
    assert not placed(LINE, (0, 0), (0, 3), (0, 19)).step(5)[2]
    assert not placed(LINE, (0, 0), (0, 3), collisions=False).step(5)[2]


def test_a_target_that_comes_to_rest_on_the_route_sinks_the_attacker():
    assert placed(LINE, (0, 0), (0, 9), (0, 8)).step(15)[4]["outcome"] == "sunk"


def test_a_target_that_moves_onto_the_destination_is_killed():
    assert placed(LINE, (0, 0), (0, 7), (0, 0)).step(6)[4]["score"] == 144
    assert placed(LINE, (0, 0), (0, 1), (0, 0), clock=5).step(0)[4]["score"] == 149


def test_a_kill_on_the_last_unit_of_fuel_counts():
    assert placed(LINE, (0, 0), (0, 3), pool=3).step(3)[4]["score"] == 50


def test_fuel_runs_out_on_the_way_or_on_the_reading():
    observation, _, _, _, info = placed(LINE, (0, 0), (0, 19), pool=4).step(10)
    assert (observation.tolist(), info["outcome"]) == ([0, 4, 0, 0], "out_of_fuel")
    observation, _, _, _, info = placed(LINE, (0, 0), (0, 19), pool=3, detection_decay=0).step(1)
    assert (observation.tolist(), info["outcome"]) == ([0, 1, 2, 0], "out_of_fuel")


@pytest.mark.parametrize(("alerted", "col", "clock"), [(False, 16, 5), (True, 15, 1)])
def test_the_clock_carries_over_and_an_alert_triples_it(alerted, col, clock):
    env = placed(LINE, (0, 0), (0, 17), (0, 12), clock=4, alerted=alerted)
    env.step(3 if alerted else 7)
    assert (env.get_state().target, env.get_state().clock) == ((0, col), clock)


@pytest.mark.parametrize(
    ("target", "reading"),
    [((0, 3), 1), ((3, 6), 2), ((6, 3), 3), ((3, 0), 4), ((1, 5), 5), ((2, 5), 6), ((5, 1), 7), ((4, 0), 8)],
)
def test_bearings_and_their_cost(target, reading):
    env = placed(OPEN, (3, 3), target, detection_decay=0)
    observation, reward, *_ = env.step(24)
    assert (observation[2], reward, env.get_state().alerted) == (reading, -3 if reading < 5 else -4, reading > 4)


def test_land_blocks_sight_but_not_sonar():
    walled = ".#.\n...\n"
    assert placed(walled, (0, 0), (0, 2), detection_decay=0).step(0)[0][2] == 6
    assert placed(walled, (0, 0), (0, 2), detection_decay=0, sonar_range=1).step(0)[0][2] == 0


@every_id
def test_sight_and_sonar_on_every_task(env_id):
    env = gym.make(env_id).unwrapped
    model = Model(env, seed=0)
    sensors = {
        name: getattr(env.rules, name) for name in ("sonar_range", "detection", "detection_decay", "false_contact")
    }
    reference = Reference(text_of(model.land), **sensors)
    for attacker in reference.water[::47]:
        for target in set(reference.water) - {attacker}:
            chances = [model.likelihood(reading, attacker, target) for reading in range(9)]
            assert chances == pytest.approx(reference.readings(attacker, target))


@every_id
def test_stalling_earns_less_than_a_quick_kill(env_id):
    env = gym.make(env_id, observation="state", target="stationary").unwrapped
    scores = []
    for stalls in 0, 3:
        row, col = env.reset(seed=3)[0][:2]
        target_row, target_col = env.get_state().target
        for _ in range(stalls):
            env.step(row * env.rules.cols + col)
        info = env.step(target_row * env.rules.cols + target_col)[4]
        scores.append(info["hunt_score" if env.rules.boats else "score"])
    assert scores[0] > scores[1] > 50


def ending(state, observation, info):
    public = info.get("outcome"), state.attacker, observation[2], state.pool, state.clock, state.alerted
    return *public, state.target, state.waypoint


@pytest.mark.parametrize("layout", [TINY, "........#...\n.######.#.#.\n..........#.\n"], ids=["tiny", "winding"])
@pytest.mark.parametrize("options", OPTION_SETS, ids=str)
def test_every_leg_is_one_that_the_tick_by_tick_rules_allow(layout, options):
    env, reference = gym.make("Pursuit-v0", layout=layout, **options).unwrapped, Reference(layout, **options)
    env.reset(seed=0)
    for action in np.random.default_rng(0).integers(env.action_space.n, size=300):
        was = env.get_state()
        observation, reward, terminated, _, info = env.step(action)
        destination = reference.snap(divmod(action, env.rules.cols))
        ends = reference.leg(
            was.attacker, destination, was.clock, was.alerted, was.pool, {(was.target, was.waypoint): 1}
        )
        assert ending(env.get_state(), observation, info) in ends
        assert reward == env.get_state().pool - was.pool
        if terminated:
            env.reset()


def test_a_leg_ends_each_way_as_often_as_the_rules_say():
    options, count = {"detection": 0.6, "false_contact": 0.4}, 4000
    env = placed(TINY, (0, 0), (2, 1), clock=3, alerted=True, **options)
    start, seen = env.get_state(), Counter()
    for seed in range(count):
        env.set_state(start, seed=seed)
        observation, _, _, _, info = env.step(7)
        seen[ending(env.get_state(), observation, info)] += 1
    expected = Reference(TINY, **options).leg((0, 0), (1, 3), 3, True, 100, {((2, 1), (2, 1)): 1})
    assert set(seen) <= set(expected)
    chi_squared = sum((seen[end] - count * chance) ** 2 / (count * chance) for end, chance in expected.items())
    assert chi_squared < len(expected) + 5 * (2 * len(expected)) ** 0.5


def test_starts_are_uniform():
    starts = gym.make_vec("Pursuit-v0", 18_000, layout=TINY, start="random", observation="state").reset(seed=0)[0]
    pairs = Counter(map(tuple, starts[:, [0, 1, 4, 5]].tolist()))
    assert len(pairs) == 10 * 9
    assert 140 < min(pairs.values()) <= max(pairs.values()) < 260
    assert all(1600 < count < 2000 for count in Counter(map(tuple, starts[:, 6:8].tolist())).values())


def test_land_means_the_nearest_water_and_the_first_on_a_tie():
    layout = "#####...\n#.###.##\n#.###.##\n#.....##\n########\n"
    envs = gym.make_vec("Pursuit-v0", 40, layout=layout, collisions=False)
    envs.reset(seed=0)
    reached = envs.step(np.arange(40))[0][:, :2]
    assert list(map(tuple, reached)) == [Reference(layout).snap(divmod(action, 8)) for action in range(40)]


def test_offsets_are_clipped_to_the_map():
    for action, square in (0, [0, 0]), (60, [3, 3]), (61, [3, 4]), (49, [2, 3]), (120, [6, 6]):
        assert placed(OPEN, (3, 3), (6, 0), actions="offset").step(action)[0][:2].tolist() == square


def test_the_target_takes_the_same_path_whatever_the_attacker_does():
    def path(action):
        env = gym.make("Pursuit-v0", fuel=5000, collisions=False, layout="large").unwrapped
        env.reset(seed=5)
        waypoints = [env.get_state().waypoint]
        for step in range(200):
            env.step(action if step % 2 else 21)
            waypoints.append(env.get_state().waypoint)
        return list(dict.fromkeys(waypoints))[:3]

    assert path(21) == path(22)
    assert len(path(21)) == 3
