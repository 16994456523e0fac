import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.engine.sphere.test_guides import vertical
from tests.estimates import ballot_for, estimate_of, votes_for
from upright360.engine.sphere.guides import hold_of
from upright360.engine.sphere.tilt import LEVEL, Tilt
from upright360.engine.upright.cues.guided import guided_tilt
from upright360.engine.upright.estimate import Case, Estimate


@given(st.floats(-30, 30))
def test_a_guide_wins_its_own_axis_however_sure_the_estimate_was(roll):
    guide = vertical(Tilt.from_angles(0, roll), 0)
    found = guided_tilt(estimate_of(LEVEL, 0.3), hold_of([guide]))
    assert (found.pitch_deg, found.roll_deg) == pytest.approx((0, roll), abs=0.1)


def test_the_estimate_holds_the_other_axis():
    guide = vertical(Tilt.from_angles(-9, -1.5), 0)
    found = guided_tilt(estimate_of(Tilt.from_angles(4, -1), 0.4), hold_of([guide]))
    assert (found.pitch_deg, found.roll_deg) == pytest.approx((4, -1.5), abs=0.05)


def test_one_guide_chooses_between_two_answers():
    answers = Tilt.from_angles(6, 5), Tilt.from_angles(-6, -5)
    cues = [votes_for(answer, 0.5) for answer in answers]
    estimate = Estimate.of(cues, ballot_for(LEVEL), Case())
    for answer in answers:
        assert guided_tilt(estimate, hold_of([vertical(answer, 0)])).angle_to(answer) < 1.5
