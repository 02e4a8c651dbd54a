"""The variants of the unweighted filter, on positions set up by hand."""

import hashlib
import itertools

import numpy as np
import pytest

import baselines
from baselines.agents.filters.agent import SELECTIONS
from baselines.agents.filters.unweighted import PREDICTIONS, RESAMPLINGS
from baselines.agents.registry import build
from pursuit_env.game.rules import from_options

SIDE = 15
OPEN_SEA = "\n".join(["." * SIDE] * SIDE)
NOTHING, SEEN_EAST, HEARD_SOUTH = 0, 2, 7
NORTH, EAST, SOUTH, WEST = range(4)
PERFECT = {"detection_decay": 0.0, "sonar_range": 2}


class Hunt:
    """An attacker in the top left corner of an open sea. By default its sensors are dead, and sift nothing."""

    def __init__(self, sensors=None, **options):
        rules = from_options(layout=OPEN_SEA, **(sensors or {"detection": 0.0}))
        self.agent = build("cpfams", rules, **({"particles": 900} | options))
        self.pool = rules.fuel
        _, self.memory = self.agent.predict([0, 0, NOTHING, self.pool])

    def place(self, *groups, heading=EAST):
        """Each group is a row, a column and a number of particles."""
        alive, cells, headings = self.memory.own[0]
        placed = [row * SIDE + col for row, col, count in groups for _ in range(count)]
        alive[0], cells[0, : len(placed)], headings[0] = len(placed), placed, heading
        return self

    def leg(self, row, col, reading=NOTHING):
        self.pool -= 20
        self.agent.predict([row, col, reading, self.pool], self.memory)
        return self.agent.counts(self.memory)[0].reshape(SIDE, SIDE).copy()


def occupied(counts):
    return {(row, col): counts[row, col] for row, col in np.argwhere(counts).tolist()}


def square(row, col, reach):
    return set(itertools.product(range(row - reach, row + reach + 1), range(col - reach, col + reach + 1)))


@pytest.mark.parametrize(
    ("env", "digest"),
    [("Pursuit-v0", "ec8f75981702e5a15e1745f6e52ab4ee"), ("PursuitNoisy-v0", "92efb6bebc5ba7a80cac92fcfa9e287a")],
)
def test_the_variants_draw_nothing_from_the_defaults_stream(env, digest):
    assert hashlib.md5(baselines.evaluate("cpfams", env).scores.tobytes()).hexdigest() == digest


def test_no_prediction_moves_nothing():
    assert occupied(Hunt().place((7, 7, 900)).leg(0, 12)) == {(7, 7): 900}


@pytest.mark.parametrize(("stride", "reach"), [(None, 1), (2, 2)])
def test_jitter_prediction_spreads_evenly_over_a_square(stride, reach):
    cloud = occupied(Hunt(prediction="jitter", stride=stride).place((7, 7, 900)).leg(0, 12))
    assert set(cloud) == square(7, 7, reach)
    assert max(cloud.values()) < 1.6 * 900 / len(cloud)


@pytest.mark.parametrize(
    ("ticks", "heading", "stride", "end"),
    [(5, EAST, None, (7, 7)), (6, EAST, None, (7, 8)), (12, NORTH, None, (5, 7)), (1, WEST, 3, (7, 4))],
)
def test_directional_prediction_goes_as_far_as_the_target_could(ticks, heading, stride, end):
    hunt = Hunt(prediction="directional", stride=stride).place((7, 7, 900), heading=heading)
    assert occupied(hunt.leg(0, ticks)) == {end: 900}


def test_a_directional_move_stops_or_turns_at_land():
    def cloud(at_land):
        return occupied(Hunt(prediction="directional", at_land=at_land).place((7, 13, 900)).leg(0, 12))

    assert set(cloud("stop")) == {(7, 14)}
    assert set(cloud("turn")) == {(6, 14), (8, 14), (7, 13)}


def test_a_heading_stays_with_its_particle_through_the_sifting():
    hunt = Hunt(prediction="directional", resampling="copy").place((0, 5, 450), (7, 7, 450), heading=SOUTH)
    hunt.memory.own[0][2][0, :450] = EAST  # these end under the attacker
    assert occupied(hunt.leg(0, 6)) == {(8, 7): 900}
    assert occupied(hunt.leg(0, 0)) == {(9, 7): 900}


