"""The most memory that exporting a file takes, worked out from its header."""

from upright360.engine.files.convert import output_storage
from upright360.engine.files.formats import Format
from upright360.engine.files.kinds import tagged_area
from upright360.engine.files.options import ExportOptions
from upright360.engine.files.picture import Header

_WORKING_BYTES = 32 * 2**20
# What a codec holds besides the pixels, in multiples of their size.
_CODEC_SHARES = {Format.JPEG: 0.5, Format.WEBP: 5.0, Format.AVIF: 8.0, Format.HEIC: 4.0}


def memory_needed(header: Header, file_size: int, format: Format, options: ExportOptions) -> int:
    storage = header.storage
    pixels = header.width * header.height
    decoding = file_size + header.decoded_bytes * (1 + _CODEC_SHARES.get(header.format, 1.0))
    if options.metadata_only and storage.dtype.kind != "f":
        return round(decoding) + _WORKING_BYTES
    # A partial panorama can grow to the whole sphere.
    area = tagged_area(header)
    crop = area and area.crop()
    whole = pixels / (crop.width * crop.height) if crop else header.width**2 / 2
    rotated = header.decoded_bytes * max(1, whole / pixels)
    encoding = rotated * _CODEC_SHARES.get(format, 1.0)
    if format is not header.format:
        depth = output_storage(storage, format, None).dtype.itemsize / storage.dtype.itemsize
        encoding = (encoding + rotated) * depth * max(1, 3 / storage.channels)
    # Floats may be copied twice: to replace NaN, and to lift out the sun.
    copies = 2 * header.decoded_bytes if storage.dtype.kind == "f" else 0
    writing = header.decoded_bytes + rotated + max(encoding, copies, rotated * bool(options.width))
    return round(max(decoding, writing)) + _WORKING_BYTES
