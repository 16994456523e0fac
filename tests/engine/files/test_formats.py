import io

import cv2
import imagecodecs
import numpy as np
import OpenEXR
import pytest
import simplejpeg
import tifffile
from PIL import Image, JpegImagePlugin

from tests.cameras import TILT, crop_xmp, error, exif, jpeg, load, profile, save, scene
from tests.engine.files.containers import heic
from tests.oracles import needs
from upright360.engine.errors import UprightError
from upright360.engine.files.export import require_fit
from upright360.engine.files.formats import WRITABLE, Format
from upright360.engine.files.read import pixel_key, read_header, read_picture
from upright360.engine.sphere.light import total_light
from upright360.engine.sphere.projection import Equirect
from upright360.engine.sphere.tilt import LEVEL, Correction

GRID = Equirect(128, 64)
P3 = (0.68, 0.32, 0.265, 0.69, 0.15, 0.06, 0.3127, 0.329)


def with_channels(count, dtype, tilt=LEVEL):
    colours = scene(tilt=tilt, dtype=dtype)
    alpha = colours[..., 1:2] / 2 + (np.iinfo(dtype).max / 2 if dtype[0] == "u" else 0.5)
    parts = [colours[..., : 3 if count > 2 else 1], alpha.astype(dtype)]
    return np.concatenate(parts[: 2 - count % 2], axis=2).squeeze()


def write_exr(path, channels, **header):
    channels = {name: np.array(pixels) for name, pixels in channels.items()}
    OpenEXR.File({"type": OpenEXR.scanlineimage, **header}, channels).write(str(path))
    return path


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_png_keeps_depth_and_channels(tmp_path, export, dtype, channels):
    source = tmp_path / "a.png"
    source.write_bytes(imagecodecs.png_encode(with_channels(channels, dtype, TILT)))
    pixels = imagecodecs.png_decode(export(source).destination.read_bytes())
    assert pixels.dtype == dtype and error(pixels, with_channels(channels, dtype)) < 1


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("dtype", ["u1", "u2", "f2", "f4"])
def test_tiff_keeps_depth_channels_compression_and_profile(tmp_path, export, dtype, channels):
    tifffile.imwrite(
        source := tmp_path / "a.tif",
        with_channels(channels, dtype, TILT),
        photometric="rgb" if channels > 2 else "minisblack",
        extrasamples=["unassalpha"] * (1 - channels % 2),
        compression="lzw",
        iccprofile=profile(),
    )
    with tifffile.TiffFile(export(source).destination) as tiff:
        page = tiff.pages.first
        assert (page.dtype, page.iccprofile, page.compression.name) == (dtype, profile(), "LZW")
        assert error(page.asarray(), with_channels(channels, dtype)) < 2


@pytest.mark.parametrize(
    "layout",
    [{"planarconfig": "separate"}, {"tile": (16, 32)}, {"bigtiff": True}, {"byteorder": ">"}],
)
@pytest.mark.parametrize("correction", [Correction(TILT), Correction()])
def test_tiff_layouts(tmp_path, export, layout, correction):
    pixels = scene(tilt=correction.tilt, dtype="u2")
    pixels = pixels.transpose(2, 0, 1) if "planarconfig" in layout else pixels
    tifffile.imwrite(source := tmp_path / "a.tif", pixels, photometric="rgb", **layout)
    result = export(source, correction=correction)
    assert error(read_picture(result.destination).pixels, scene()) < 1 and not result.notices


def test_a_mask_in_a_tiff_is_not_transparency(tmp_path, export):
    pixels = np.dstack([scene(tilt=TILT), np.zeros((64, 128), np.uint8)])
    tifffile.imwrite(source := tmp_path / "a.tif", pixels, photometric="rgb", extrasamples=[0])
    result = tifffile.imread(export(source).destination)
    assert error(result[..., :3], scene()) < 1 and not result[..., 3].any()


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_palette_pictures(tmp_path, export, suffix):
    Image.fromarray(scene(tilt=TILT)).quantize().save(source := tmp_path / f"a{suffix}")
    assert error(load(export(source).destination), scene()) < 12


def test_a_16_bit_png_keeps_its_profile(tmp_path, export):
    profiles = [np.frombuffer(profile(), np.uint8)]
    source = tmp_path / "a.png"
    cv2.imwriteWithMetadata(str(source), scene(dtype="u2"), [cv2.IMAGE_METADATA_ICCP], profiles)
    with Image.open(destination := export(source).destination) as image:
        assert image.info["icc_profile"] == profile()
    assert cv2.imread(str(destination), cv2.IMREAD_UNCHANGED).dtype == np.uint16


