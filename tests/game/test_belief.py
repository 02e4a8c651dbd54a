import copy
from collections import defaultdict

import gymnasium as gym
import numpy as np
import pytest
from common import OPTION_SETS, TINY
from reference import Reference, text_of

import baselines
from pursuit_env import ExactBelief
from pursuit_env.game.belief import waypoint_groups
from pursuit_env.game.belief.posterior import Beliefs, belief_bytes
from pursuit_env.game.belief.tracker import Tracker
from pursuit_env.tasks import task_rules


def as_joint(hidden, shape):
    joint = np.zeros(shape * 2)
    for (target, waypoint), chance in hidden.items():
        joint[*target, *waypoint] = chance
    return joint / joint.sum()


def assert_equals_enumeration(env, reference, seed):
    belief, random, reports = ExactBelief(env), np.random.default_rng(seed), {}
    observation, _ = env.reset(seed=seed)
    belief.reset(observation)
    while observation is not None:
        starts = [cell for cell in reference.water if cell != tuple(observation[:2])]
        if env.rules.boats:
            boat, reported, *square = observation[4:8].tolist()
            reports[reported] = [tuple(square)]
            starts = reports.get(boat, starts)
        observation = assert_hunt_equals_enumeration(env, reference, belief, observation, starts, random)


def assert_hunt_equals_enumeration(env, reference, belief, observation, starts, random):
    """Gives the next hunt's first observation, if there is one."""
    hidden = {
        (target, waypoint): 1.0
        for target in starts
        for waypoint in ([target] if reference.target == "stationary" else reference.water)
    }
    shape, clock, alerted, info = (env.rules.rows, env.rules.cols), 0, False, {}
    while True:
        np.testing.assert_allclose(belief.joint(), as_joint(hidden, shape), atol=1e-12)
        np.testing.assert_allclose(belief.grid(), as_joint(hidden, shape).sum((2, 3)), atol=1e-12)
        if info:
            return None
        action = random.integers(env.action_space.n)
        destination = reference.snap(divmod(action, shape[1]))
        ends = reference.leg(tuple(observation[:2]), destination, clock, alerted, observation[3], hidden)
        observation, _, terminated, _, info = env.step(action)
        belief.update(observation)
        if info and not terminated:
            return observation
        if observation[3] == 0:  # the sensors do not say how such a game ended, so the belief covers every way
            assert belief.joint()[*env.get_state().target, *env.get_state().waypoint] > 0
            return None
        hidden = defaultdict(float)
        for (outcome, attacker, reading, pool, *timing, target, waypoint), chance in ends.items():
            seen = [*attacker, reading, min(pool, reference.fuel)]
            if seen == observation[:4].tolist() and outcome == info.get("outcome"):
                hidden[target, waypoint] += chance
                clock, alerted = timing


@pytest.mark.parametrize("layout", [TINY, "............"], ids=["tiny", "line"])
@pytest.mark.parametrize("options", OPTION_SETS, ids=str)
def test_it_equals_brute_force(layout, options):
    env, reference = gym.make("Pursuit-v0", layout=layout, **options).unwrapped, Reference(layout, **options)
    for seed in range(12):
        assert_equals_enumeration(env, reference, seed)


@pytest.mark.parametrize("options", OPTION_SETS, ids=str)
def test_it_equals_brute_force_over_a_campaign(options):
    options = options | {"start": "random"}
    env = gym.make("Pursuit-v0", layout=TINY, boats=3, hunts=8, **options).unwrapped
    for seed in range(3):
        assert_equals_enumeration(env, Reference(TINY, **options), seed)


@pytest.mark.parametrize("options", [{}, {"boats": 2, "hunts": 4}], ids=str)
def test_it_equals_brute_force_on_generated_maps(options):
    env = gym.make("PursuitIslands-v0", size=4, sonar_range=1, **options).unwrapped
    for seed in range(6):
        layout = text_of(env.reset(seed=seed)[0][-16:].reshape(4, 4))
        assert_equals_enumeration(env, Reference(layout, sonar_range=1, detection_decay=0.1), seed)


ROCKY = ".......\n.#..#..\n...#...\n.#...#.\n.......\n"


def test_it_equals_brute_force_where_many_waypoints_share_a_group():
    options = {"detection": 0.4, "false_contact": 0.3, "sonar_range": 2}
    beliefs = Beliefs(Tracker(task_rules("Pursuit-v0", layout=ROCKY), 1, tables=True))
    assert beliefs.weights.size < 30 * 29 / 2
    for seed in range(3):
        env = gym.make("Pursuit-v0", layout=ROCKY, **options).unwrapped
        assert_equals_enumeration(env, Reference(ROCKY, **options), seed)


