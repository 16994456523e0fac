"""The posterior and the outcome, on cues whose truth is known."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.estimates import ballot_for, votes_for
from upright360.engine.errors import UprightError
from upright360.engine.sphere.projection import Crop
from upright360.engine.sphere.tilt import LEVEL, Tilt
from upright360.engine.upright import packing
from upright360.engine.upright.cloud import offsets_deg, ups_at
from upright360.engine.upright.cues.cue import Cue, Doubt, Measure
from upright360.engine.upright.cues.sensor import Sensor
from upright360.engine.upright.decide import decide, doubt_text
from upright360.engine.upright.estimate import Case, Estimate, Outcome, join
from upright360.engine.upright.solve import COST_POWER, log_prior, solve

at = Tilt.from_angles
OVER = at(0, 180)


@dataclass(frozen=True, eq=False)
class Ruler(Cue):
    name, words = "ruler", "a ruler"

    up: np.ndarray
    spreads_deg: np.ndarray

    @cached_property
    def measure(self):
        return Measure(Tilt.from_vector(self.up), np.diag(self.spreads_deg**2))


def ruler(tilt, roll_spread_deg, pitch_spread_deg=None):
    return Ruler(tilt.vector, np.array([roll_spread_deg, pitch_spread_deg or roll_spread_deg]))


def judge(*cues, **case):
    return Estimate.of(cues, ballot_for(LEVEL), Case(**case))


def test_the_posterior_equals_a_plain_sum_over_a_fine_grid():
    cues = [votes_for(at(2.5, -1), 0.8), ruler(at(1.5, 0), 0.3, 5)]
    steps = np.arange(-12, 12, 0.03)
    ups = ups_at(np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2), LEVEL)
    weights = np.exp(log_prior(ups) + sum(cue.log_likelihood(ups) for cue in cues))
    posterior = solve(cues)
    offsets = offsets_deg(ups, posterior.tilt)
    distances = np.linalg.norm(offsets, axis=1)
    for aside in 0.05 * np.vstack([np.eye(2), -np.eye(2)]):
        costs = np.linalg.norm(offsets - aside, axis=1) ** COST_POWER - distances**COST_POWER
        assert costs @ weights > 0
    assert np.average(distances < posterior.bound_deg, 0, weights) == pytest.approx(0.9, abs=0.01)


@pytest.mark.parametrize(
    ("tilt", "spread_deg", "outcome", "is_corrected"),
    [
        (at(0.3, 0), 0.05, Outcome.LEVELLED, True),
        (at(0.05, 0.05), 0.05, Outcome.LEVEL, False),
        (at(0.5, 0.3), 1.2, Outcome.LEFT, False),
        (at(6, 0), 1.2, Outcome.CHECK, True),
        (at(-70, 80), 0.2, Outcome.LEVELLED, True),
        (OVER, 0.2, Outcome.CHECK, True),
        (at(1, 0), 8, Outcome.CHECK, False),
    ],
)
def test_each_outcome(tilt, spread_deg, outcome, is_corrected):
    found = judge(votes_for(tilt, spread_deg))
    assert (found.outcome, found.tilt != LEVEL) == (outcome, is_corrected)
    assert found.tilt.angle_to(tilt) < found.uncertainty_deg
    assert found.turns_over == (tilt == OVER)
    assert found.needs_review == (outcome == "check")
    assert found.already_level == (outcome == "level")
    assert found.reason.endswith(".") and ". " not in found.reason


@given(st.floats(0, 12), st.floats(0.05, 3), st.floats(0.1, 6))
def test_the_tolerance_never_changes_the_angles(pitch_deg, spread_deg, tolerance_deg):
    usual = judge(votes_for(at(pitch_deg, 0), spread_deg))
    other = usual.with_tolerance(tolerance_deg)
    assert (other.tilt, other.uncertainty_deg) == (usual.tilt, usual.uncertainty_deg)
    if other.outcome in ("level", "levelled"):
        assert other.uncertainty_deg <= tolerance_deg
    assert other.outcome != "left" or other.tilt == LEVEL


@given(st.floats(4, 170), st.floats(0.05, 2))
def test_a_visible_lean_is_corrected_or_marked(roll_deg, spread_deg):
    found = judge(votes_for(at(0, roll_deg), spread_deg))
    assert found.needs_review or found.tilt.angle_to(at(0, roll_deg)) < 1


def test_a_growing_doubt_meets_no_cliff():
    doubts = [0.9, *np.geomspace(1, 3, 45)]
    found = [judge(votes_for(at(8, 0), spread_deg)) for spread_deg in doubts]
    pitches = [(one.rival if one.tilt == LEVEL else one.tilt).pitch_deg for one in found]
    assert pitches[0] > 7.5 > 4 > pitches[-1] > 1
    assert np.abs(np.diff(pitches)).max() < 0.5
    assert all(one.needs_review for one in found)
    assert all(one.tilt != LEVEL for one, pitch in zip(found, pitches, strict=True) if pitch > 2.5)


@given(st.floats(0, 6), st.floats(0.05, 3))
def test_a_picture_is_moved_by_over_a_degree_only_if_that_rules_level_out(pitch_deg, spread_deg):
    found = judge(votes_for(at(pitch_deg, 0), spread_deg))
    assert not 1 < found.pitch_deg < min(found.uncertainty_deg, 2.5)


def test_edges_that_level_a_room_barely_move_a_forest():
    edges = ruler(at(2, 0), 0.25).weighed(doubt=Doubt(wild=3))
    room, forest = (judge(votes_for(at(1, 0), 1.5), edges.weighed(wildness=w)) for w in (0.2, 2))
    assert room.outcome is Outcome.LEVELLED and room.pitch_deg == pytest.approx(2, abs=0.2)
    assert forest.outcome is Outcome.LEFT


def test_a_doubt_is_never_rounded_down():
    assert [doubt_text(deg) for deg in (0.3, 0.304, 1.01)] == ["0.30°", "0.31°", "1.1°"]


def test_a_turn_over_on_thin_odds_is_only_offered():
    found = judge(votes_for(OVER, 0.3, consensus=0.7), ruler(OVER, 0.05))
    assert (found.tilt, found.outcome) == (LEVEL, Outcome.CHECK)
    assert found.rival.angle_to(OVER) < 0.2 and "upside down" in found.reason


def test_a_turn_over_passes_unmarked_only_with_the_sensor():
    alone = judge(votes_for(OVER, 0.3), ruler(OVER, 0.05))
    assert alone.needs_review and alone.rival.angle_to(LEVEL) < 0.1
    assert alone.with_cue(Sensor(at(0.5, 179).vector)).outcome is Outcome.LEVELLED
    assert alone.with_cue(Sensor(at(0.5, 1).vector)).needs_review


def test_weak_cues_that_together_show_no_tilt_leave_the_picture_unmarked():
    weak = replace(solve([votes_for(LEVEL, 1)]), shares={"network": 0.15, "horizon": 0.15})
    for tolerance_deg in (1, 3):
        assert decide(weak, tolerance_deg).outcome is Outcome.LEFT


def test_a_partial_panorama_needs_more_to_be_turned_far():
    votes = votes_for(at(0, 80), 1, consensus=0.92)
    assert judge(votes).tilt.angle_to(at(0, 80)) < 1
    assert judge(votes, crop=Crop(0, 0.3, 1, 0.4)).tilt == LEVEL


def test_cues_that_clash_are_marked_with_both_answers():
    first, second = at(3, 0), at(0, 3)
    found = judge(votes_for(first, 0.1), ruler(second, 0.1))
    assert found.outcome is Outcome.CHECK and "two answers" in found.reason
    pair = sorted([found.tilt, found.rival], key=lambda tilt: tilt.roll_deg)
    assert pair[0].angle_to(first) < 0.4 and pair[1].angle_to(second) < 0.4


def test_two_cues_of_one_axis_each_make_a_whole_answer():
    found = judge(votes_for(at(3, 3), 3), ruler(at(9, 2), 0.1, 60), ruler(at(4, -7), 60, 0.1))
    assert found.tilt.angle_to(at(4, 2)) < 0.3 and found.evidence == ("ruler",)


def test_the_sensor_narrows_the_doubt_where_it_agrees_and_yields_to_firm_pixels():
    forest = judge(votes_for(at(4, 0), 1.2))
    backed = forest.with_cue(Sensor(at(4.3, 0).vector))
    assert backed.uncertainty_deg < 0.7 * forest.uncertainty_deg
    assert backed.evidence[0] == "sensor"
    room = judge(votes_for(LEVEL, 0.5), ruler(LEVEL, 0.06), Sensor(at(8, 0).vector))
    assert room.already_level and "sensor" not in room.evidence


def test_a_bracket_is_joined_and_is_no_surer_for_repeating_itself():
    first, second = (judge(votes_for(at(pitch_deg, 0), 0.2)) for pitch_deg in (5, 5.4))
    black = judge(votes_for(at(-30, 40), 60, consensus=0))
    joined = join([first, second, black])
    assert joined.pitch_deg == pytest.approx(5.2, abs=0.05)
    assert join([first] * 5).uncertainty_deg == pytest.approx(first.uncertainty_deg)


def test_an_estimate_comes_back_whole_from_bytes():
    estimate = judge(votes_for(at(2, 1), 0.7), Sensor(at(2, 2).vector), tolerance_deg=3)
    data = packing.to_bytes(estimate)
    again = packing.from_bytes(data)
    assert (again.tilt, again.reason, again.case) == (estimate.tilt, estimate.reason, estimate.case)
    for damaged in (data[:-9], data.replace(b'"version": 1', b'"version": 2')):
        with pytest.raises(UprightError, match="not an estimate"):
            packing.from_bytes(damaged)


def test_each_cell_of_the_matrix_follows_its_own_vote():
    ballot, rebel = ballot_for(at(10, -5)), at(30, -5)
    ups = ballot.ups.copy()
    ups[:, 8, 16] = rebel.vector
    moved = np.linalg.norm(replace(ballot, ups=ups).cmmatrix - ballot.cmmatrix, axis=0)
    assert np.degrees(moved[8, 16]) == pytest.approx(20, abs=0.5)
    assert np.count_nonzero(moved) == 1