@pytest.mark.parametrize("channels", [3, 4])
@pytest.mark.parametrize(
    ("suffix", "settings", "most"),
    [
        (".webp", {"lossless": True}, 1),
        (".webp", {"quality": 98}, 13),
        (".avif", {"quality": 95, "subsampling": "4:4:4"}, 4),
    ],
)
def test_webp_and_avif(tmp_path, export, suffix, settings, most, channels):
    source = save(tmp_path / f"a{suffix}", with_channels(channels, "u1", TILT), **settings)
    assert error(load(export(source).destination), with_channels(channels, "u1")) < most


def test_avif_keeps_ten_bits_and_its_hdr_curve(tmp_path, export):
    pixels = scene(tilt=TILT, dtype="u2") >> 6
    data = imagecodecs.avif_encode(pixels, 90, bitspersample=10, primaries=9, transfer=16, speed=10)
    (source := tmp_path / "a.avif").write_bytes(data)
    written = export(source).destination.read_bytes()
    assert b"nclx\0\x09\0\x10" in written
    assert error(imagecodecs.avif_decode(written) << 6, scene(dtype="u2")) < 3
    assert "tone-mapped" in export(source, ".jpg").notices[0]


@pytest.mark.parametrize("subsampling", [0, 1, 2])
@pytest.mark.parametrize("settings", [{"quality": 60}, {"quality": 98}, {"qtables": "web_maximum"}])
def test_jpeg_is_no_coarser_than_its_source(tmp_path, export, settings, subsampling):
    source = tmp_path / "a.jpg"
    Image.fromarray(scene()).save(source, subsampling=subsampling, progressive=True, **settings)
    with Image.open(source) as old, Image.open(export(source).destination) as new:
        assert JpegImagePlugin.get_sampling(new) == subsampling
        assert all((np.array(new.quantization[n]) <= old.quantization[n]).all() for n in (0, 1))


@pytest.mark.parametrize("subsampling", ["444", "422", "420", "440", "411", "Gray"])
def test_a_jpeg_made_in_bands_decodes_like_one_made_whole(tmp_path, export, subsampling):
    pixels = np.random.default_rng(0).integers(0, 255, (601, 1202, 3), np.uint8)
    (source := tmp_path / "a.jpg").write_bytes(
        simplejpeg.encode_jpeg(pixels, 90, "RGB", subsampling)
    )
    decoded = read_picture(source).pixels
    colours = "GRAY" if subsampling == "Gray" else "RGB"
    whole = simplejpeg.encode_jpeg(decoded, 80, colours, subsampling, fastdct=False)
    banded = export(source, correction=Correction(), quality=80).destination
    assert (load(banded) == load(io.BytesIO(whole))).all()


@pytest.mark.parametrize("format", WRITABLE)
def test_every_conversion_and_then_a_zero_rotation_changes_no_pixel(tmp_path, export, format):
    made = export(save(tmp_path / "a.png", with_channels(4, "u1", TILT)), format.suffixes[0])
    first = read_picture(source := made.destination.rename(tmp_path / f"b{format.suffixes[0]}"))
    assert first.header.format is format and first.tags.levelled_here
    assert ("transparency" in "".join(made.notices)) == (format in ("jpeg", "hdr"))
    again = export(source, correction=Correction()).destination
    assert (read_picture(again).pixels == first.pixels).all()
    assert pixel_key(again) != pixel_key(source)
    for other in WRITABLE:
        shown = read_picture(export(source, other.suffixes[0], Correction()).destination).display()
        assert np.corrcoef(shown.ravel(), first.display().ravel())[0, 1] > 0.9, other


def test_a_zero_rotation_does_not_encode_a_jpeg_again(tmp_path, export):
    source = save(tmp_path / "a.jpg", progressive=True)
    data = source.read_bytes()
    written = export(source, correction=Correction()).destination.read_bytes()
    assert written.endswith(data[data.index(b"\xff\xdb") :])


def test_radiance_keeps_its_light_and_header(tmp_path, export):
    pixels = scene(dtype="f4").copy()
    pixels[9, 40] = 60_000
    cv2.imwrite(str(source := tmp_path / "a.hdr"), pixels)
    source.write_bytes(source.read_bytes().replace(b"\nFORMAT", b"\nEXPOSURE=2.5\nFORMAT"))
    destination = export(source).destination
    before, after = (cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in (source, destination))
    assert total_light(after, GRID) == pytest.approx(total_light(before, GRID), rel=0.005)
    assert b"\nEXPOSURE=2.5\n" in destination.read_bytes()


