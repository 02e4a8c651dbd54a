import dataclasses
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from common import TINY, play_out

from pursuit_env import ExactBelief, Model
from pursuit_env.fleet import parallel_env
from pursuit_env.game.batch import Batch
from pursuit_env.game.belief.tracker import Tracker
from pursuit_env.game.stepping import SKIP
from pursuit_env.game.view import begins_episode, sensor_views
from pursuit_env.tasks import task_rules

HUNT_KEYS = {"hunt_score", "hunt_outcome", "hunt_lag"}


def tiny(**options):
    return gym.make("PursuitCampaign4-v0", **{"layout": TINY, "fuel": 20} | options).unwrapped


def hunts_of(env, seed, policy_seed=0):
    """Each hunt's first state and observation, and its steps."""
    random, observation, terminated = np.random.default_rng(policy_seed), env.reset(seed=seed)[0], False
    while not terminated:
        state, first, steps = env.get_state(), observation, []
        while not steps or not steps[-1][4]:
            steps.append(env.step(random.integers(env.action_space.n)))
        observation, terminated = steps[-1][0], steps[-1][2]
        yield state, first, steps


def reach_hunt(env, lag, seed=0):
    """Play until a hunt begins whose boat was last hunted so long ago. Gives the observations."""
    seen, boats = [env.reset(seed=seed)[0]], []
    while True:
        if seen[-1][3] == env.rules.fuel:
            boats.insert(0, seen[-1][4])
            if [*boats[1:], boats[0]].index(boats[0]) + 1 == lag < len(boats):
                return seen
        seen.append(env.step(0)[0])


@pytest.mark.parametrize("options", [{}, {"boats": 1}, {"hunts": 1}, {"target": "evasive"}], ids=str)
def test_reports_lags_rewards_and_infos_follow_the_rules(options):
    env, reports, last_boat, scores = tiny(**options), {}, 0, []
    for number, (state, first, steps) in enumerate(hunts_of(env, 5), start=1):
        *_, pool, boat, reported, row, col = first.tolist()
        assert (state.hunt, state.boat, pool, first[2], reported) == (number, boat, 20, 0, last_boat)
        assert (state.clock, state.alerted, state.target) == (0, False, state.hideouts[boat - 1])
        reports[reported] = (row, col), number - 1
        square, since = reports.get(boat, (state.target, number))
        assert square == state.target != state.attacker
        *middle, (last, _, terminated, truncated, info) = steps
        assert all(step[0][4:].tolist() == [boat, 0, 0, 0] and step[2:] == (False, False, {}) for step in middle)
        assert (info["hunt_lag"], info["hunt_score"]) == (number - since, 20 + sum(step[1] for step in steps))
        assert (terminated, truncated) == (number == env.rules.hunts, False)
        assert terminated or set(info) == HUNT_KEYS
        last_boat, scores = boat, [*scores, info["hunt_score"]]
    assert (reports[0][0], last[4:].tolist()) == ((0, 0), [boat, 0, 0, 0])
    assert info["score"] == pytest.approx(np.mean(scores))
    assert (info["outcome"], info["is_success"]) == (info["hunt_outcome"], info["hunt_outcome"] == "kill")
    with pytest.raises(ValueError, match="has ended"):
        env.step(0)


def test_the_hunts_are_the_same_however_the_earlier_ones_were_played():
    def starts(policy_seed):
        return [(state, first.tolist(), len(steps)) for state, first, steps in hunts_of(tiny(), 3, policy_seed)]

    ours, theirs = starts(0), starts(1)
    assert [legs for *_, legs in ours] != [legs for *_, legs in theirs]
    for (state, first, _), (other, other_first, _) in zip(ours, theirs, strict=True):
        assert (state._game, state.hideouts, first) == (other._game, other.hideouts, other_first)


@pytest.mark.parametrize("observation", ["sensors", "features", "state"])
def test_nothing_but_the_report_gives_a_hideout_away(observation):
    env = tiny(observation=observation, actions="offset", fuel=60, target="stationary", collisions=False)
    env.reset(seed=2)
    while env.get_state().hunt < 3:
        env.step(60)
    env.step(60)  # past the report
    state, seen = env.get_state(), []
    for square in (0, 0), (2, 2):
        hideouts = [own if boat == state.boat else square for boat, own in enumerate(state.hideouts, start=1)]
        shown = env.set_state(dataclasses.replace(state, hideouts=hideouts))
        seen.append((shown.tolist(), env.action_masks().tolist(), play_out(env, [60] * 3)))
        assert env.get_state().hunt == 3
    assert seen[0] == seen[1]