@pytest.mark.parametrize(
    ("resampling", "cloud"),
    [("copy", {(7, 7): 900}), ("directional", {(7, 7): 300, (7, 9): 600}), ("reset", {(7, 7): 300})],
)
def test_resampling_moves_only_the_copies(resampling, cloud):
    assert occupied(Hunt(resampling=resampling).place((0, 12, 600), (7, 7, 300)).leg(0, 12)) == cloud


@pytest.mark.parametrize(("stride", "reach"), [(None, 1), (2, 2)])
def test_jitter_resampling_leaves_the_survivors_in_place(stride, reach):
    cloud = occupied(Hunt(stride=stride).place((0, 12, 600), (7, 7, 300)).leg(0, 12))
    assert set(cloud) == square(7, 7, reach)
    assert 300 < cloud[7, 7] < 420


@pytest.mark.parametrize(("survivors", "alive"), [(21, 21), (20, 900)])
def test_reset_starts_afresh_at_twenty(survivors, alive):
    assert Hunt(resampling="reset").place((0, 12, 100), (7, 7, survivors)).leg(0, 12).sum() == alive


def test_the_three_ways_to_restart():
    def hunt(restart):
        return Hunt(PERFECT, resampling="reset", restart=restart).place((0, 9, 5), (7, 7, 800))

    reread = hunt("reread").leg(0, 1, SEEN_EAST)
    assert reread.sum() == reread[0, 2:].sum() > 20
    blind = hunt("blind").leg(0, 1, SEEN_EAST)
    assert blind[1:].sum() > 700
    late = hunt("next-leg")
    assert occupied(late.leg(0, 1, SEEN_EAST)) == {(0, 9): 5}
    assert late.leg(0, 2).sum() > 800


@pytest.mark.parametrize(
    ("options", "cells"),
    [
        ({"resampling": "copy"}, 13),
        ({"resampling": "copy", "repopulate": False}, 1),
        ({"resampling": "reset"}, 1),
        ({"resampling": "reset", "repopulate": True}, 13),
    ],
)
def test_repopulation_fills_the_cells_that_explain_a_contact(options, cells):
    counts = Hunt(PERFECT, **options).place((0, 9, 50), (7, 7, 850)).leg(0, 1, SEEN_EAST)
    assert np.count_nonzero(counts) == np.count_nonzero(counts[0, 2:]) == cells


@pytest.mark.parametrize("ignore", [True, False])
def test_only_the_first_miss_is_ignored(ignore):
    hunt = Hunt(PERFECT, ignore_first_miss=ignore)
    cone = hunt.leg(0, 4, HEARD_SOUTH)
    assert np.array_equal(hunt.leg(0, 4), cone) == ignore
    assert not np.array_equal(hunt.leg(0, 4), cone)


@pytest.mark.parametrize(("prediction", "resampling"), list(itertools.product(PREDICTIONS, RESAMPLINGS)))
def test_every_variant_hunts_with_every_selection_rule(prediction, resampling):
    for selection in SELECTIONS:
        options = {"prediction": prediction, "resampling": resampling, "selection": selection}
        assert baselines.evaluate("cpfams", games=100, seed=1, agent_options=options).win_rate.mean > 0.4


@pytest.mark.parametrize("resampling", RESAMPLINGS)
@pytest.mark.parametrize("layout", [{"layout": ".."}, {"layout": "islands", "size": 6, "land": 0.7}])
def test_one_particle_in_a_tiny_sea_is_enough_to_play(resampling, layout):
    options = {"particles": 1, "prediction": "directional", "resampling": resampling, "at_land": "turn", "stride": 16}
    result = baselines.evaluate("cpfams", games=50, seed=1, env_options=layout, agent_options=options)
    assert result.win_rate.mean > 0.3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prediction": "jiter"}, "Did you mean 'jitter'"),
        ({"stride": 0}, "stride must be from 1"),
        ({"reset_at": -1}, "reset_at must be from 0"),
        ({"restart": "never"}, "unknown restart"),
        ({"at_land": "bounce"}, "unknown at_land"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        build("cpfams", from_options(), **options)
