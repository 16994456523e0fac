"""The one door to the levelling network: pictures go in, frozen results come out."""

from os import PathLike
from pathlib import Path

import numpy as np
import torch

from upright360.engine.errors import CancelCheck, UprightError
from upright360.engine.files.metadata.record import read_record
from upright360.engine.files.picture import Picture, strip_crop
from upright360.engine.files.read import require_panorama
from upright360.engine.nets.device import choose_device
from upright360.engine.sphere.projection import WHOLE, Crop
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.upright.cues.cue import Cue
from upright360.engine.upright.cues.sensor import Sensor
from upright360.engine.upright.estimate import Case, Estimate, Mappings
from upright360.engine.upright.gather import Gathering
from upright360.engine.upright.model import load_model
from upright360.engine.upright.network import cmmatrix
from upright360.engine.upright.network.config import COARSE_HEIGHT
from upright360.engine.upright.network.runner import Runner
from upright360.engine.upright.network.strip_head import find_horizon
from upright360.engine.upright.view import SHARPEST_WIDTH, Scene
from upright360.resources import LEVELLING_WEIGHTS

_FIRM_DEG = 0.35


class Leveller:
    """Loads the weights once. Its methods block, and may be called from any thread."""

    def __init__(self, device: str = "auto", weights: str | PathLike[str] | None = None) -> None:
        chosen = choose_device(device)
        self.weights = Path(weights) if weights else None
        self._model = load_model(self.weights or LEVELLING_WEIGHTS)
        self._runner = Runner(self._model.network, chosen)

    @property
    def device_name(self) -> str:
        """Where the network runs now, in words for the user."""
        return self._runner.device_name

    def estimate(self, picture: Picture, cancelled: CancelCheck | None = None) -> Estimate:
        """The tilt of a panorama, from its pixels and what its tags add."""
        require_panorama(picture)
        width = picture.width
        while width > SHARPEST_WIDTH:
            width = -(-width // 2)  # as a JPEG decoder reduces it
        image, crop = picture.display(width), picture.crop
        if picture.crop_is_guess:
            horizon = find_horizon(self._runner, self._model.strip_head, image)
            crop = strip_crop(picture.width, picture.height, horizon)
        record = read_record(picture.metadata.xmp)
        case = Case(crop, picture.tags.levelled_here, record is not None and record.needs_review)
        return self._estimate(image, case, picture.tags.sensor_tilt, cancelled)

    def estimate_pixels(
        self,
        image: np.ndarray,
        crop: Crop = WHOLE,
        sensor_tilt: Tilt | None = None,
        cancelled: CancelCheck | None = None,
    ) -> Estimate:
        """The tilt of 8-bit RGB equirectangular pixels that cover `crop`."""
        if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
            raise UprightError("The pixels must be 8-bit RGB, of shape (height, width, 3).")
        return self._estimate(image, Case(crop), sensor_tilt, cancelled)

    def _estimate(
        self, image: np.ndarray, case: Case, sensor: Tilt | None, cancelled: CancelCheck | None
    ) -> Estimate:
        given: list[Cue] = [Sensor(sensor.vector)] if sensor else []
        gathering = Gathering(self._model, self._runner, Scene(image, case.crop), given, cancelled)
        for posterior in gathering:
            if posterior.bound_deg < _FIRM_DEG:
                break
        votes = gathering.survey.ballot(posterior.tilt)
        return Estimate.of(gathering.cues, votes, case, posterior)

    @torch.inference_mode()
    def mappings(self, estimate: Estimate) -> Mappings:
        """Run both decoders on the coarse matrix that the network's votes join to."""
        network = self._model.network
        coarse = cmmatrix.from_up(torch.tensor([estimate.network_tilt.up]), COARSE_HEIGHT)
        flat = cmmatrix.to_2d(coarse)
        levels = network.decoder(coarse if network.config.matrix == "3d" else flat)
        baseline = network.baseline_decoder(flat)[-1]
        return Mappings(
            tuple(cmmatrix.to_3d(level)[0].numpy() for level in levels),
            cmmatrix.to_3d(baseline)[0].numpy(),
        )
