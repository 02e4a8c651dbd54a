import copy
import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
from common import OPTION_SETS, TINY, python
from pettingzoo.test import parallel_api_test, parallel_seed_test
from pettingzoo.utils import parallel_to_aec

from pursuit_env import Model
from pursuit_env.drawing import colours
from pursuit_env.drawing.picture import layout_for
from pursuit_env.fleet import parallel_env
from pursuit_env.game.fleet.game import FleetGame
from pursuit_env.game.leg import OUTCOMES
from pursuit_env.game.random_streams import seed_word

ISLANDS = {"layout": "islands", "size": 8, "start": "random"}


def placed(attackers, target, waypoint=None, layout="." * 30, **options):
    """A fleet on one row, by column. With no waypoint the target is stationary. By default nothing is ever sensed."""
    options = {"detection": 0.0, "target": "stationary" if waypoint is None else "roaming"} | options
    env = parallel_env(len(attackers), layout=layout, **options)
    pins = {"target": (0, target), "waypoint": (0, target if waypoint is None else waypoint)}
    env.reset(seed=0, options={"attackers": [(0, col) for col in attackers], **pins})
    return env


def cycle(env, *actions):
    """The observations as lists, the one reward and the one info."""
    seen, rewards, ended, cut, infos = env.step(dict(zip(env.possible_agents, actions, strict=True)))
    assert len(set(rewards.values())) == 1 and set(ended.values()) == {not env.agents} and not any(cut.values())
    return [row.tolist() for row in seen.values()], rewards["attacker_0"], infos["attacker_0"]


def target_col(env):
    return round(env.state()[1] * env.fleet_rules.cols)


def random_cycles(env, count, seed=0):
    random, steps = np.random.default_rng(seed), []
    for _ in range(count):
        steps.append(cycle(env, *random.integers(env.action_space("attacker_0").n, size=env.max_num_agents)))
        if not env.agents:
            env.reset()
    return steps


@pytest.mark.parametrize(
    ("size", "options"),
    [
        (2, {}),
        (8, {"observation": "features", "actions": "offset", "false_contact": 0.3}),
        (5, ISLANDS | {"target": "evasive"}),
        (3, ISLANDS | {"observation": "features"}),
        (96, {"target": "stationary", "layout": "large"}),
    ],
)
def test_pettingzoos_checks_pass_without_a_warning_and_the_spaces_hold(size, options):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        parallel_api_test(parallel_env(size, **options))
        parallel_seed_test(lambda: parallel_env(size, **options))
    env = parallel_env(size, **options)
    seen, _ = env.reset(seed=0)
    for _ in range(15):
        assert all(env.observation_space(name).contains(row) for name, row in seen.items())
        assert env.state_space.contains(env.state())
        seen = env.step({name: env.action_space(name).sample() for name in seen})[0] if env.agents else env.reset()[0]


def test_it_converts_to_the_turn_based_api():
    env, returns = parallel_to_aec(parallel_env(3)), {}
    env.reset(seed=0)
    for name in env.agent_iter():
        _, reward, ended, _, info = env.last()
        returns[name] = returns.get(name, 0) + reward
        env.step(None if ended else 45)
    assert list(returns.values()) == [info["score"] - 100] * 3


@pytest.mark.parametrize(
    "options", [*({"layout": TINY} | options for options in OPTION_SETS), {}, ISLANDS, {"target": "evasive"}]
)
def test_a_fleet_of_one_would_play_the_single_game(options):
    single, random = gym.make("Pursuit-v0", **options).unwrapped, np.random.default_rng(0)
    hunt = FleetGame(single.rules, 1)
    for seed in range(60):
        assert hunt.start(np.array([seed_word(seed)]), {})[0, :-1].tolist() == single.reset(seed=seed)[0].tolist()
        info = {}
        while not info:
            actions = random.integers(single.action_space.n, size=1)
            views, (outcome, pool) = hunt.step(actions)
            seen, _, _, _, info = single.step(actions[0])
            assert views[0, :-1].tolist() == seen.tolist()
        assert (OUTCOMES[outcome], pool) == (info["outcome"], info["score"])


def test_a_cycle_lasts_as_long_as_the_longest_run_and_costs_one_reading():
    env = placed([0, 1, 2], 20, waypoint=29)
    seen, reward, _ = cycle(env, 12, 1, 5)
    assert seen == [[0, 12, 0, 83, 1], [0, 1, 0, 83, 1], [0, 5, 0, 83, 1]]
    assert reward == -17 and target_col(env) == 22
    assert cycle(env, 12, 1, 5)[1] == -6


def test_all_read_at_the_end_of_the_cycle_and_the_cheapest_reading_is_paid():
    env = placed([0, 11], 10, waypoint=29, detection=1.0, detection_decay=0.0)
    seen, reward, _ = cycle(env, 0, 25)  # the target moves to 12
    assert [row[2] for row in seen] == [2, 4] and reward == -14 - 2


