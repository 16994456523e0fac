"""The choices that define a levelling network. They are stored with its weights."""

from dataclasses import dataclass
from typing import Literal

COARSE_HEIGHT = 16
"""Rows of the CMMatrix that the L2M module gives; the decoder doubles them four times."""


@dataclass(frozen=True)
class NetworkConfig:
    encoder: str = "convnext_atto.d2_in1k"
    """A timm model with feature maps at strides 16 and 32."""
    l2m: Literal["voting", "pooled"] = "voting"
    band_view: bool = True
    """It is trained on the sharp band around the horizon too."""
    expansion_px: int = 32
    """A multiple of 32, so that the expansion is a whole number of feature cells."""
    expand_poles: bool = False
    """Expand above and below as well as left and right."""
    matrix: Literal["3d", "2d"] = "3d"
    """Directions, or the baseline's pixel coordinates."""
    grouped: bool = True
    decoder_width: int = 8
    """Hidden channels for each coordinate."""

    @property
    def coordinates(self) -> int:
        return 3 if self.matrix == "3d" else 2
