"""Our PNG writer, read back by libpng, which checks every sum."""

import io
import zlib
from unittest.mock import patch

import imagecodecs
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from upright360.engine.files.codecs import Feedback, png
from upright360.engine.files.formats import Format
from upright360.engine.files.metadata.blocks import Metadata
from upright360.engine.files.storage import Layer, Storage


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.tuples(st.integers(1, 30), st.integers(1, 30), st.integers(1, 4)),
    st.sampled_from([np.dtype("u1"), np.dtype("u2")]),
    st.integers(1, 500),
)
def test_any_bands_join_into_the_same_pixels(shape, dtype, band_bytes):
    pixels = np.random.default_rng(shape).integers(0, 256**dtype.itemsize, shape, dtype)[::-1]
    file, storage = io.BytesIO(), Storage(Format.PNG, shape[1], shape[0], shape[2], dtype, ())
    with patch.object(png, "_BAND_BYTES", band_bytes):
        png.encode(file, [Layer(pixels)], storage, Metadata(), Feedback())
    data = file.getvalue()
    assert np.array_equal(np.atleast_3d(imagecodecs.png_decode(data)), pixels)
    stream = (data[at + 8 : at + n - 4] for kind, (at, n) in png._chunks(file) if kind == b"IDAT")
    assert len(zlib.decompress(b"".join(stream))) == pixels.nbytes + len(pixels)
