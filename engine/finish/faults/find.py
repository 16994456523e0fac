"""Searches a panorama for stitching faults. docs/stitching.md has the method and its figures."""

from __future__ import annotations

import math
from dataclasses import replace

import cv2
import numpy as np

from upright360.engine.files.picture import Picture
from upright360.engine.files.storage import Layer
from upright360.engine.finish.faults import brightness
from upright360.engine.finish.faults.fault import FaultKind, Findings
from upright360.engine.finish.faults.lines import line_faults
from upright360.engine.sphere.projection import Crop, Equirect
from upright360.engine.sphere.resample import resample

_WIDTH = 2048  # of the whole sphere, as it is searched
_LEAST_WIDTH = 720
_LEAST_SIDE = 64
_LEAST_STEP_PX = 1.7


def stitch_faults(picture: Picture) -> Findings:
    """In the first eye, if it has two."""
    pixels, width = picture.layers[0].pixels, round(_WIDTH * picture.crop.width)
    if pixels.dtype.kind == "u":
        small = _reduced(pixels, width * picture.kind.eyes[0])
        picture = replace(picture, layers=(Layer(small),))
    return faults_in(picture.display(max(width, 1)), picture.crop)


def faults_in(pixels: np.ndarray, crop: Crop) -> Findings:
    """`pixels` are 8-bit RGB, and cover `crop`."""
    pixels = _reduced(pixels, round(_WIDTH * crop.width))
    grid = Equirect(pixels.shape[1], len(pixels), crop)
    around = grid.width / crop.width
    if around < _LEAST_WIDTH or min(grid.width, grid.height) < _LEAST_SIDE:
        return Findings()
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    faults, checked = line_faults(grey, grid), [FaultKind.LINE]
    if math.isclose(crop.width, 1):
        size = brightness.GRID.width, round(brightness.GRID.height * crop.height)
        small = cv2.resize(cv2.pyrDown(grey), size, interpolation=cv2.INTER_AREA)
        whole = resample(small, np.eye(3), brightness.GRID, crop=crop, interpolation="linear")
        faults += brightness.brightness_faults(whole)
        checked.append(FaultKind.BRIGHTNESS)
    faults.sort(key=lambda fault: -fault.severity)
    return Findings(tuple(faults), tuple(checked), _LEAST_STEP_PX * 360 / around)


def _reduced(pixels: np.ndarray, width: int) -> np.ndarray:
    """Up to four times smaller, two of each run of pixels place an edge well enough, and taking
    only those is ten times quicker than averaging all."""
    height = round(len(pixels) * width / pixels.shape[1])
    if width >= pixels.shape[1] or not height:
        return pixels
    if pixels.shape[1] > 4 * width:
        pixels = cv2.resize(pixels, (2 * width, 2 * height), interpolation=cv2.INTER_LINEAR)
    return np.atleast_3d(cv2.resize(pixels, (width, height), interpolation=cv2.INTER_LINEAR))
