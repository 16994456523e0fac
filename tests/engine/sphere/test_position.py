import pytest
from hypothesis import given
from hypothesis import strategies as st
from rasterio.warp import transform

from upright360.engine.errors import UprightError
from upright360.engine.sphere.position import Position, parse_degrees, parse_position


@pytest.mark.parametrize(
    "text",
    [
        "27.5, -86.25",
        "27.5,-86.25",
        " (27.5 -86.25)\n",
        "27,5 -86,25",
        "27,5; −86,25",
        "27,5, -86,25",
        "27.5°N 86.25°W",
        "27.5n86.25w",
        "86.25 W, 27.5 N",
        "N 27° 30.0' W 086° 15.0'",
        "N27 30,0 W86 15,0",
        "27°30'00.0\"N 86°15'00.0\"W",
        "27° 30′ 0″ N, 86° 15′ 0″ W",
        "27º30’ N\u00a086º15’ W",
        "27°30' -86°15'",
        "27 deg 30' 0.00\" N, 86 deg 15' 0.00\" W",
        "27:30:00N 86:15:00W",
        "lat: 27.5, lon: -86.25",
        "lng=-86.25 lat=27.5",
        "geo:27.5,-86.25?z=12",
        "https://maps.example/@27.5,-86.25,14z",
        "https://maps.example/#map=12/27.5/-86.25",
        "https://www.google.com/maps/place/Peak/@27.1,-86.9,12z/data=!4m6!3m5!8m2!3d27.5!4d-86.25",
        "https://www.google.com/maps/place/B/@27.1,-86.9,9z/data=!3d1.5!4d2.5!8m2!3d27.5!4d-86.25",
        "https://www.google.com/maps/search/27.5,+-86.25?entry=tts",
        "https://www.google.com/maps/search/?api=1&query=27.5%2C-86.25",
        "https://www.openstreetmap.org/?mlat=27.5&mlon=-86.25#map=9/27.1/-86.9",
        "https://www.openstreetmap.org/?mlon=-86.25&mlat=27.5",
        "https://maps.apple.com/?ll=27.1,-86.9&q=27.5,-86.25",
        "https://maps.apple.com/?ll=27.5,-86.25&q=Dropped%20Pin",
        "https://maps.apple.com/place?center=27.1,-86.9&coordinate=27.5,-86.25",
        "geo:0.0,0.0?q=27.5,-86.25(Peak)",
    ],
)
def test_the_ways_people_write_a_position(text):
    assert parse_position(text) == Position(27.5, -86.25)


@pytest.mark.parametrize(
    "text",
    ["", "Everest", "27.5", "27,5", "27 N 86 N", "27°61' N 86° E", "95.0, 10.0", "-27.5 N 86.0 E"],
)
def test_what_is_not_one_position_is_refused(text):
    with pytest.raises(UprightError):
        parse_position(text)


def test_minus_zero_degrees_keeps_its_sign():
    assert parse_position("-0°30' -0°15'") == Position(-0.5, -0.25)


def test_one_coordinate_must_be_of_its_own_axis():
    assert parse_degrees("32,5 S", "NS") == -32.5
    with pytest.raises(UprightError, match="not a latitude"):
        parse_degrees("32.5 E", "NS")


@given(st.floats(-90, 90), st.floats(-180, 180))
def test_a_printed_position_reads_back(latitude, longitude):
    read = parse_position(str(Position(latitude, longitude)))
    assert (read.latitude, read.longitude) == pytest.approx((latitude, longitude), abs=1e-5)


@given(st.text("0123456789NSEW.,;°'\" -", max_size=30))
def test_any_text_gives_a_position_or_a_message(text):
    try:
        assert abs(parse_position(text).latitude) <= 90
    except UprightError as error:
        assert str(error).endswith(".")


def test_moving_agrees_with_proj():
    local = "+proj=aeqd +lat_0=-45 +lon_0=179.9 +datum=WGS84"
    (longitude,), (latitude,) = transform(local, "EPSG:4326", [20_000], [-5_000])
    moved = Position(-45, 179.9).moved(20_000, -5_000)
    assert (moved.latitude, moved.longitude) == pytest.approx((latitude, longitude), abs=1e-3)
    assert moved.tile_name == "S46W180"