def test_one_attackers_sonar_alerts_the_target_for_all():
    env = parallel_env(2, layout="." * 30 + "\n" + "." * 30, detection_decay=0.0, sonar_range=2)
    env.reset(seed=0, options={"attackers": [(1, 0), (1, 9)], "target": (0, 10), "waypoint": (0, 29)})
    seen, reward, _ = cycle(env, 30, 39)
    assert [row[2] for row in seen] == [0, 5] and reward == -1 - 3
    cycle(env, 36, 39)
    assert target_col(env) == 13


def test_the_evasive_target_hears_any_attacker_within_earshot_and_no_other():
    def course(*attackers):
        env, cols = parallel_env(2, layout="." * 200, target="evasive", detection=0.0, fuel=400), []
        env.reset(seed=0, options={"attackers": [(0, col) for col in attackers], "target": (0, 30)})
        while env.agents:
            cycle(env, *attackers)
            cols.append(target_col(env))
        return cols

    assert course(199, 198) == course(150, 170) != course(199, 33) == course(33, 199)


def test_the_first_to_arrive_on_the_target_ends_the_cycle():
    seen, reward, info = cycle(placed([7, 20], 10), 10, 29)
    assert [row[1] for row in seen] == [10, 23] and reward == 47
    assert info == {"score": 147, "outcome": "kill", "is_success": True}


def test_an_attacker_that_waits_for_the_others_kills_a_target_that_runs_into_it():
    assert cycle(placed([12, 14], 10, waypoint=29), 12, 29)[2]["score"] == 150 - 12


def test_a_moving_target_is_passed():
    seen, _, info = cycle(placed([9, 0], 10, waypoint=29), 12, 0)
    assert seen[0] == [0, 12, 0, 92, 1] and not info


def test_a_wreck_stays_put_senses_nothing_and_still_shares_the_reward():
    env = placed([8, 0, 0], 10, detection=1.0, detection_decay=0.0)
    seen, reward, _ = cycle(env, 29, 1, 0)  # its long run holds nobody up once it is sunk
    assert seen[0] == [0, 10, 0, 79, 0] and reward == -2 - 17 - 2 and len(env.agents) == 3
    seen, reward, info = cycle(env, 10, 1, 0)
    assert seen[0] == [0, 10, 0, 76, 0] and reward == -3 and not info
    assert cycle(env, 0, 10, 0)[2]["outcome"] == "kill"


def test_the_game_is_lost_with_the_last_attacker_unless_collisions_are_off():
    assert cycle(placed([8, 7], 10), 29, 29)[2] == {"score": 100 - 3 - 50, "outcome": "sunk", "is_success": False}
    assert cycle(placed([8, 7], 10, collisions=False), 29, 29)[1:] == (-27, {})


def test_a_kill_comes_before_a_sinking_in_the_same_tick():
    assert cycle(placed([8, 12], 10), 29, 10)[2]["score"] == 148


def test_fuel_runs_out_in_mid_run():
    seen, reward, info = cycle(placed([0, 1], 29, fuel=5), 20, 3)
    assert [row[1] for row in seen] == [5, 3] and reward == -5 and info["outcome"] == "out_of_fuel"


def test_a_quick_capture_outscores_stalling():
    scores = []
    for wait in 0, 1, 10, 100:
        env, info = placed([7, 13, 8, 12], 10, detection=1.0, detection_decay=0.0), {}  # four contacts every cycle
        while not info:
            info = cycle(env, 7 if wait > 0 else 10, 13, 8, 12)[2]
            wait -= 1
        scores.append(info["score"])
    assert scores == [147, 144, 117, 0]


def test_crossing_routes_on_a_map_too_large_for_a_table_are_the_games_own():
    options = {"layout": "islands", "size": 64, "map_seeds": (3, 4), "start": "random", "fuel": 20}
    env, model = parallel_env(30, collisions=False, **options), Model(gym.make("Pursuit-v0", **options))
    starts = [tuple(row[:2].tolist()) for row in env.reset(seed=1)[0].values()]
    goals = starts[1:] + starts[:1]
    seen, _, info = cycle(env, *(row * 64 + col for row, col in goals))
    assert info["outcome"] == "out_of_fuel"
    assert [tuple(row[:2]) for row in seen] == [model.route(*ends)[:20][-1] for ends in zip(starts, goals, strict=True)]


def test_attackers_on_one_cell_have_their_own_luck():
    seen, _, _ = cycle(placed([0] * 96, 10, detection=0.5, detection_decay=0.0), *[0] * 96)
    assert 30 < sum(row[2] == 2 for row in seen) < 66


@pytest.mark.parametrize("target", ["roaming", "stationary"])
@pytest.mark.parametrize("pins", [None, {"attackers": [(0, 0), (0, 2)] * 4}])
def test_the_target_starts_on_no_attacker(target, pins):
    env, cols = parallel_env(8, layout="....", start="random", target=target), set()
    for seed in range(40):
        seen, _ = env.reset(seed=seed, options=pins)
        assert target_col(env) not in [row[1] for row in seen.values()]
        assert target == "roaming" or env.state()[1] == env.state()[3]
        cols.add(target_col(env))
    assert cols == ({1, 3} if pins else {0, 1, 2, 3})


