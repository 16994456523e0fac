import io
import random
import struct
import subprocess
import sys
import tracemalloc
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from tests import cameras
from tests.cameras import error, jpeg, load, save, scene, segment, theta, with_segments
from upright360.engine.errors import UprightError
from upright360.engine.files.formats import WRITABLE
from upright360.engine.files.read import read_header, read_picture
from upright360.engine.sphere.tilt import Correction

IPTC = b"8BIM\x04\x04\0\0\0\0\0\x06\x1c\x02\x19\0\x01k8BIM\x04\x0c\0\0\0\0\0\x02ab"
BLOCKS = {
    "EXIF": (0xE1, b"Exif\0\0", cameras.exif(thumbnail=b"\xff\xd8\xff\xd9")[6:]),
    "Gear 360": (0xE1, b"Exif\0\0", cameras.exif(gear_360=True, thumbnail=b"\xff\xd8")[6:]),
    "XMP": (0xE1, b"http://ns.adobe.com/xap/1.0/\0", cameras.THETA_XMP),
    "IPTC": (0xED, b"Photoshop 3.0\0", IPTC),
    "ICC": (0xE2, b"ICC_PROFILE\0\1\1", cameras.profile()),
    "MPF": (0xE2, b"MPF\0", cameras.with_second_image(b"..", b"")[10:]),
}


def refusal(path):
    with pytest.raises(UprightError) as caught:
        read_picture(path)
    message = str(caught.value)
    assert message.startswith(f"{path}: ") and message.endswith(".") and "\n" not in message
    return message


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jpg", b"", "empty"),
        ("a.jpg", b"<html>Not found</html>", "not an image"),
        ("a.DNG", jpeg(scene()), "RAW"),
        ("a.mp4", b"\0\0\0\x18ftypmp42", "video"),
        ("a.jpg", None, "no such file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_cause_is_named(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    assert cause in refusal(tmp_path / name)


def test_a_raw_files_preview_is_never_taken_for_the_photo(tmp_path):
    tifffile.imwrite(tmp_path / "renamed.tif", scene(), extratags=[(50706, "B", 4, (1, 4, 0, 0))])
    assert "RAW" in refusal(tmp_path / "renamed.tif")


@pytest.mark.parametrize("suffix", [".jpg", ".tif"])
def test_cmyk_is_refused(tmp_path, suffix):
    Image.fromarray(scene()).convert("CMYK").save(tmp_path / f"a{suffix}")
    assert "CMYK" in refusal(tmp_path / f"a{suffix}")


@pytest.mark.parametrize("format", WRITABLE)
def test_a_truncated_file_is_refused(tmp_path, export, capfd, format):
    path = export(save(tmp_path / "a.png", scene(256)), format.suffixes[0]).destination
    data = path.read_bytes()
    for share in (0.01, 0.5, 0.9):
        path.write_bytes(data[: round(share * len(data))])
        assert "truncated" in refusal(path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("suffix", [".png", ".tif", ".exr"])
def test_damage_among_compressed_pixels_is_refused(tmp_path, export, suffix):
    path = export(save(tmp_path / "a.png", scene(256)), suffix).destination
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 0x55
    path.write_bytes(data)
    assert "damaged" in refusal(path)


def huge_headers():
    frame = jpeg(scene()).replace(b"\x08\0\x40\0\x80", b"\x08\x7f\xee\xff\xdc")
    head = b"IHDR" + struct.pack(">IIBBBBB", 200_000, 100_000, 8, 2, 0, 0, 0)
    png = (
        b"\x89PNG\r\n\x1a\n\0\0\0\r"
        + head
        + zlib.crc32(head).to_bytes(4)
        + b"\0\0\0\0IEND\xaeB`\x82"
    )
    return [frame, png, b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 100000 +X 200000\n"]


@pytest.mark.parametrize("content", huge_headers(), ids=["JPEG", "PNG", "HDR"])
def test_a_header_beyond_the_limit_is_refused_before_any_large_allocation(tmp_path, content):
    (tmp_path / "a.img").write_bytes(content)
    tracemalloc.start()
    message = refusal(tmp_path / "a.img")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "beyond the limit of 1,073,741,824 pixels" in message and peak < 20e6


@pytest.mark.parametrize("name", ["EXIF", "XMP", "IPTC", "ICC"])
def test_a_damaged_block_costs_that_block_with_a_notice(tmp_path, export, name):
    segments = [
        segment(
            marker, signature + (block[: 50 if name == "ICC" else 13] if key == name else block)
        )
        for key, (marker, signature, block) in BLOCKS.items()
        if key not in ("Gear 360", "MPF")
    ]
    (source := tmp_path / "a.jpg").write_bytes(with_segments(jpeg(scene()), *segments))
    result = export(source)
    assert len(result.notices) == 1 and name in result.notices[0]
    kept = read_header(result.destination).metadata
    found = {
        "EXIF": kept.exif,
        "XMP": kept.xmp.text("xmp:Rating"),
        "IPTC": kept.photoshop,
        "ICC": kept.icc,
    }
    assert [key for key, block in found.items() if not block] == [name]


def test_entities_in_xmp_are_never_expanded(tmp_path):
    packet = b'<!DOCTYPE x [<!ENTITY a "4">]>' + cameras.xmp(attributes='xmp:Rating="&a;"')
    header = read_header(save(tmp_path / "a.jpg", xmp=packet))
    assert not header.metadata.xmp.properties and "XMP" in header.notices[0]


@pytest.mark.parametrize("name", BLOCKS)
def test_fuzzed_metadata_never_costs_the_picture(tmp_path, export, name):
    marker, signature, block = BLOCKS[name]
    rng, clean, source = random.Random(name), jpeg(scene(32)), tmp_path / "a.jpg"
    busy = [at for at, byte in enumerate(block) if byte or any(block[at : at + 4])]
    for _ in range(120):
        fuzzed = bytearray(block)
        for at in rng.sample(busy, rng.choice((1, 2, 8))):
            fuzzed[at] = rng.choice((0, 1, 255, rng.randrange(256)))
        source.write_bytes(with_segments(clean, segment(marker, signature + fuzzed)))
        if read_header(source).orientation == 1:
            result = export(source, rng.choice((".jpg", ".tif")), Correction(yaw_deg=180))
            pixels = read_picture(result.destination).pixels
            assert error(pixels, np.roll(load(io.BytesIO(clean)), 16, axis=1)) < 5


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")
def test_damaged_files_through_every_reader_under_a_cap_on_memory_and_time(tmp_path, export):
    source = theta(tmp_path / "a.jpg")
    for format in WRITABLE:
        folder = export(source, format.suffixes[0]).destination.parent
    (folder / "gain.jpg").write_bytes(cameras.ultra_hdr())
    command = [sys.executable, "-Werror", "-m", "tests.engine.files.damage", folder, "60"]
    run = subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True, timeout=120)
    assert run.returncode == 0, run.stderr.decode(errors="replace")
    exported, refused = map(int, run.stdout.split()[-2:])
    assert exported > 50 and refused > 50