@pytest.mark.parametrize("dtype", ["f2", "f4"])
@pytest.mark.parametrize("options", [{}, {"interpolation": "lanczos"}, {"width": 50}])
def test_exr_keeps_light_type_channels_and_attributes(tmp_path, export, dtype, options):
    pixels = with_channels(4, dtype)
    pixels[9, 40, :3] = 60_000
    ids = np.repeat(np.uint32([7, 4_000_000_001]), 64)[None].repeat(64, 0)
    channels = {"RGBA": pixels, "Z": pixels[..., 3]} | ({"id": ids} if dtype == "f4" else {})
    attributes = {"owner": "Öberg", "whiteLuminance": 100.0, "chromaticities": P3}
    source = write_exr(
        tmp_path / "a.exr", channels, compression=OpenEXR.DWAA_COMPRESSION, **attributes
    )
    before = OpenEXR.File(str(source), separate_channels=True).channels()
    image = OpenEXR.File(str(export(source, **options).destination), separate_channels=True)
    header, after = image.header(), image.channels()
    assert header["compression"] == OpenEXR.ZIP_COMPRESSION
    assert (header["owner"], header["whiteLuminance"]) == ("Öberg", 100)
    assert header["chromaticities"] == pytest.approx(P3)
    assert {k: c.pixels.dtype for k, c in after.items()} == {
        k: c.pixels.dtype for k, c in before.items()
    }
    assert "id" not in after or set(np.unique(after["id"].pixels)) == {7, 4_000_000_001}
    old, new = (c["G"].pixels[..., None] for c in (before, after))
    assert new.min() > 0
    light = total_light(new, Equirect(*new.shape[1::-1]))
    assert light == pytest.approx(total_light(old, GRID), rel=0.005)


def test_nan_and_infinity_do_not_spread(tmp_path, export):
    pixels = scene(tilt=TILT, dtype="f2").copy()
    pixels[5, 5], pixels[30, 60], pixels[40, 0] = np.nan, np.inf, -np.inf
    source = write_exr(tmp_path / "a.exr", {"RGB": pixels})
    result = export(source)
    assert error(read_picture(result.destination).pixels, scene(dtype="f2")) < 2
    assert "in 3 pixels" in result.notices[0]
    assert read_picture(source).display(64).std() > 20


def test_an_exr_data_window_is_placed_in_its_frame(tmp_path):
    windows = {"dataWindow": (10, 20, 49, 39), "displayWindow": (0, 0, 127, 63)}
    windows = {name: (np.int32(box[:2]), np.int32(box[2:])) for name, box in windows.items()}
    pixels = read_picture(
        write_exr(tmp_path / "a.exr", {"Y": np.ones((20, 40), "f4")}, **windows)
    ).pixels
    assert pixels.shape == (64, 128, 1) and pixels[20:40, 10:50].sum() == pixels.sum() == 800


def test_hdr_looks_the_same_at_any_exposure_and_size(tmp_path):
    dim, bright = (
        read_picture(write_exr(tmp_path / f"{gain}.exr", {"RGB": scene(256, dtype="f4") * gain}))
        for gain in (0.001, 5000)
    )
    assert error(dim.display(), bright.display()) < 0.1 and 80 < dim.display().mean() < 160
    assert error(dim.display(100), cv2.resize(dim.display(), (100, 50), interpolation=3)) < 2


@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_wide_gamut_is_shown_as_srgb(tmp_path, dtype):
    adobe = imagecodecs.cms_profile("adobergb")
    green = np.full((64, 128, 3), (100, 180, 100), dtype) * (257 if dtype == "u2" else 1)
    tifffile.imwrite(source := tmp_path / "a.tif", green, iccprofile=adobe)
    # Worked from the two colour spaces' published matrices.
    assert read_picture(source).display(32)[0, 0].tolist() == pytest.approx((0, 181, 93), abs=2)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".avif"])
