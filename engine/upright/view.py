"""What the network sees of a panorama. Training and estimation share these steps."""

import math
from functools import cached_property

import cv2
import numpy as np

from upright360.engine.sphere.projection import WHOLE, Crop, Equirect
from upright360.engine.sphere.resample import resample

SPHERE_WIDTH = 1024
SHARPEST_WIDTH = 4096
HALF_VIEW = Equirect(256, 128)
FULL_VIEW = Equirect(512, 256)
BAND_VIEW = Equirect(SPHERE_WIDTH, 160, Crop(0, 11 / 32, 1, 10 / 32))
"""28° on each side of the horizon, twice as sharp: where a far shore or a pole can be made out."""

_MID_GREY = 0.45


def reduce_to(image: np.ndarray, width: int) -> np.ndarray:
    """A whole sphere at `width` × `width / 2`."""
    if image.shape[:2] == (width // 2, width):
        return image
    flag = cv2.INTER_AREA if image.shape[1] > width else cv2.INTER_CUBIC
    return cv2.resize(image, (width, width // 2), interpolation=flag)


def exposure_curve(image: np.ndarray) -> np.ndarray:
    """A table that stretches the highlights to white and brings the median towards mid-grey.

    Pure black is padding, so it does not count and stays black.
    """
    sparse = image[::4, ::4]
    values = np.maximum(np.maximum(sparse[..., 0], sparse[..., 1]), sparse[..., 2])
    counts = np.bincount(values.ravel(), minlength=256)[1:].cumsum()
    if not counts[-1]:
        return np.arange(256, dtype=np.uint8)
    median, bright = (np.searchsorted(counts, counts[-1] * np.array([0.5, 0.99])) + 1) / 255
    gain = min(1 / bright, 8.0)
    gamma = np.clip(math.log(_MID_GREY) / math.log(min(median * gain, 0.99)), 0.4, 1.2)
    return np.rint(np.minimum(np.arange(256) / 255 * gain, 1) ** gamma * 255).astype(np.uint8)


def normalise_exposure(image: np.ndarray) -> np.ndarray:
    return cv2.LUT(image, exposure_curve(image))


def halved_to(image: np.ndarray, width: float) -> np.ndarray:
    """Halved for as long as it stays `width` wide, which is far quicker than any other ratio."""
    while image.shape[1] >= 2 * width and len(image) > 1:
        size = image.shape[1] // 2, len(image) // 2
        image = cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)
    return image


class Scene:
    """One panorama, in the sizes that the cues read. `image` is 8-bit RGB, and covers `crop`."""

    def __init__(self, image: np.ndarray, crop: Crop = WHOLE) -> None:
        self.crop = crop
        self._sharp = halved_to(image, (SHARPEST_WIDTH / 2 + 1) * crop.width)
        self.sharp_width = min(max(round(self._sharp.shape[1] / crop.width), 64), SHARPEST_WIDTH)
        self.medium = halved_to(self._sharp, 1500 * crop.width)
        """For the horizon. It covers `crop`, and its exposure is as shot."""
        small = halved_to(self.medium, SPHERE_WIDTH * crop.width)
        if crop != WHOLE:
            size = (max(1, round(SPHERE_WIDTH * part)) for part in (crop.width, crop.height / 2))
            small = cv2.resize(small, tuple(size), interpolation=cv2.INTER_AREA)
            whole = Equirect(SPHERE_WIDTH, SPHERE_WIDTH // 2)
            small = resample(small, np.eye(3), whole, crop=crop, interpolation="linear")
        small = reduce_to(small, SPHERE_WIDTH)
        self._curve = exposure_curve(small)
        self.sphere = cv2.LUT(small, self._curve)
        """For the network: whole, with its exposure normalised; black where `crop` ends."""

    @cached_property
    def grey(self) -> np.ndarray:
        """For edges. It covers `crop`."""
        return cv2.LUT(cv2.cvtColor(self._sharp, cv2.COLOR_RGB2GRAY), self._curve)

    def colours_at(self, directions: np.ndarray) -> np.ndarray:
        x, y = FULL_VIEW.pixels(directions)
        rows, columns = y.astype(int).clip(0, FULL_VIEW.height - 1), x.astype(int)
        return reduce_to(self.sphere, FULL_VIEW.width)[rows, columns]


def turned_view(image: np.ndarray, matrix: np.ndarray, view: Equirect) -> np.ndarray:
    """The sphere turned by `matrix`, as one of the three views."""
    if view.width == SPHERE_WIDTH:
        return resample(image, matrix, view)
    # Drawn at twice the size and averaged down: no aliasing.
    large = Equirect(2 * view.width, 2 * view.height)
    turned = resample(reduce_to(image, large.width), matrix, large, interpolation="linear")
    return reduce_to(turned, view.width)