@pytest.mark.parametrize("options", [{"start": "random"}, ISLANDS])
def test_a_seed_and_a_copy_replay_their_games(options):
    used, fresh = parallel_env(3, **options), parallel_env(3, **options)
    used.reset()
    random_cycles(used, 7)
    used.reset(seed=0), fresh.reset(seed=0)
    assert random_cycles(used, 20) == random_cycles(fresh, 20)
    copies = copy.deepcopy(used), pickle.loads(pickle.dumps(used))
    assert random_cycles(copies[0], 20) == random_cycles(copies[1], 20) == random_cycles(used, 20)
    fresh.reset(seed=1)
    assert random_cycles(fresh, 20) != random_cycles(used, 20)


def test_features_carry_the_nearest_other_contact_and_the_state_carries_everything():
    env = placed([0, 8, 14], 10, detection=1.0, detection_decay=0.0, observation="features")
    seen, _, _ = cycle(env, 0, 8, 14)
    east, west = np.eye(9)[[2, 4]].tolist()
    assert seen[0][-13:] == pytest.approx([1, 0, 0, 0.8, *east])
    assert seen[1][-13:] == pytest.approx([1, 0.5, 0, 0.6, *west])
    assert env.state()[:7] == pytest.approx([0, 10 / 30, 0, 10 / 30, 1 / 6, 0, 0.97])
    assert env.state()[-12:] == pytest.approx([0, 14 / 30, 1, *west])


def test_rendering_shows_every_attacker_and_wreck():
    env = placed([0, 2, 7], 4, layout="........", render_mode="ansi", detection=1.0, detection_decay=0.0)
    cycle(env, 0, 6, 7)
    assert env.render() == "A...T..A\npool: 79  reading: visual east, visual west\n"
    env = placed([0, 2], 4, waypoint=4, layout="." * 8, render_mode="ansi")
    cycle(env, 0, 6), cycle(env, 0, 0)
    while target_col(env) == 4:
        cycle(env, 0, 0)
    assert env.render()[4] == "W"
    env = parallel_env(96, layout="large", start="random", render_mode="rgb_array")
    seen, _ = env.reset(seed=0)
    picture, layout = env.render(), layout_for(20, 20)
    assert all(tuple(picture[layout.centre(row[:2])[::-1]]) == colours.ATTACKER for row in seen.values())


@pytest.mark.parametrize(
    ("actions", "error", "message"),
    [
        ({"attacker_0": 1, "attacker_1": -1}, ValueError, "attacker_1: action -1 is out of range"),
        ({"attacker_0": 30, "attacker_1": 1}, ValueError, "attacker_0: action 30 is out of range"),
        ({"attacker_0": 2**70, "attacker_1": 1}, ValueError, "attacker_0: action .* is out of range"),
        ({"attacker_0": 1, "attacker_1": 1.0}, TypeError, "attacker_1: an action must be an integer"),
        ({"attacker_0": [1], "attacker_1": [1]}, ValueError, "attacker_0: an action is one integer"),
        ({"attacker_0": 1}, ValueError, "no action for attacker_1"),
        ({"attacker_0": 1, "attacker_1": 1, "attacker_2": 1}, ValueError, "'attacker_2' is no agent"),
        ([1, 1], TypeError, "must be a dict"),
    ],
)
def test_a_bad_action_is_named_and_changes_nothing(actions, error, message):
    env = placed([0, 1], 10)
    with pytest.raises(error, match=message):
        env.step(actions)
    assert cycle(env, np.uint8(2), np.array(3, np.int32))[0] == [[0, 2, 0, 93, 1], [0, 3, 0, 93, 1]]


@pytest.mark.parametrize(
    ("pins", "message"),
    [
        ({"attackers": [(0, 0)]}, "list of 3 squares"),
        ({"attackers": [(0, 0), (0, 0), (0, 3)]}, r"attackers\[2\] \(0, 3\) is on land"),
        ({"attackers": [(0, 0), (0, 1), (0, 2)]}, "leave none for the target"),
        ({"attackers": [(0, 0), (0, 1), (0, 1)], "target": (0, 1)}, "same cell"),
    ],
)
def test_a_bad_start_is_named_and_spoils_no_game(pins, message):
    env = placed([0, 0, 1], 2, layout="...#")
    before = env.state()
    with pytest.raises(ValueError, match=message):
        env.reset(options=pins)
    assert (env.state() == before).all()


def test_bad_options_and_steps_out_of_turn_are_refused():
    for options in {"n_attackers": 1}, {"n_attackers": 97}, {"observation": "belief"}, {"sonar_rang": 1}:
        with pytest.raises(ValueError, match=next(iter(options))):
            parallel_env(**options)
    with pytest.raises(gym.error.ResetNeeded):
        parallel_env().step({})
    env = placed([0, 1], 2)
    cycle(env, 0, 2)
    with pytest.raises(ValueError, match="has ended"):
        env.step({})


def test_without_pettingzoo_the_import_names_the_extra():
    script = "import sys; sys.modules['pettingzoo'] = None; import baselines\n"
    script += "try: import pursuit_env.fleet\nexcept ImportError as error: print(error)"
    assert "pursuit-env[fleet]" in python("-c", script)
