import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from upright360.engine.sphere.tilt import LEVEL, Tilt
from upright360.engine.upright.cloud import SPHERE_DEG2, cloud, offsets_deg, ups_at
from upright360.engine.upright.cues.cue import student

tilts = st.builds(Tilt.from_angles, st.floats(-89, 89), st.floats(-180, 180))


@given(tilts, tilts)
def test_an_offset_is_as_long_as_the_angle_and_leads_back(centre, other):
    offset = offsets_deg(other.vector, centre)
    assert np.linalg.norm(offset) == pytest.approx(centre.angle_to(other), abs=1e-6)
    assert ups_at(offset, centre) == pytest.approx(other.vector, abs=1e-6)


@given(tilts, st.sampled_from([0.05, 0.5, 5]))
def test_a_cloud_integrates_a_peak_of_any_width(centre, spread_deg):
    ups, areas = cloud([LEVEL, centre])
    density = np.exp(student(offsets_deg(ups, centre), spread_deg**2 * np.eye(2), 8))
    assert density @ areas == pytest.approx(1, abs=0.03)
    assert areas.sum() == pytest.approx(SPHERE_DEG2, rel=0.05)
