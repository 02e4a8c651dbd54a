import copy
import multiprocessing
import pickle

import gymnasium as gym
import numpy as np
import pytest
from common import every_id, python
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

from pursuit_env.tasks import base_env

every_mode = pytest.mark.parametrize("mode", AutoresetMode)


def assert_same_as_sync(env_id, mode, steps, threads=1, **options):
    native = gym.make_vec(env_id, 5, autoreset_mode=mode, threads=threads, **options)
    sync = gym.make_vec(env_id, 5, "sync", {"autoreset_mode": mode}, **options)
    assert (native.observation_space, native.action_space) == (sync.observation_space, sync.action_space)
    assert native.metadata["autoreset_mode"] is mode
    pairs, endings = [(native.reset(seed=3), sync.reset(seed=3))], 0
    for step, actions in enumerate(np.random.default_rng(0).integers(native.single_action_space.n, size=(steps, 5))):
        pairs.append((native.step(actions), copy.deepcopy(sync.step(actions))))
        mask = pairs[-1][0][2] | pairs[-1][0][3]
        endings += (mask | pairs[-1][0][4].get("_hunt_score", False)).sum()
        if mode is not AutoresetMode.DISABLED:
            mask = (np.arange(5) == step % 5) & (step % 17 == 0)
        if mask.any():
            seed = [None, step, [None, 1, None, 2, 3]][step % 3]
            pairs.append(tuple(envs.reset(seed=seed, options={"reset_mask": mask}) for envs in (native, sync)))
        if step % 41 == 40:
            pairs.append((native.reset(), sync.reset()))
        assert np.array_equal(native.action_masks(), sync.call("action_masks"))
    assert endings > steps / 5
    for ours, theirs in pairs:  # only now, so that an array that was overwritten later shows
        assert data_equivalence(ours, theirs, exact=True)


@every_id
@every_mode
def test_it_equals_the_sync_env(env_id, mode):
    assert_same_as_sync(env_id, mode, 200)


@every_mode
@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        ("Pursuit-v0", {"observation": "state", "threads": 3}),
        ("PursuitNoisy-v0", {"observation": "features", "actions": "offset", "max_episode_steps": 6}),
        ("PursuitNoisy-v0", {"observation": "belief", "max_episode_steps": 7}),
        ("PursuitIslands-v0", {"observation": "belief", "size": 8, "threads": 2}),
        ("Pursuit-v0", {"layout": ("." * 50 + "\n") * 50, "fuel": 200, "threads": 2}),
        ("PursuitCampaign2-v0", {"observation": "state", "hunts": 3, "threads": 2}),
        ("PursuitCampaign2-v0", {"observation": "belief", "hunts": 3, "fuel": 40, "max_episode_steps": 6}),
        ("PursuitIslands-v0", {"observation": "belief", "size": 8, "boats": 3, "hunts": 4, "fuel": 30, "blur": 2}),
        ("PursuitNoisy-v0", {"observation": ("sensors", "belief", "state", "inputs"), "max_episode_steps": 7}),
        ("PursuitIslands-v0", {"observation": "inputs", "size": 8, "boats": 3, "hunts": 2, "fuel": 30}),
        ("PursuitIslands-v0", {"observation": ["grid", "belief_grid"], "size": 8, "fuel": 40}),
    ],
    ids=[
        "threads",
        "time limit",
        "belief",
        "islands",
        "no table",
        "campaign",
        "campaign with a limit",
        "island campaign",
        "dict",
        "inputs",
        "grids",
    ],
)
def test_it_equals_the_sync_env_under_other_options(env_id, options, mode):
    assert_same_as_sync(env_id, mode, 80, **options)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.DISABLED])
@pytest.mark.parametrize("options", [{}, {"boats": 2, "hunts": 2, "fuel": 40}], ids=str)
def test_numeric_infos_equal_the_sync_envs(options, mode):
    assert_same_as_sync("PursuitNoisy-v0", mode, 80, infos="numeric", max_episode_steps=8, **options)


