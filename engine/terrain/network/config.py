"""The sizes of the orientation network. Importing this does not load torch."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class OrientationConfig:
    """The defaults are what a weights file means if it lacks a field, so they never change."""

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
    blocks: int = 0
    """Residual convolutions after the encoder."""
    voted_fovs_deg: tuple[float, ...] = (30.0, 40.0, 53.0, 70.0)
    """Across a photo's long side. The network learns from the lenses between the two ends."""
    voted_pitch_step_deg: float = 5.0
    detail: float = 1.0
    """How much finer than the tiles the panorama is rendered."""
    zoom_px: int = 0
    """The side of the second stage's one tile, which is magnified to the photo's scale. With 0,
    that stage takes three columns of the first one's tiles, as in the paper."""

    @property
    def tile_deg(self) -> float:
        return 360 / self.tile_columns


_ZOOM = OrientationConfig(
    photo_px=192,
    tile_px=320,
    width=192,
    blocks=3,
    voted_fovs_deg=(11, 13.5, 16.5, 20, 25, 30, 37, 45, 55, 68, 84, 104),
    voted_pitch_step_deg=2.0,
    detail=1.5,
    zoom_px=256,
)
RECIPES = {
    "zoom": _ZOOM,
    "light": replace(
        _ZOOM, photo_px=96, tile_px=160, zoom_px=128, width=128, blocks=0, voted_pitch_step_deg=3.0
    ),
    "dino": replace(
        _ZOOM,
        encoder="vit_small_patch14_dinov2.lvd142m",
        encoder_stage=2,
        frozen=(),
        photo_px=168,
        tile_px=280,
        zoom_px=224,
        blocks=0,
    ),
    "small": OrientationConfig(),
    "paper": OrientationConfig(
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
