"""Tells from tags, shape and pixels what kind of picture a file holds."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from upright360.engine.files.looks import Looks
from upright360.engine.files.metadata import canvas, gpano
from upright360.engine.files.metadata.exif import Exif
from upright360.engine.files.metadata.gpano import Area, nearly
from upright360.engine.files.picture import Header, Kind, Picture, strip_crop
from upright360.engine.files.storage import Layer, Unsupported
from upright360.engine.files.tags import is_sweep, sweep_focal_px
from upright360.engine.sphere.projection import WHOLE, Crop, Cylinder

HOW_TO_CHOOSE = "--kind, or Treat As in the window"
_HEMISPHERE = Crop(0.25, 0, 0.5, 1)
_FLAT_PROJECTIONS = ("rectilinear", "flat", "perspective")

_Doubts = dict[str, str]
"""What was guessed, and the option that overrules it."""


def placed_picture(
    header: Header, layers: Sequence[Layer], kind: Kind | None, span_deg: float | None
) -> Picture:
    """What the user gives outranks the file. A span alone means a cylinder."""
    if span_deg is not None:
        kind = kind or Kind.CYLINDER
        if not 1 <= span_deg <= 360:
            raise Unsupported("a span is from 1° to 360°")
        if kind not in (Kind.CYLINDER, Kind.STRIP):
            raise Unsupported(f"only a cylinder or a strip takes a span, not the kind '{kind}'")
    looks, doubts = Looks(header, layers[0].pixels), _Doubts()
    kind = Kind(kind) if kind else _recognise(header, looks, doubts)
    if kind is Kind.CYLINDER:
        crop, span_is_guess = _cylinder(header, looks, span_deg, doubts)
    else:
        crop, span_is_guess = _crop(header, looks, kind, span_deg), False
    notices = (
        f"{guess}; if that is wrong, use {option}, or Treat As in the window."
        for guess, option in doubts.items()
    )
    header = replace(header, notices=(*header.notices, *notices))
    is_guess = kind is Kind.STRIP and crop.width == 1
    return Picture(
        header.path, kind, tuple(layers), crop, is_guess, header, span_is_guess, tuple(doubts)
    )


def tagged_area(header: Header, across: int = 1, down: int = 1) -> Area | None:
    """Of one eye, if the file holds so many across and down."""
    metadata, size = header.metadata, (header.width // across or 1, header.height // down or 1)
    area = gpano.tagged_area(metadata.xmp, *size)
    if metadata.exif and (area is None or area.is_all_of_it):
        return canvas.tagged_area(Exif(metadata.exif), *size) or area
    return area


def _crop(header: Header, looks: Looks, kind: Kind, span_deg: float | None) -> Crop:
    width, height = header.width, header.height
    if kind is Kind.STRIP:
        share = (span_deg or 360) / 360
        # A drone's panorama lacks the sky, and ends at the point below it.
        ends_at_nadir = width < 4 * height * share and looks.poles == [False, True]
        crop = strip_crop(round(width / share), height, 0 if ends_at_nadir else 0.5)
        return replace(crop, left=(1 - share) / 2, width=share)
    if kind in (Kind.SPHERE, Kind.FLAT):
        return WHOLE
    if kind is Kind.VR180:
        return _HEMISPHERE
    area = tagged_area(header, *kind.eyes)
    if kind is Kind.PARTIAL and area is None:
        raise Unsupported("it has no crop tags to say which part of the sphere it shows")
    return (area.crop() if area and not area.is_all_of_it else None) or WHOLE


def _cylinder(
    header: Header, looks: Looks, span_deg: float | None, doubts: _Doubts
) -> tuple[Crop, bool]:
    """Also says whether its span is a guess."""
    size, area = (header.width, header.height), tagged_area(header)
    tagged = area and area.cylinder(*size)
    if span_deg is not None:
        return Cylinder.of(*size, span_deg, tagged.horizon if tagged else 0.5).crop, False
    if tagged:
        return tagged.crop, False
    if looks.edges_join and not is_sweep(header.metadata, *size):
        return Cylinder.of(*size, 360).crop, False
    span_deg = math.degrees(header.width / sweep_focal_px(header.metadata, header.height))
    span_deg = min(max(span_deg, 1), 360)
    doubts[f"No tag gives this sweep's width, so it was reckoned as {span_deg:.0f}°"] = "--span"
    return Cylinder.of(*size, span_deg).crop, True


def _recognise(header: Header, looks: Looks, doubts: _Doubts) -> Kind:
    def doubtful(kind: Kind, why: str, other: Kind) -> Kind:
        doubts[why] = f"--kind {other}"
        return kind

    width, height, xmp = header.width, header.height, header.metadata.xmp
    projection, eyes = gpano.projection(xmp), gpano.tagged_eyes(xmp)
    if looks.is_dual_fisheye:
        raise Unsupported(
            "this is an unstitched dual-fisheye shot; stitch it in the camera's app "
            f"(if it is stitched, say what it is with {HOW_TO_CHOOSE})"
        )
    if projection == gpano.CYLINDRICAL:
        return Kind.CYLINDER
    if projection in _FLAT_PROJECTIONS:
        return Kind.FLAT
    if projection not in ("", gpano.EQUIRECTANGULAR):
        raise Unsupported(
            f"its tags say that it is {projection[:40]!r}, not equirectangular or cylindrical; "
            f"if they are wrong, say what it is with {HOW_TO_CHOOSE}"
        )
    area, is_2_to_1 = tagged_area(header), nearly(width, 2 * height)
    if area and not area.is_all_of_it and (crop := area.crop()) and crop != WHOLE:
        # Another canvas than 2:1 may show any angle, unless the tags name its projection.
        if projection or nearly(area.full_width, 2 * area.full_height) or looks.edges_join:
            return Kind.PARTIAL
        return Kind.FLAT
    # An editor that cuts out one eye leaves the stereo tag, but not a square or a 4:1 shape.
    if eyes and (not is_2_to_1 or tagged_area(header, *eyes) or looks.halves_match(*eyes)):
        return Kind.STEREO if eyes == (1, 2) else _side_by_side(header)
    if is_2_to_1:
        if looks.halves_match(2, 1):
            if area:
                why = "Its halves match, but its tags say that it is one sphere"
                return doubtful(Kind.SPHERE, why, Kind.VR180)
            return doubtful(Kind.VR180, "Its halves match, so it was taken for VR180", Kind.SPHERE)
        # A phone's 18:9 photo has a sphere's shape, but names its lens and no projection.
        may_be_flat = header.tags.hfov_deg and not (projection or area)
        if not may_be_flat or looks.edges_join or all(looks.poles):
            return Kind.SPHERE
    if nearly(width, height) and looks.halves_match(1, 2):
        return Kind.STEREO
    if nearly(width, 4 * height) and looks.halves_match(2, 1):
        return Kind.STEREO_SBS
    if area and (projection or looks.edges_join):
        if width < 2 * height and area.is_all_of_it:
            return Kind.SPHERE
        # Some apps give a strip's own height as the whole sphere's.
        if area.is_all_of_it and all(looks.poles):
            why = "It is wider than 2:1 but shows both poles, so it was taken for a whole sphere"
            return doubtful(Kind.SPHERE, why, Kind.STRIP)
        if area.is_all_of_it:
            why = "Its tags call it a whole sphere, but by its shape it was taken for a 360° strip"
            return doubtful(Kind.STRIP, why, Kind.SPHERE)
    if is_sweep(header.metadata, width, height):
        return Kind.CYLINDER
    if width > 2 * height and not is_2_to_1 and looks.edges_join:
        return Kind.STRIP
    if projection and looks.edges_join and any(looks.poles):
        return Kind.SPHERE
    return Kind.FLAT


def _side_by_side(header: Header) -> Kind:
    area = tagged_area(header, 2, 1)
    crop = area and area.crop()
    if crop:
        is_half = nearly(crop.width * 1000, 500) and crop.height == 1
        return Kind.VR180 if is_half else Kind.STEREO_SBS
    return Kind.VR180 if nearly(header.width, 2 * header.height) else Kind.STEREO_SBS
