"""All that a levelling weights file holds."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from torch import nn

from upright360.engine.nets.weights import load_weights, require_plain_encoder, save_weights
from upright360.engine.upright.calibration import Calibration
from upright360.engine.upright.config import NetworkConfig
from upright360.engine.upright.horizon import HorizonHead
from upright360.engine.upright.line_fit import LineFit
from upright360.engine.upright.network import UprightNetwork

_KIND = "levelling"


class LevellingModel(nn.Module):
    def __init__(self, config: NetworkConfig, pretrained: bool = False) -> None:
        super().__init__()
        self.network = UprightNetwork(config, pretrained)
        self.line_fit = LineFit()
        self.calibration = Calibration()
        self.horizon = HorizonHead(self.network.row_channels)

    def save(self, path: Path, recipe: dict[str, Any]) -> None:
        save_weights(path, _KIND, self, {"network": asdict(self.network.config), "recipe": recipe})


def load_model(path: Path) -> LevellingModel:
    return load_weights(path, _KIND, lambda facts: LevellingModel(_config_in(facts)))


def _config_in(facts: dict[str, Any]) -> NetworkConfig:
    config = NetworkConfig(**facts["network"])
    require_plain_encoder(config.encoder)
    return config
