"""From a file's own values to sRGB, for views, networks and formats that can hold nothing else."""

from __future__ import annotations

import struct
from collections.abc import Callable
from functools import cache, lru_cache

import cv2
import numpy as np

from upright360.engine.files.metadata.blocks import Metadata
from upright360.engine.files.storage import colour_count
from upright360.engine.sphere.samples import from_working, full_scale

_PQ, _HLG, _LINEAR = 16, 18, 8
_D65 = (0.3127, 0.3290)
_REC709 = (0.64, 0.33, 0.30, 0.60, 0.15, 0.06, *_D65)
_PRIMARIES = {
    9: (0.708, 0.292, 0.170, 0.797, 0.131, 0.046, *_D65),  # BT.2020
    12: (0.680, 0.320, 0.265, 0.690, 0.150, 0.060, *_D65),  # Display P3
}
_BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)
_MID_GREY = 0.18

Converter = Callable[[np.ndarray], np.ndarray]


def is_hdr(pixels: np.ndarray, metadata: Metadata) -> bool:
    return pixels.dtype.kind == "f" or (metadata.cicp or (0, 0))[1] in (_PQ, _HLG)


def decode_srgb(values: np.ndarray) -> np.ndarray:
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def encode_srgb(light: np.ndarray) -> np.ndarray:
    light = light.clip(0, 1)
    return np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)


