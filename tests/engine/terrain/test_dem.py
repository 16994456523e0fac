import zipfile

import numpy as np
import pytest
import rasterio
from rasterio.transform import Affine

from tests.terrains import HOME, from_origin, hill, mountain_heights, write_analytic, write_raster
from upright360.engine.errors import Cancelled, UprightError
from upright360.engine.sphere.position import Position
from upright360.engine.terrain.dem import Dem
from upright360.engine.terrain.tiles import what_to_add

CELL = 1 / 1200
CORNER = from_origin(HOME.longitude - 1 / 6, HOME.latitude + 1 / 6, CELL)


def skyline_deg(path, position=HOME):
    return np.degrees(Dem(path).around(position).horizon(count=720).skyline_rad)


@pytest.mark.parametrize("is_zipped", [False, True])
def test_hgt_samples_lie_on_whole_arc_seconds(tmp_path, is_zipped):
    heights = np.full((1201, 1201), 100, ">i2")
    heights[300, 900] = 1100
    if is_zipped:
        with zipfile.ZipFile(tmp_path / "Anden Ö.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("I19/S33W071.hgt", heights.tobytes())
    else:
        heights.tofile(tmp_path / "s33w071.HGT")
    ground = Dem(tmp_path).around(Position(-32.25, -70.25))
    assert ground.height_m(0, 0) == pytest.approx(1100, abs=1)


def test_tiles_join_into_the_same_terrain(tmp_path, mountains):
    heights = mountain_heights()
    write_raster(tmp_path / "west.tif", heights[:, :230], CORNER)
    write_raster(tmp_path / "east.tif", heights[:, 230:], CORNER @ Affine.translation(230, 0))
    assert skyline_deg(tmp_path) == pytest.approx(skyline_deg(mountains), abs=1e-4)


def test_tiles_join_across_the_date_line(tmp_path, mountains):
    heights, top = mountain_heights(), HOME.latitude + 1 / 6
    write_raster(tmp_path / "a.tif", heights[:, :230], from_origin(180 - 230 * CELL, top, CELL))
    write_raster(tmp_path / "b.tif", heights[:, 230:], from_origin(-180, top, CELL))
    there = Position(HOME.latitude, 180 - 30 * CELL)
    assert skyline_deg(tmp_path, there) == pytest.approx(skyline_deg(mountains), abs=0.01)


@pytest.mark.parametrize(("west", "longitude"), [(-180, 179.9), (-180, -179.9), (0, -0.1)])
def test_a_raster_of_the_whole_world_wraps(tmp_path, west, longitude):
    heights = np.zeros((40, 7200), np.int16)
    heights[:, [4, -5]] = 3000
    path = write_raster(tmp_path / "world.tif", heights, from_origin(west, 1, 0.05))
    assert skyline_deg(path, Position(0, longitude))[[180, 540]].min() > 4


def test_a_projected_tile_joins_the_whole_world(tmp_path):
    world = np.zeros((720, 1440), np.int16)
    world[:, 756] = 4000  # 9.1° east
    write_raster(tmp_path / "world.tif", world, from_origin(-180, 90, 0.25), compress="deflate")
    write_analytic(tmp_path / "near.tif", hill(-2000, 0, 300), crs="EPSG:32632", cell=90, cells=80)
    assert skyline_deg(tmp_path)[[180, 540]].min() > 4


@pytest.mark.parametrize(("place", "height_m"), [(HOME, 0), (Position(36.25, -116.8), -80)])
def test_the_sea_is_at_its_surface_and_dry_land_may_lie_lower(tmp_path, place, height_m):
    path = write_analytic(tmp_path / "a.tif", lambda e, n: e / 20 - 80, place, cells=60)
    assert Dem(path).around(place).height_m(0, 0) == pytest.approx(height_m, abs=0.1)


@pytest.mark.parametrize("name", ["tile_HEM.tif", "a.tif", "z.tif"])
def test_other_rasters_of_the_place_do_not_replace_its_heights(tmp_path, mountains, name):
    heights = mountain_heights()
    write_raster(tmp_path / "tile_DEM.tif", heights, CORNER)
    slope = np.degrees(np.arctan(np.hypot(*np.gradient(heights / 80)))).astype(np.float32)
    write_raster(tmp_path / name, slope, CORNER)
    assert skyline_deg(tmp_path) == pytest.approx(skyline_deg(mountains), abs=1e-4)


def test_a_zip_with_a_bad_checksum_is_named(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "alps.zip", "w") as archive:
        archive.writestr("N46E008.hgt", bytes(2 * 1201**2))
    data = bytearray(path.read_bytes())
    data[1_400_000] = 9
    path.write_bytes(data)
    with pytest.raises(UprightError, match=r"N46E008\.hgt in alps\.zip is damaged"):
        Dem(tmp_path).around(HOME)


def test_a_fine_projected_tile_joins_a_coarse_geographic_one(tmp_path):
    write_analytic(
        tmp_path / "near.tif", hill(-900, 0, 200, 150), crs="EPSG:32632", cell=5, cells=500
    )
    write_analytic(tmp_path / "far.tif", hill(8000, 0, 1000), cells=300)
    skyline = skyline_deg(tmp_path)
    assert skyline[540] == pytest.approx(np.degrees(np.arctan(195 / 900)), abs=0.15)
    assert skyline[180] == pytest.approx(np.degrees(np.arctan(991 / 8000)), abs=0.05)


def test_tiles_out_of_sight_are_not_read(tmp_path):
    write_raster(tmp_path / "home.tif", mountain_heights(), CORNER)
    (tmp_path / "N46E012.hgt").write_bytes(b"cut short")
    assert Dem(tmp_path).around(HOME).height_m(0, 0) > 800
    (tmp_path / "N46E009.hgt").write_bytes(b"cut short")
    with pytest.raises(UprightError, match=r"N46E009\.hgt is damaged"):
        Dem(tmp_path).around(HOME)


@pytest.mark.parametrize("declared", [{"nodata": -32768}, {}])
def test_voids_are_bridged(tmp_path, declared):
    heights = np.tile(1000 + 2 * np.arange(400, dtype=np.int16), (400, 1))
    heights[185:215, 185:215] = -32768
    path = write_raster(tmp_path / "voids.tif", heights, CORNER, **declared)
    assert Dem(path).around(HOME).height_m(0, 0) == pytest.approx(1399, abs=10)


def test_a_sea_that_is_stored_as_a_void_is_flat(tmp_path):
    heights = np.tile(30 * np.arange(-210, 190, dtype=np.int16), (400, 1))
    heights[heights < 0] = -32768
    path = write_raster(tmp_path / "coast.tif", heights, CORNER, nodata=-32768)
    assert Dem(path).around(HOME).height_m(-2000, 0) == 0


def test_an_undeclared_void_in_a_resampled_tile_leaves_no_spikes(tmp_path):
    heights = np.full((400, 400), 1000, np.int16)
    write_raster(tmp_path / "a.tif", heights[:, :230], CORNER)
    heights[190:210, 20:30] = -32768
    write_raster(tmp_path / "b.tif", heights, CORNER @ Affine.translation(229.7, 0.3))
    assert skyline_deg(tmp_path).max() < 0.01


def test_heights_in_feet_and_scaled_heights_become_metres(tmp_path):
    path = write_raster(tmp_path / "feet.tif", np.full((400, 400), 5000, np.int16), CORNER)
    with rasterio.open(path, "r+") as file:
        file.units, file.scales = ["ft"], [2.0]
    assert Dem(path).around(HOME).height_m(0, 0) == pytest.approx(3048)


def test_a_grid_in_feet_must_state_the_unit_of_its_heights(tmp_path):
    denver = Position(39.7, -105.2)
    path = write_analytic(tmp_path / "a.tif", hill(0, 0, 9), denver, "EPSG:2232", 100, 20)
    with pytest.raises(UprightError, match="feet or metres"):
        Dem(path).around(denver)


def test_a_missing_tile_is_named_with_where_to_get_it(mountains):
    with pytest.raises(UprightError, match=r"S33W071.*viewfinderpanoramas\.org"):
        Dem(mountains).around(Position(-32.65, -70.01))


def test_a_tile_that_is_partly_there_is_not_asked_for_again(tmp_path):
    """The model covers the south of N46E008, and overhangs its neighbours by half a cell."""
    corner = from_origin(8 - 0.005 / 2, 46.5, 0.005)
    dem = Dem(write_raster(tmp_path / "a.tif", np.ones((101, 201), np.int16), corner))
    with pytest.raises(UprightError, match="it needs more of tile N46E008;"):
        dem.around(Position(46.9, 8.5))
    missing = Position(46.9, 8.5), Position(46.2, 9.1), Position(45.9, 8.5)
    assert "needs tiles N45E008, N46E009 and more of tile N46E008;" in what_to_add(
        dem.tiles, missing
    )


def test_a_position_in_the_empty_corner_beside_a_projected_tile(tmp_path):
    """Grid north is 14° from true north here, so the tile's bounds in degrees are much larger."""
    heights, corner = np.full((3000, 3000), 500, np.int16), from_origin(-2_100_000, 1_900_000, 50)
    dem = Dem(write_raster(tmp_path / "a.tif", heights, corner, "EPSG:5070", compress="deflate"))
    (tile,) = dem.tiles
    with pytest.raises(UprightError, match="no heights"):
        dem.around(Position(tile.north - 0.01, tile.west + 0.01))


@pytest.mark.parametrize(
    ("crs", "dtype", "cause"),
    [
        (None, np.int16, "unknown projection"),
        ('LOCAL_CS["site",UNIT["metre",1]]', np.int16, "unknown projection"),
        ("EPSG:4326", np.uint8, "a picture"),
    ],
)
def test_unusable_rasters_name_the_cause(tmp_path, crs, dtype, cause):
    with pytest.raises(UprightError, match=cause):
        Dem(write_raster(tmp_path / "a.tif", np.ones((9, 9), dtype), CORNER, crs))


@pytest.mark.parametrize(
    ("name", "cause"),
    [("a.tif", "damaged"), ("a.zip", "zip"), ("alps.hgt", "named like"), ("a.txt", "no .hgt")],
)
def test_other_files_name_the_cause(tmp_path, name, cause):
    (tmp_path / name).write_text("not heights")
    with pytest.raises(UprightError, match=cause):
        Dem(tmp_path / name)


def test_no_data_underfoot_and_cancelling(tmp_path, mountains):
    path = write_raster(tmp_path / "sea.tif", np.full((400, 400), np.nan, np.float32), CORNER)
    with pytest.raises(UprightError, match="no heights"):
        Dem(path).around(HOME)
    with pytest.raises(Cancelled):
        Dem(mountains).around(HOME, lambda: True)


@pytest.mark.real_files
def test_every_real_tile_gives_gdals_own_height_and_a_whole_skyline(shared):
    for tile in Dem(shared / "terrain" / "dem").tiles:
        with rasterio.open(tile.source) as file:
            heights = file.read(1, masked=True)
            row = column = next(i for i in range(300, 400) if heights[i, i] is not np.ma.masked)
            x, y = file.xy(row, column)
            (longitude,), (latitude,) = rasterio.warp.transform(file.crs, "EPSG:4326", [x], [y])
        ground = Dem(tile.source).around(Position(latitude, longitude))
        assert ground.height_m(0, 0) == pytest.approx(heights[row, column], abs=1)
        assert np.isfinite(ground.horizon(count=360).skyline_rad).all()