def assert_uniform(counts, kinds):
    observed, expected = np.array(list(counts.values())), counts.total() / kinds
    assert len(counts) == kinds
    assert ((observed - expected) ** 2 / expected).sum() < kinds + 4 * (2 * kinds) ** 0.5  # Pearson's chi-squared


def test_without_its_report_a_hunt_is_a_single_game():
    """The boat is uniform, and so are the starts over all pairs of cells, whatever the last hunt's were."""
    envs = gym.make_vec("PursuitCampaign2-v0", 3000, layout="....", fuel=1, observation="state")
    hunts = [envs.reset(seed=0)[0], *(envs.step(np.zeros(3000, int))[0] for _ in range(2))]
    for columns, kinds in ([1, 9, 4], 12 * 2), ([1, 9, 11], 12 * 4):
        for hunt in hunts:
            assert_uniform(Counter(map(tuple, hunt[:, columns].tolist())), kinds)
    assert_uniform(Counter(zip(hunts[1][:, 9], hunts[2][:, 9], hunts[2][:, 4], strict=True)), 32)


def test_the_layout_of_each_observation():
    envs = {kind: tiny(observation=kind, boats=2, fuel=1) for kind in ("sensors", "state", "features", "belief")}
    first = {kind: env.reset(seed=1)[0].tolist() for kind, env in envs.items()}
    seen = {kind: env.step(0)[0].tolist() for kind, env in envs.items()}
    state, (row, col, _, _, boat, reported, *square) = envs["state"].get_state(), seen["sensors"]
    assert envs["sensors"].observation_space.nvec.tolist() == [3, 4, 9, 2, 3, 3, 3, 4]
    assert seen["state"] == [*seen["sensors"], *state.target, *state.waypoint, 0, 0]
    assert tuple(square) == state.hideouts[reported - 1]
    parts = (3, row), (4, col), (9, 0), (1, 0), (2, boat - 1), (2, reported - 1), (3, square[0]), (4, square[1])
    assert seen["features"] == [hot for size, index in parts for hot in np.eye(size)[index]] == seen["belief"][:-14]
    assert first["features"][-9:] == [0] * 9


def test_a_generated_map_lasts_for_the_campaign():
    env = gym.make("PursuitIslands-v0", size=6, boats=2).unwrapped
    maps = [{first[8:].tobytes() for _, first, _ in hunts_of(env, seed)} for seed in (0, 1)]
    assert len(maps[0]) == len(maps[1]) == 1
    assert maps[0] != maps[1]


def test_a_truncated_campaign_has_no_score():
    envs = gym.make_vec("PursuitCampaign2-v0", 1, fuel=7, detection=0.0, collisions=False, max_episode_steps=3)
    observations, seen = envs.reset(seed=0)[0], []
    for _ in range(3):
        observations, _, terminated, truncated, infos = envs.step(observations[:, :2] @ [20, 1])
        seen.append((terminated[0], truncated[0], {key for key in infos if key[0] != "_"}))
    assert seen == [(False, False, set()), (False, False, HUNT_KEYS), (False, True, set())]


def test_pins_and_fleets_are_refused():
    with pytest.raises(ValueError, match="no pinned start"):
        tiny().reset(options={"target": (0, 0)})
    with pytest.raises(ValueError, match="not campaigns"):
        parallel_env(start="random", boats=2)


def test_a_reseeded_snapshot_keeps_its_hideouts_and_draws_other_hunts():
    env = tiny()
    env.reset(seed=0)
    state, boats = env.get_state(), []
    for seed in None, 1:
        env.set_state(state, seed=seed)
        assert env.get_state().hideouts == state.hideouts
        boats.append([step[0][4] for step in play_out(env, [0] * 20) if step[-1]])
    assert boats[0][:4] != boats[1][:4]


def test_a_wrong_snapshot_is_named_and_changes_nothing():
    env = tiny(observation="belief", fuel=1)
    env.reset(seed=0)
    env.step(0)
    state = env.get_state()
    moved = [(0, 0) if square != (0, 0) else (0, 1) for square in state.hideouts]
    for change, message in [
        ({"hunt": 5}, "cannot be changed"),
        ({"hideouts": [(0, 0)]}, "each of the 4 boats"),
        ({"hideouts": [(1, 1)] * 4}, "on land"),
        ({"hideouts": moved}, "belief rules out"),
    ]:
        with pytest.raises(ValueError, match=message):
            env.set_state(dataclasses.replace(state, **change))
    assert env.get_state() == state