def srgb_converter(
    pixels: np.ndarray, metadata: Metadata, dtype: np.dtype, stops: float = 0.0
) -> Converter:
    """A function from any part of `pixels`, without alpha, to sRGB (h, w, 3) of a whole type.

    The exposure of an HDR picture comes from all of `pixels`, so the parts agree, and is then
    raised by `stops`.
    """
    if not is_hdr(pixels, metadata) and (metadata.icc or not metadata.cicp):
        return lambda part: _by_profile(part, metadata.icc, dtype)
    to_light = light_converter(pixels, metadata)
    exposure = None
    if is_hdr(pixels, metadata):
        step = max(1, pixels.shape[1] // 128)
        exposure = _exposure(to_light(pixels[step // 2 :: step, ::step, : colour_count(pixels)]))
        exposure *= 2**stops

    def convert(part: np.ndarray) -> np.ndarray:
        light = to_light(part)
        if exposure is not None:
            light = np.clip(light, 0, 1e6 / exposure) * exposure
            light /= np.sqrt(1 + light * light)  # linear through the mid-tones, then a shoulder
        return _srgb_table(dtype)[(light.clip(0, 1) * 65535 + 0.5).astype(np.uint16)]

    return convert


def light_converter(pixels: np.ndarray, metadata: Metadata) -> Converter:
    """A function from any part of `pixels`, without alpha, to linear float32 sRGB."""
    primaries, transfer = metadata.cicp or (0, 0)
    is_float = pixels.dtype.kind == "f"
    if metadata.icc and not is_hdr(pixels, metadata):
        curve = _curve(0, np.dtype("u2"))
        return lambda part: curve[_by_profile(part, metadata.icc, np.dtype("u2"))]
    matrix = _to_rec709(
        metadata.chromaticities or _PRIMARIES.get(primaries) or _profile_primaries(metadata.icc)
    )

    def convert(part: np.ndarray) -> np.ndarray:
        light = finite_float32(part) if is_float else _curve(transfer, pixels.dtype)[part]
        if light.shape[2] == 1:
            return light.repeat(3, axis=2)
        return light if matrix is None else cv2.transform(light, matrix)

    return convert


def finite_float32(pixels: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore", invalid="ignore"):
        values = pixels.astype(np.float32)
    cv2.patchNaNs(values, 0)
    return np.clip(values, -1e30, 1e30, out=values)


def _exposure(light: np.ndarray) -> float:
    brightness = light.max(axis=2)
    lit = np.sort(brightness[brightness > 1e-12])
    return _MID_GREY / float(lit[len(lit) // 2]) if len(lit) else 1.0


@cache
def _srgb_table(dtype: np.dtype) -> np.ndarray:
    return from_working(encode_srgb(np.linspace(0, 1, 65536)) * full_scale(dtype), dtype)


@cache
def _curve(transfer: int, dtype: np.dtype) -> np.ndarray:
    """The light of every stored value, with 1 for diffuse white (ITU-R BT.2100 and BT.2408)."""
    signal = np.linspace(0, 1, int(full_scale(dtype)) + 1)
    if transfer == _PQ:
        root = signal ** (32 / 2523)
        ratio = np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)
        light = ratio ** (8192 / 1305) * 10_000 / 203
    elif transfer == _HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        light = np.where(signal <= 0.5, signal**2 / 3, bright) / 0.265
    else:
        light = signal if transfer == _LINEAR else decode_srgb(signal)
    return light.astype(np.float32)


def _to_rec709(chromaticities: tuple[float, ...] | None) -> np.ndarray | None:
    """None where they are missing, or are placeholders such as all zeros."""
    if not chromaticities or len(chromaticities) != 8:
        return None
    try:
        with np.errstate(all="raise"):
            matrix = np.linalg.solve(_to_cones(_REC709), _to_cones(chromaticities))
    except (FloatingPointError, np.linalg.LinAlgError):
        return None
    return matrix if (np.abs(matrix) < 100).all() else None


def _to_cones(chromaticities: tuple[float, ...]) -> np.ndarray:
    """From RGB to Bradford cone responses, scaled so that white gives 1, 1, 1."""
    x, y = np.reshape(chromaticities, (4, 2)).T
    cones = _BRADFORD @ np.array([x, y, 1 - x - y])
    primaries = cones[:, :3] / cones[:, 3:]
    return primaries * np.linalg.solve(primaries, np.ones(3))


def _profile_primaries(profile: bytes) -> tuple[float, ...] | None:
    """Float pixels are linear, so of their profile only the colorants count."""
    try:
        entries = (profile.index(name, 132) for name in (b"rXYZ", b"gXYZ", b"bXYZ"))
        places = [struct.unpack_from(">I", profile, entry + 4)[0] for entry in entries]
        colorants = np.array([struct.unpack_from(">3i", profile, at + 8) for at in places], float)
    except (ValueError, struct.error):
        return None
    colorants = np.vstack([colorants, colorants.sum(axis=0)])
    return tuple((colorants[:, :2] / colorants.sum(axis=1, keepdims=True).clip(1)).ravel())


def _by_profile(part: np.ndarray, profile: bytes, dtype: np.dtype) -> np.ndarray:
    if profile and _changes_colours(profile, part.shape[2]):
        return _transform(part, profile, dtype)
    if part.dtype != dtype:
        part = from_working(part * np.float32(full_scale(dtype) / full_scale(part.dtype)), dtype)
    return part.repeat(3, axis=2) if part.shape[2] == 1 else part


@lru_cache(maxsize=16)
def _changes_colours(profile: bytes, channels: int) -> bool:
    """False for sRGB under any name, and for a profile that cannot be used."""
    probe = np.array([[[250, 20, 20], [20, 250, 20], [20, 20, 250], [60] * 3, [150] * 3]], np.uint8)
    probe = probe[..., :channels]
    try:
        result = _transform(probe, profile, probe.dtype)
    except (RuntimeError, ValueError):
        return False
    return bool(np.abs(result.astype(int) - probe).max() > 2)


def _transform(part: np.ndarray, profile: bytes, dtype: np.dtype) -> np.ndarray:
    import imagecodecs

    is_grey = part.shape[2] == 1
    return imagecodecs.cms_transform(
        np.ascontiguousarray(part[..., 0] if is_grey else part),
        profile,
        imagecodecs.cms_profile("srgb"),
        colorspace="gray" if is_grey else "rgb",
        outcolorspace="rgb",
        outdtype=dtype,
    )


def from_srgb(srgb: np.ndarray, pixels: np.ndarray, metadata: Metadata) -> np.ndarray:
    """sRGB (h, w, 3) from 0 to 1 as the float values that `pixels` would hold for those colours.

    In a picture of linear light, white is as bright as the picture's own exposure shows it.
    """
    is_grey, white = colour_count(pixels) == 1, full_scale(pixels.dtype)
    if is_grey:
        srgb = (srgb @ np.array([[0.299], [0.587], [0.114]], np.float32)).repeat(3, axis=2)
    if not is_hdr(pixels, metadata) and (metadata.icc or not metadata.cicp):
        if not is_grey and metadata.icc and _changes_colours(metadata.icc, 3):
            import imagecodecs

            deep = from_working(srgb * np.float32(65535), np.dtype("u2"))
            profiles = imagecodecs.cms_profile("srgb"), metadata.icc
            srgb = imagecodecs.cms_transform(deep, *profiles, colorspace="rgb") / 65535
        return (srgb[..., : colour_count(pixels)] * white).astype(np.float32)
    primaries, transfer = metadata.cicp or (0, 0)
    light = decode_srgb(srgb).astype(np.float32)
    matrix = _to_rec709(
        metadata.chromaticities or _PRIMARIES.get(primaries) or _profile_primaries(metadata.icc)
    )
    if matrix is not None:
        light = cv2.transform(light, np.linalg.inv(matrix)).clip(0)
    light = light[..., : colour_count(pixels)]
    if pixels.dtype.kind != "f":
        curve = _curve(transfer, pixels.dtype)
        return np.interp(light, curve, np.arange(len(curve))).astype(np.float32)
    step = max(1, pixels.shape[1] // 128)
    sparse = pixels[step // 2 :: step, ::step, : colour_count(pixels)]
    return light / np.float32(_exposure(finite_float32(sparse)))
