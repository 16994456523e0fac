from hypothesis import example, given
from hypothesis import strategies as st

from upright360.engine.files.metadata.blocks import Metadata
from upright360.engine.files.metadata.pose import as_bearing, with_tilt
from upright360.engine.sphere.tilt import Tilt


@given(st.floats(-360, 360), st.floats(-360, 360))
@example(0, -180)
def test_pose_tags_stay_within_gpanos_ranges(pitch, roll):
    xmp = with_tilt(Metadata(), Tilt.from_angles(pitch, roll), []).xmp
    assert -90 <= xmp.number("GPano:PosePitchDegrees") <= 90
    assert -180 < xmp.number("GPano:PoseRollDegrees") <= 180


@given(st.floats(-720, 720))
@example(-0.0002)
def test_a_bearing_stays_within_exifs_range(degrees):
    bearing = as_bearing(degrees)
    assert 0 < bearing <= 359.99
    assert abs((bearing - degrees + 180) % 360 - 180) <= 0.011
