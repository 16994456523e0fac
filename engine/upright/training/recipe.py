"""The two ways to train a levelling model, and the switches of the ablations."""

from dataclasses import dataclass, field

from upright360.engine.upright.network.config import NetworkConfig

PARTS = "edges", "rough", "network", "decoders", "horizon", "calibration"


@dataclass(frozen=True)
class Recipe:
    network: NetworkConfig = field(default_factory=NetworkConfig)
    end_to_end: bool = False
    """Train every part at once on the published losses, rather than the votes on the up vector."""
    steps: int | None = None
    """Of the main stage; the lesser ones shrink with it. None is the recipe's whole length."""
    pyramid: bool = True
    """End to end: the image loss at heights 32 to 256, rather than at 256 alone."""
    grid_loss: bool = True
    """End to end: L1 on the coarse matrix, rather than on the image that it draws."""
    seed: int = 1
    batch: int = 8
    """Pictures a step, for the votes and the horizon."""
    parts: tuple[str, ...] = PARTS
    """What is trained. The rest is kept from the weights that the training starts from."""


RECIPES = {
    "default": Recipe(),
    "paper": Recipe(
        NetworkConfig("convnext_tiny.in12k_ft_in1k", "pooled", band_view=False, expand_poles=True),
        end_to_end=True,
    ),
}
