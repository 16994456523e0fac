"""The sizes of the orientation network. Importing this does not load torch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class NetworkConfig:
    encoder: str = "resnet18.a1_in1k"
    """Any timm model that offers feature maps."""
    encoder_stage: int = 3
    """The index of its stride-16 feature map; later layers are dropped."""
    frozen: tuple[str, ...] = ("conv1", "bn1", "layer1")
    """Prefixes of the encoder's parameters that keep their pretrained values."""
    photo_px: int = 80
    tile_px: int = 96
    tile_columns: int = 6
    tile_rows: int = 1
    top_deg: float = 42.0
    """The elevation of the panorama's top edge. Tiles are square, in pixels and in degrees."""
    width: int = 128
    heads: int = 4
    votes: bool = True
    """Add the attention's own votes for heading and pitch to the heads' outputs."""
    decode_within_deg: float = 15.0
    """The circular mean takes in classes this near the likeliest one."""

    @property
    def tile_deg(self) -> float:
        return 360 / self.tile_columns


RECIPES = {
    "small": NetworkConfig(),
    "paper": NetworkConfig(
        encoder="vit_pe_spatial_tiny_patch16_512.fb",
        encoder_stage=11,
        frozen=(),
        photo_px=512,
        tile_px=512,
        tile_columns=8,
        tile_rows=4,
        top_deg=90.0,
        width=192,
        heads=8,
        votes=False,
        decode_within_deg=180.0,
    ),
}