@pytest.mark.parametrize("orientation", range(2, 9))
def test_exif_orientation_is_honoured_and_reset(tmp_path, export, suffix, orientation):
    undo = {2: 0, 3: 3, 4: 1, 5: 5, 6: 2, 7: 6, 8: 4}[orientation]
    best = {"quality": 98, "lossless": True} | (
        {"subsampling": "4:4:4"} if suffix == ".avif" else {}
    )
    stored = np.asarray(Image.fromarray(scene()).transpose(undo))
    source = save(tmp_path / f"a{suffix}", stored, exif=exif(orientation=orientation), **best)
    assert read_header(source).width == 128
    with Image.open(export(source, correction=Correction()).destination) as image:
        assert image.getexif().get(0x112, 1) == 1 and error(np.asarray(image), scene()) < 4


def test_the_content_decides_the_format_not_the_name(tmp_path, export):
    source = save(tmp_path / "a.png").rename(tmp_path / "a.jpg")
    assert export(source).destination.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data[:-2],
        lambda data: data + bytes(999),
        lambda data: data.replace(b"\xff\xdb", b"\0\0\xff\xff\xdb", 1),
        lambda data: data.replace(b"\x11\0\x3f\0", b"\x11\0\0\0", 1),
    ],
    ids=["no end marker", "padding", "stray bytes", "Samsung's scan header"],
)
def test_jpegs_as_some_cameras_write_them(tmp_path, change):
    clean = jpeg(scene())
    (source := tmp_path / "a.jpg").write_bytes(change(clean))
    picture = read_picture(source)
    assert change(clean) != clean and not picture.notices
    assert (picture.pixels == load(io.BytesIO(clean))).all()


def test_a_reduced_read_is_wide_enough_and_knows_the_full_size(tmp_path):
    picture = read_picture(save(tmp_path / "a.jpg", scene(512)), min_width=100)
    assert (picture.width, picture.pixels.shape) == (512, (64, 128, 3))
    assert error(picture.pixels, scene()) < 2


def test_what_a_format_cannot_hold_is_refused_before_the_work(tmp_path, export):
    source = save(tmp_path / "a.png", np.zeros((16, 16_384), np.uint8))
    with pytest.raises(UprightError, match="too large for WebP, which stops at 16,383"):
        export(source, ".webp")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("compression", ["NONE", "LZW", "PACKBITS"])
def test_a_tiff_keeps_its_compression(tmp_path, export, compression):
    source = tmp_path / "a.tif"
    tifffile.imwrite(source, scene(tilt=TILT, dtype="u2"), compression=compression)
    with tifffile.TiffFile(export(source).destination) as result:
        assert result.pages.first.compression.name == compression
        assert error(result.asarray(), scene(dtype="u2")) < 2


def test_avif_is_limited_by_its_area_as_well_as_its_side(tmp_path, export):
    with pytest.raises(UprightError, match="AVIF, which stops at 268,435,456 pixels"):
        require_fit(tmp_path, 17_000, 17_000, Format.AVIF)
    source = save(tmp_path / "a.png", np.zeros((16, 32_768), np.uint8))
    assert read_picture(export(source, ".avif", Correction()).destination).width == 32_768


@pytest.mark.parametrize("width", [20_992, 32_768])
def test_very_wide_files_open_and_export(tmp_path, export, width):
    pixels = np.resize(np.arange(256, dtype=np.uint8), (16, width))
    source = save(tmp_path / "a.jpg", pixels, xmp=crop_xmp(width, width, 16, 0, width // 4 - 8))
    result = export(source, correction=Correction(yaw_deg=90))
    assert error(load(result.destination), np.roll(pixels, -width // 4, axis=1)) < 1


@needs("ffmpeg")
def test_heic_is_read(tmp_path, export):
    source = heic(tmp_path / "a.heic", exif=exif())
    result = read_picture(export(source, ".jpg").destination)
    assert error(result.pixels, scene(512)) < 5 and result.tags.latitude == -47.5
    source.write_bytes(source.read_bytes().replace(b"Exif", b"Exi\xef", 1))
    assert error(read_picture(source).pixels, scene(512, TILT)) < 5


@pytest.mark.parametrize("format", WRITABLE)
def test_every_format_at_a_size_that_takes_several_bands_and_threads(tmp_path, export, format):
    pixels = cv2.resize(scene(), (2100, 1050))
    written = export(save(tmp_path / "a.tif", pixels), format.suffixes[0], Correction(yaw_deg=180))
    shown = read_picture(written.destination).display()[::7, ::7]
    assert np.corrcoef(shown.ravel(), np.roll(pixels, 1050, 1)[::7, ::7].ravel())[0, 1] > 0.98
