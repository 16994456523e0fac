"""The one door to the levelling network: pictures go in, frozen results come out."""

from dataclasses import replace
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
from upright360.engine.sphere.tilt import LEVEL, Tilt
from upright360.engine.upright import cmmatrix, verdict
from upright360.engine.upright.calibration import stack_evidence
from upright360.engine.upright.estimate import ESTIMATE_WIDTH, Estimate, Mappings
from upright360.engine.upright.evidence import gather
from upright360.engine.upright.horizon import find_horizon
from upright360.engine.upright.model import load_model
from upright360.engine.upright.runner import Runner
from upright360.engine.upright.view import is_blocky, working_sphere
from upright360.resources import LEVELLING_WEIGHTS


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
        image = picture.display(ESTIMATE_WIDTH)
        crop = picture.crop
        if picture.crop_is_guess:
            horizon = find_horizon(self._runner, self._model.horizon, image)
            crop = strip_crop(picture.width, picture.height, horizon)
        estimate = self.estimate_pixels(image, crop, picture.tags.sensor_tilt, cancelled)
        if picture.tags.levelled_here:
            # The user has had the last word on this one, unless it has been turned since.
            leans = estimate.tilt.angle_to(LEVEL) > 3 * estimate.uncertainty_deg
            record = read_record(picture.metadata.xmp)
            was_marked = record is not None and record.needs_review
            return replace(estimate, tilt=LEVEL, needs_review=leans or was_marked)
        return estimate

    @torch.inference_mode()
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
        evidence = gather(
            self._runner, working_sphere(image, crop), cancelled, sharp=not is_blocky(image)
        )
        opinion, calibration = evidence.opinion, self._model.calibration
        belief = calibration(stack_evidence([evidence]), self._model.line_fit)
        mean, covariance = (part[0].double().numpy() for part in belief)
        uncertainty_deg = calibration.bound_deg(belief.covariance).item()
        tilt = verdict.weigh(opinion.frame, mean, covariance, sensor_tilt)
        if crop != WHOLE and verdict.is_wild_for_a_partial(tilt, uncertainty_deg):
            tilt, uncertainty_deg = sensor_tilt or LEVEL, tilt.angle_to(LEVEL)
        return Estimate(
            tilt=verdict.unless_negligible(tilt, uncertainty_deg),
            uncertainty_deg=uncertainty_deg,
            needs_review=verdict.needs_review(tilt, uncertainty_deg, opinion.dissent, sensor_tilt),
            network_tilt=opinion.tilt,
            cmmatrix=opinion.cmmatrix,
            vote_weights=opinion.vote_weights,
            crop=crop,
        )

    @torch.inference_mode()
    def mappings(self, estimate: Estimate) -> Mappings:
        """Run both decoders on an estimate's coarse matrix."""
        network, coarse = self._model.network, torch.tensor(estimate.cmmatrix)[None]
        flat = cmmatrix.to_2d(coarse)
        levels = network.decoder(coarse if network.config.matrix == "3d" else flat)
        baseline = network.baseline_decoder(flat)[-1]
        return Mappings(
            tuple(cmmatrix.to_3d(level)[0].numpy() for level in levels),
            cmmatrix.to_3d(baseline)[0].numpy(),
        )
