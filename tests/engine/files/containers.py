"""Pieces of container formats, for fixtures that no library writes."""

import io
import subprocess
import zlib
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.cameras import TILT, save, scene
from upright360.engine.files.codecs.heif_items import Container, Item, Property, write_container

C2PA = bytes.fromhex("d8fec3d61b0e483c92975828877ec481")


def box(kind, data):
    return (8 + len(data)).to_bytes(4) + kind + data


def with_chunks(png, *chunks):
    """Each chunk is its type, then its data."""
    whole = (len(c[4:]).to_bytes(4) + c + zlib.crc32(c).to_bytes(4) for c in chunks)
    return png[:33] + b"".join(whole) + png[33:]


@cache
def _hevc(*options):
    with TemporaryDirectory() as folder:
        source, video = save(Path(folder, "a.png"), scene(512, TILT)), Path(folder, "a.mp4")
        encode = ["-c:v", "libx265", "-crf", "4", "-preset", "ultrafast", *options, video]
        subprocess.run(["ffmpeg", "-i", source, *encode], capture_output=True, check=True)
        data = video.read_bytes()
    starts = (data.rindex(b"hvcC"), data.index(b"mdat"))
    return [data[at + 4 : at - 4 + int.from_bytes(data[at - 4 : at])] for at in starts]


def _image(*options):
    settings, frame = _hevc(*options)
    size = Property(b"ispe", bytes(4) + (512).to_bytes(4) + (256).to_bytes(4))
    return Item(b"hvc1", content=[frame], properties=[Property(b"hvcC", settings, True), size])


def heic(path, exif=b"", xmp=b"", premultiplied=False, more=(), tail=b""):
    """The tilted scene. Needs ffmpeg. With `premultiplied`, its alpha is 95% everywhere."""
    items, about = {1: _image("-pix_fmt", "yuvj420p")}, [(b"cdsc", [1])]
    if exif:
        items[2] = Item(b"Exif", content=[b"\0\0\0\6" + exif], references=about)
    if xmp:
        items[3] = Item(b"mime", b"\0application/rdf+xml\0", content=[xmp], references=about)
    if premultiplied:
        items[4] = alpha = _image("-vf", "format=gray,geq=lum=242")
        alpha.properties.append(Property(b"auxC", bytes(4) + b"urn:mpeg:hevc:2015:auxid:1\0"))
        alpha.references, items[1].references = [(b"auxl", [1])], [(b"prem", [4])]
    items.update(enumerate(more, 5))
    handler, file = box(b"hdlr", bytes(8) + b"pict" + bytes(13)), io.BytesIO()
    write_container(Container(b"heic\0\0\0\0mif1heic", 1, items, [handler]), file, file)
    path.write_bytes(file.getvalue() + tail)
    return path
