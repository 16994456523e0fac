"""Fits pixels and metadata to another format, and names what does not fit."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from upright360.engine.files import colour
from upright360.engine.files.display import over_black
from upright360.engine.files.formats import Format
from upright360.engine.files.metadata.blocks import Metadata, Notices, costs_only
from upright360.engine.files.metadata.exif import X_RESOLUTION, Exif
from upright360.engine.files.storage import Layer, Storage, colour_count, has_alpha
from upright360.engine.sphere.parallel import for_each
from upright360.engine.sphere.samples import from_working, full_scale, row_bands

_TYPES = {  # the last is for whatever is not listed
    Format.JPEG: ("u1",),
    Format.PNG: ("u1", "u2"),
    Format.TIFF: ("u1", "u2", "f2", "f8", "f4"),
    Format.WEBP: ("u1",),
    Format.AVIF: ("u1", "u2"),
    Format.HDR: ("f4",),
    Format.EXR: ("f2", "f4"),
}
_LINEAR_FORMATS = (Format.HDR, Format.EXR)
_WITHOUT_ALPHA = (Format.JPEG, Format.HDR)
_WITHOUT_GREY = (Format.WEBP, Format.HDR)
_WITH_CICP = (Format.PNG, Format.AVIF)
_WITH_IPTC = (Format.JPEG, Format.PNG, Format.TIFF)


def output_storage(source: Storage, format: Format, quality: int | None) -> Storage:
    if format is not source.format:
        dtype = np.dtype(source.dtype if source.dtype in _TYPES[format] else _TYPES[format][-1])
        keeps_weighting = format is Format.TIFF and source.premultiplied
        source = Storage(
            format,
            source.width,
            source.height,
            source.channels,
            dtype,
            premultiplied=format is Format.EXR or keeps_weighting,
            quality=format.usual_quality,
            subsampling=source.subsampling,
            bits=source.bits,
        )
        if format is Format.AVIF and source.subsampling not in ("420", "422"):
            source = replace(source, subsampling="444")
    return replace(source, quality=quality) if quality and format.usual_quality else source


def converted(
    layers: list[Layer],
    metadata: Metadata,
    source: Storage,
    target: Storage,
    notices: Notices,
    scene: np.ndarray,
) -> tuple[list[Layer], Metadata]:
    """A tone map is exposed for `scene`, the whole original, so that its flat views all agree."""
    if target.format is source.format:
        return layers, metadata
    format = target.format
    lost = list(dict.fromkeys(extra.name for extra in metadata.extras if extra.name))
    lost += [f"layer {layer.name!r}" for layer in layers[1:]]
    if format not in _LINEAR_FORMATS:
        metadata = _with_dpi_in_exif(metadata, source.format, notices)
    metadata = replace(metadata, extras=())
    if metadata.photoshop and format not in _WITH_IPTC:
        lost.append("IPTC block")
    if metadata.exif and format in _LINEAR_FORMATS:
        lost.append("EXIF block")
    if has_alpha(layers[0].pixels) and format in _WITHOUT_ALPHA:
        lost.append("transparency")
    step = max(1, scene.shape[1] // 128)
    pixels, scene = layers[0].pixels, scene[min(step // 2, len(scene) - 1) :: step, ::step]
    if metadata.exposure:  # only Radiance can say that its values are not the light itself
        with np.errstate(over="ignore"):
            pixels, scene = (one / np.array(metadata.exposure, "f4") for one in (pixels, scene))
    pixels, metadata = _pixels(
        pixels, scene, replace(metadata, exposure=None), source, target, notices
    )
    if lost:
        notices.append(f"Not carried into {format.label}: {', '.join(lost)}.")
    return [Layer(pixels)], metadata


def _with_dpi_in_exif(metadata: Metadata, source: Format, notices: Notices) -> Metadata:
    """A PNG's own record outranks its EXIF, but a JPEG's is often the encoder's default."""
    if dpi := next((extra.dpi for extra in metadata.extras if extra.dpi), None):
        with costs_only("resolution", notices):
            exif = Exif(metadata.exif) if metadata.exif else Exif.blank()
            if source is Format.PNG or X_RESOLUTION not in exif.main.fields:
                return replace(metadata, exif=exif.with_dpi(*dpi).file.to_bytes())
    return metadata


def _pixels(
    pixels: np.ndarray,
    scene: np.ndarray,
    metadata: Metadata,
    source: Storage,
    target: Storage,
    notices: Notices,
) -> tuple[np.ndarray, Metadata]:
    recolour, metadata = _recolouring(scene, metadata, target, notices)
    keeps_alpha = has_alpha(pixels) and target.format not in _WITHOUT_ALPHA
    colours = 3 if recolour or target.format in _WITHOUT_GREY else colour_count(pixels)
    same_alpha = not keeps_alpha or source.premultiplied == target.premultiplied
    shape = (*pixels.shape[:2], colours + keeps_alpha)
    if not recolour and same_alpha and (shape, target.dtype) == (pixels.shape, pixels.dtype):
        return pixels, metadata
    out = np.empty(shape, target.dtype)
    white, new_white = full_scale(pixels.dtype), full_scale(target.dtype)

    def convert(rows: slice) -> None:
        band = pixels[rows]
        if band.dtype.kind == "f":
            band = colour.finite_float32(band)
        if not keeps_alpha:
            part = over_black(band, source.premultiplied)
        elif source.premultiplied and not target.premultiplied:
            part = from_working(band.astype(np.float32), band.dtype, straight_alpha=True)[..., :-1]
        else:
            part = band[..., :-1]
        values = recolour(part) if recolour else part * np.float32(new_white / white)
        if keeps_alpha:
            opacity = band[..., -1:] * np.float32(1 / white)
            out[rows, :, -1:] = from_working(opacity * new_white, out.dtype)
            if target.premultiplied and not source.premultiplied:
                values = values * opacity
        out[rows, :, :colours] = from_working(values.astype(np.float32), out.dtype)

    for_each(convert, row_bands(pixels), shape[0] * shape[1])
    return out, metadata


def _recolouring(
    pixels: np.ndarray, metadata: Metadata, target: Storage, notices: Notices
) -> tuple[colour.Converter | None, Metadata]:
    """Values stay as they are if the format can say what they mean."""
    format, is_float = target.format, pixels.dtype.kind == "f"
    plain = replace(metadata, icc=b"", cicp=None, chromaticities=None)
    if target.dtype.kind == "f":
        if is_float and not (
            metadata.icc if format in _LINEAR_FORMATS else metadata.chromaticities
        ):
            return None, metadata
        notices.append("The colours were converted to linear light with sRGB's primaries.")
        return colour.light_converter(pixels, metadata), plain
    is_hdr = colour.is_hdr(pixels, metadata)
    fits = not metadata.cicp or format in _WITH_CICP or (metadata.icc and not is_hdr)
    grey_profile = metadata.icc and colour_count(pixels) == 1 and format in _WITHOUT_GREY
    if is_float or not fits or grey_profile:
        change = "HDR values were tone-mapped" if is_hdr else "colours were converted"
        notices.append(f"The {change} to sRGB for {format.label}.")
        return colour.srgb_converter(pixels, metadata, target.dtype), plain
    bits = 12 if format is Format.AVIF and pixels.itemsize == 2 else 8 * target.dtype.itemsize
    if bits < (target.bits or 8 * pixels.itemsize):
        notices.append(f"The depth was reduced to the {bits} bits that {format.label} holds.")
    return None, metadata