@pytest.mark.parametrize("options", [{}, {"boats": 2, "hunts": 2, "observation": ("inputs", "sensors")}], ids=str)
def test_numeric_infos_keep_their_keys_in_the_same_step_mode(options):
    def layout(infos):
        return {
            key: layout(part) if isinstance(part, dict) else (part.dtype, part.shape) for key, part in infos.items()
        }

    options = options | {"infos": "numeric", "fuel": 40}
    native = gym.make_vec("PursuitNoisy-v0", 3, autoreset_mode="SameStep", **options)
    sync = gym.make_vec("PursuitNoisy-v0", 3, "sync", {"autoreset_mode": "SameStep"}, **options)
    first, _, endings = layout(native.reset(seed=0)[1]), sync.reset(seed=0), 0
    assert "'O'" not in repr(first)
    for actions in np.random.default_rng(0).integers(240, size=(30, 3)):
        ours, theirs = native.step(actions)[4], sync.step(actions)[4]
        assert layout(ours) == first
        finals = list(gym.vector.utils.iterate(native.observation_space, ours["final_obs"]))
        for env, final in enumerate(theirs.pop("final_obs", [])):
            assert final is None or data_equivalence(finals[env], final)
            endings += final is not None
        assert data_equivalence({key: ours[key] for key in theirs}, theirs, exact=True)
    assert endings > 5


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    ("actions", "error", "message"),
    [
        ([5, 5, -1], ValueError, "action -1 of env 2"),
        (np.array([5, 240, 5]), ValueError, "action 240 of env 1"),
        (np.ones(3), TypeError, "float64"),
        (np.ones((3, 1), int), ValueError, "shape"),
        (5, ValueError, "shape"),
    ],
)
def test_a_wrong_action_steps_no_env(actions, error, message, threads):
    envs, untouched = gym.make_vec("Pursuit-v0", 3, threads=threads), gym.make_vec("Pursuit-v0", 3)
    envs.reset(seed=0)
    untouched.reset(seed=0)
    with pytest.raises(error, match=message):
        envs.step(actions)
    strided = np.full(6, 45, np.int32)[::2]
    assert data_equivalence(envs.step(strided), untouched.step([45] * 3))


def test_a_large_batch_on_threads_names_each_outcome():
    large, small = gym.make_vec("Pursuit-v0", 4096, threads=2, fuel=23), gym.make_vec("Pursuit-v0", 500, fuel=23)
    large.reset(seed=0)
    small.reset(seed=4096 - 500)
    names = large.step(np.full(4096, 135))[4]["outcome"][-500:].tolist()
    assert names == small.step(np.full(500, 135))[4]["outcome"].tolist()
    assert {None, "kill", "out_of_fuel"} <= set(names)


def test_steps_and_resets_out_of_turn():
    envs = gym.make_vec("Pursuit-v0", 2, autoreset_mode="Disabled", fuel=1, max_episode_steps=-1)
    with pytest.raises(gym.error.ResetNeeded):
        envs.step([0, 0])
    with pytest.raises(gym.error.ResetNeeded):
        envs.reset(options={"reset_mask": np.array([True, False])})
    envs.reset(seed=0)
    envs.step([0, 0])
    with pytest.raises(ValueError, match="shape"):
        envs.reset(options={"reset_mask": np.array([True])})
    envs.reset(options=(options := {"reset_mask": np.array([True, False])}))
    assert "reset_mask" in options
    with pytest.raises(ValueError, match="env 1 has ended"):
        envs.step([0, 0])


def test_a_batch_too_large_for_memory_is_refused():
    with pytest.raises(ValueError, match="GiB"):
        gym.make_vec("PursuitIslands-v0", 10_000_000, size=256)


def test_episode_statistics_agree_with_the_score():
    envs = gym.wrappers.vector.RecordEpisodeStatistics(gym.make_vec("Pursuit-v0", 64))
    envs.reset(seed=0)
    envs.action_space.seed(0)
    infos = [info for _ in range(30) if (info := envs.step(envs.action_space.sample())[4])]
    assert len(infos) > 20
    for info in infos:
        assert np.array_equal(info["episode"]["r"][info["_score"]] + 100, info["score"][info["_score"]])


@every_id
def test_copies_continue_the_games(env_id):
    envs = gym.make_vec(env_id, 4, threads=2)
    envs.reset(seed=0)
    envs.step([50] * 4)
    batches = [envs, copy.deepcopy(envs), pickle.loads(pickle.dumps(envs))]
    futures = [[batch.step([action] * 4) for action in range(21, 200, 9)] for batch in batches]
    assert all(data_equivalence(tuple(future), tuple(futures[0])) for future in futures)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork here")
def test_threads_are_safe_beside_fork():
    code = """if True:
        import multiprocessing, gymnasium as gym, pursuit_env
        envs = gym.make_vec("Pursuit-v0", 8, threads=2)
        envs.reset(seed=0)
        envs.step([30] * 8)
        def step(_):
            return envs.step([90] * 8)[0].tolist()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.apply_async(step, [0]).get(60) == step(0))
    """
    assert python("-c", code) == "True\n"


def test_spawned_workers_know_the_ids():
    spawned = gym.make_vec("PursuitNoisy-v0", 2, "async", {"context": "spawn"})
    native = gym.make_vec("PursuitNoisy-v0", 2)
    try:
        assert data_equivalence(spawned.reset(seed=0), native.reset(seed=0))
        assert data_equivalence(spawned.step(np.array([50, 60])), native.step([50, 60]))
        assert base_env(spawned).rules == native.rules
    finally:
        spawned.close()
