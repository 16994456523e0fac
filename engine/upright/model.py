"""All that a levelling weights file holds."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from upright360.engine.nets.weights import Facts, read_weights, require_plain_encoder, save_weights
from upright360.engine.upright.cues.cue import Doubt
from upright360.engine.upright.network.config import NetworkConfig
from upright360.engine.upright.network.horizon_net import HorizonNet
from upright360.engine.upright.network.strip_head import StripHead
from upright360.engine.upright.network.trust import EdgeTrust
from upright360.engine.upright.network.upright_network import EstimatingNetwork, UprightNetwork
from upright360.resources import LEVELLING_WEIGHTS

_KIND = "levelling"
_Tensors = dict[str, Tensor]


class LevellingModel(nn.Module):
    def __init__(self, network: UprightNetwork) -> None:
        super().__init__()
        self.network = network
        self.strip_head = StripHead(network.row_channels)
        self.trust = EdgeTrust()
        self.horizon = HorizonNet()
        self.doubts: dict[str, Doubt] = {}
        """By the cue's name."""
        self.history: list[dict[str, Any]] = []
        """The recipe of each training that led here."""

    def save(self, path: Path) -> None:
        doubts = {name: doubt._asdict() for name, doubt in self.doubts.items()}
        facts = {"network": asdict(self.network.config), "doubts": doubts, "recipes": self.history}
        save_weights(path, _KIND, self, facts)


def load_model(path: Path, network: type[UprightNetwork] = EstimatingNetwork) -> LevellingModel:
    """The file also holds the paper's angle head, for a `network` that has one."""

    def build(facts: Facts, tensors: _Tensors) -> LevellingModel:
        if facts["format_version"] == 1:
            facts, tensors = _from_version_1(facts, tensors)
        config = NetworkConfig(**facts["network"])
        require_plain_encoder(config.encoder)
        model = LevellingModel(network(config))
        if not hasattr(model.network, "angle_head"):
            tensors = {n: t for n, t in tensors.items() if not n.startswith("network.angle_head.")}
        model.load_state_dict(tensors)
        model.doubts = {name: Doubt(**doubt) for name, doubt in facts["doubts"].items()}
        model.history = facts["recipes"]
        return model.eval()

    return read_weights(path, _KIND, "pt", build)


def _from_version_1(facts: Facts, tensors: _Tensors) -> tuple[Facts, _Tensors]:
    """Its networks and their calibration are kept. The cues that it lacks are the shipped ones."""

    def under(old: str, new: str, source: _Tensors) -> _Tensors:
        return {new + n.removeprefix(old): t for n, t in source.items() if n.startswith(old)}

    shipped_facts, shipped = read_weights(LEVELLING_WEIGHTS, _KIND, "pt", lambda *both: both)
    formal, scatter, _, floor = tensors["calibration.log_terms"].float().exp().tolist()
    doubt = Doubt(formal, 1 - tensors["calibration.powers"][0].item(), scatter, floor**0.5)
    doubts = shipped_facts["doubts"] | {"network": doubt._asdict()}
    return {"network": facts["network"], "doubts": doubts, "recipes": [facts["recipe"]]}, (
        under("network.", "network.", tensors)
        | under("horizon.", "strip_head.", tensors)
        | under("trust.", "trust.", shipped)
        | under("horizon.", "horizon.", shipped)
    )