@pytest.mark.parametrize("recall", [None, 0, 2])
def test_a_tracker_and_a_batch_agree_on_each_hunt(recall):
    rules = task_rules("PursuitCampaign4-v0", layout=TINY, fuel=20)
    batch, tracker = Batch(rules, 8, when_over=SKIP), Tracker(rules, 8, recall=recall)
    batch.start(np.arange(8), np.arange(8, dtype=np.uint64))
    views, running, hunts, tracks = batch.views(), np.ones(8, bool), 0, tracker.tracks
    while running.any():
        assert np.array_equal(sensor_views(rules, batch.views(full=True)), views)
        tracker.update(views, begins_episode(rules, views), running)
        new = running & (tracks["ticks"] == 0)
        assert np.array_equal(new, running & (batch.games["legs"] == 0))
        assert np.array_equal(tracks["new_episode"][running], batch.episodes["legs"][running] == 0)
        known = (tracks["lag"] > 0) & (tracks["lag"] <= (99 if recall is None else recall))
        at_target = tracker.start_posteriors(new)[np.arange(new.sum()), batch.games["target"]["cell"][new]]
        assert np.array_equal(at_target, np.where(known, 1, 1 / 9)[new])
        step = batch.step(np.arange(8))
        assert np.array_equal(step.lags, tracks["lag"] * step.hunt_ended)
        views, running, hunts = step.views, running & ~step.terminated, hunts + step.endings
    assert hunts == 8 * 32


def test_an_impossible_report_is_an_error_that_loses_nothing():
    env = tiny()
    belief = ExactBelief(env)
    belief.reset([0, 0, 0, 20, 1, 0, 0, 0])
    for observation, message in [
        ([0, 0, 0, 20, 2, 1, 1, 1], "no campaign gives"),  # a hideout on land
        ([0, 0, 0, 14, 2, 1, 2, 2], "no campaign gives"),  # in the middle of a hunt
        ([2, 2, 0, 20, 1, 1, 2, 2], "no campaign gives"),  # under the attacker
        ([0, 0, 0, 14, 0, 0, 0, 0], "no campaign gives"),
        ([0, 0, 0, 20, 2, 3, 2, 2], "left out"),  # of another boat than was hunted
        ([0, 0, 0, 14, 2, 0, 0, 0], "left out"),
    ]:
        with pytest.raises(ValueError, match=message):
            belief.update(observation)
    with pytest.raises(ValueError, match="cannot begin a campaign"):
        belief.update([0, 0, 0, 20, 1, 1, 2, 2], episode_start=True)
    belief.update([0, 0, 0, 20, 1, 1, 2, 2])
    assert belief.grid()[2, 2] == pytest.approx(1)


def test_the_model_plays_one_hunt_from_a_report():
    env = tiny(target="stationary")
    model = Model(env, seed=0)
    first = reach_hunt(env, 1)[-1]
    assert {model.start(first).target for _ in range(20)} == {env.get_state().target}
    first, real = reach_hunt(env, 2)[-1], env.get_state()
    assert len({model.start(first).target for _ in range(50)}) > 5
    for state in model.start(first, hideout=real.target), real:
        after, observation, reward, ended = model.step(state, real.target[0] * 4 + real.target[1])
        assert (observation.tolist(), ended) == ([*real.target, 0, 20, real.boat, 0, 0, 0], True)
        assert after.pool == 20 + reward > 60
    with pytest.raises(ValueError, match="attacker's own square"):
        model.start(first, hideout=real.attacker)


def test_pictures_show_the_hunt_the_boat_and_the_report():
    text, picture = (tiny(render_mode=mode) for mode in ("ansi", "rgb_array"))
    boat, reported, row, col = reach_hunt(text, 2)[-1][4:]
    state = text.get_state()
    assert f"Hunt {state.hunt} of 32, boat {boat}. Report: boat {reported} hides at ({row}, {col})" in text.render()
    text.step(state.attacker[0] * 4 + state.attacker[1])
    assert "R" not in text.render()
    seas = []
    for square in (0, 0), (2, 2):
        hideouts = [own if number == boat else square for number, own in enumerate(state.hideouts, start=1)]
        picture.set_state(dataclasses.replace(state, hideouts=hideouts))
        seas.append(picture.render()[68:-60])
    assert not np.array_equal(*seas)