def observed(env_id, steps=12, **options):
    envs = gym.make_vec(env_id, 37, observation="belief", **options)
    seen = [envs.reset(seed=0)[0]]
    for step, actions in enumerate(np.random.default_rng(0).integers(envs.single_action_space.n, size=(steps, 37))):
        envs = copy.deepcopy(envs) if step == 3 else envs
        seen.append(envs.step(actions)[0])
    envs.close()
    return np.array(seen)


@pytest.mark.parametrize(("env_id", "options"), [("PursuitNoisy-v0", {}), ("PursuitIslands-v0", {"size": 9})])
def test_neither_threads_nor_the_first_guess_at_room_change_it(env_id, options, monkeypatch):
    expected = observed(env_id, **options)
    assert np.array_equal(observed(env_id, threads=3, **options), expected)
    monkeypatch.setattr(waypoint_groups, "USUAL_GROUPS", 1)
    waypoint_groups.shared_groups.cache_clear()
    assert np.array_equal(observed(env_id, threads=2, **options), expected)


@pytest.mark.parametrize("env_id", ["Pursuit-v0", "PursuitNoisy-v0"])
def test_it_is_calibrated_over_real_games(env_id):
    envs = gym.make_vec(env_id, 64, observation="state", autoreset_mode="SameStep")
    states, _ = envs.reset(seed=100)
    agent, memory, belief = baselines.make("cpfams", gym.make(env_id)), None, ExactBelief(envs)
    belief.reset(states[:, :4])
    chances, truths = [], []
    for _ in range(150):
        actions, memory = agent.predict(states[:, :4], memory)
        states = envs.step(actions)[0]
        belief.update(states[:, :4])
        chances.append(belief.grid().reshape(64, -1))
        truths.append(np.eye(240)[states[:, 4] * 20 + states[:, 5]])
    chances, truths = np.ravel(chances), np.ravel(truths)
    assert chances[truths == 1].min() > 0
    for low, high in (0, 0.01), (0.01, 0.03), (0.03, 0.1), (0.1, 0.3), (0.3, 1):
        band = (low < chances) & (chances <= high)
        assert truths[band].sum() == pytest.approx(chances[band].sum(), abs=5 * chances[band].sum() ** 0.5)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_belief_observation_is_the_exact_belief(mode):
    plain, rich = (
        gym.make_vec("PursuitNoisy-v0", 4, observation=kind, autoreset_mode=mode) for kind in ("sensors", "belief")
    )
    belief = ExactBelief(plain)
    belief.reset(plain.reset(seed=0)[0])
    rich.reset(seed=0)
    for actions in np.random.default_rng(0).integers(240, size=(40, 4)):
        observations, _, ended, _, _ = plain.step(actions)
        belief.update(observations)
        grids = rich.step(actions)[0][:, -240:]
        np.testing.assert_allclose(grids[~ended], belief.grid().reshape(4, -1)[~ended], atol=1e-7)


def test_an_impossible_history_is_an_error_that_loses_nothing():
    env = gym.make("Pursuit-v0")
    belief = ExactBelief(env)
    with pytest.raises(ValueError, match="call reset"):
        belief.grid()
    belief.reset(env.reset(seed=0)[0])
    before = belief.joint()
    for observation, message in [
        ([1, 2, 1, 97], "impossible"),  # a sighting through the northern shore
        ([1, 2, 0, 80], "impossible"),  # fuel that went nowhere
        ([0, 0, 0, 90], "on land"),
        ([1, 2, 9, 94], "outside the observation space"),
        ([1, 2, 0], "shape"),
    ]:
        with pytest.raises(ValueError, match=message):
            belief.update(observation)
    assert np.array_equal(belief.joint(), before)
    belief.update([1, 2, 0, 94])
    assert belief.grid().sum() == pytest.approx(1)


def test_the_memory_of_a_map_with_many_groups_is_not_guessed():
    walls = np.random.default_rng(0).random((15, 30)) < 0.8
    rows = ["." * 61, *(line for wall in walls for line in ("." + "".join(np.where(wall, "##", "#.")), "." * 61))]
    rules = task_rules("Pursuit-v0", layout="\n".join(rows))
    assert belief_bytes(rules) == Beliefs(Tracker(rules, 1, tables=True)).weights.nbytes > 8 * 20 * rules.water


def test_the_size_limits():
    env = gym.make("Pursuit-v0", layout=("." * 64 + "\n") * 32, observation="belief")
    env.reset(seed=0)
    assert env.step(10)[0][-2048:].sum() == pytest.approx(1)
    with pytest.raises(ValueError, match="up to 2,048 water cells"):
        ExactBelief(gym.make("Pursuit-v0", layout=("." * 64 + "\n") * 33))
    with pytest.raises(ValueError, match=r"observation='belief' would need .* GiB"):
        gym.make_vec("PursuitLarge-v0", 10_000_000, observation="belief")
