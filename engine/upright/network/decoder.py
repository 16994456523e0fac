"""From the coarse CMMatrix up to 256×512."""

from torch import Tensor, nn
from torch.nn import functional

from upright360.engine.upright.network import cmmatrix
from upright360.engine.upright.network.config import NetworkConfig


class _Block(nn.Module):
    """Grouped convolution and PixelShuffle ×2, as a correction to bilinear enlargement."""

    def __init__(self, config: NetworkConfig, kernel: int) -> None:
        super().__init__()
        coordinates = config.coordinates
        groups = coordinates if config.grouped else 1
        hidden = coordinates * config.decoder_width
        self.reach = kernel // 2
        self.spread = nn.Conv2d(coordinates, hidden, kernel, groups=groups)
        self.gather = nn.Conv2d(hidden, coordinates * 4, 1, groups=groups)
        for parameter in self.gather.parameters():
            nn.init.zeros_(parameter)

    def forward(self, matrix: Tensor) -> Tensor:
        hidden = functional.gelu(self.spread(cmmatrix.expand_border(matrix, self.reach)))
        detail = functional.pixel_shuffle(self.gather(hidden), 2)
        smooth = functional.interpolate(
            cmmatrix.expand_border(matrix, 1), scale_factor=2, mode="bilinear"
        )
        larger = smooth[..., 2:-2, 2:-2] + detail
        return functional.normalize(larger, dim=1) if larger.shape[1] == 3 else larger


class Decoder(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.coordinates = config.coordinates
        self.blocks = nn.ModuleList(_Block(config, kernel) for kernel in (3, 5, 7, 9))

    def forward(self, coarse: Tensor) -> list[Tensor]:
        """The matrix at heights 16, 32, 64, 128 and 256."""
        levels = [coarse]
        for block in self.blocks:
            levels.append(block(levels[-1]))
        return levels
