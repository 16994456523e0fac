"""The encoder: timm's own, or its saved graph, which spares the second that importing timm takes.

`packaging/trace_encoder.py` writes the graph. It holds no weights, and names them as timm does.
"""

import json
from typing import Any, NamedTuple

import torch
from torch import fx, nn
from torch.nn import functional

from upright360 import resources

GRAPH = resources.FOLDER / "levelling_encoder.json"


class Encoder(NamedTuple):
    layers: nn.Module
    """From images to the feature maps at strides 16 and 32."""
    channels: list[int]


def from_timm(name: str, pretrained: bool = False) -> Encoder:
    import timm

    layers: Any = timm.create_model(
        name, pretrained=pretrained, features_only=True, out_indices=(-2, -1)
    )
    return Encoder(layers, layers.feature_info.channels())


def to_be_filled(name: str) -> Encoder:
    """For inference, once weights are loaded into it."""
    saved = json.loads(GRAPH.read_bytes())
    return from_graph(saved) if saved["encoder"] == name else from_timm(name)


def from_graph(saved: dict[str, Any]) -> Encoder:
    """Among a step's arguments, a string is the name of a weight or of an earlier step."""
    graph = fx.Graph()
    weights = {name: nn.Parameter(torch.empty(shape)) for name, shape in saved["weights"].items()}
    nodes = {"images": graph.placeholder("images")} | {w: graph.get_attr(w) for w in weights}

    def linked(value: Any) -> Any:
        return nodes[value] if isinstance(value, str) else value

    for name, (call, values, keywords) in saved["steps"].items():
        arguments = tuple(map(linked, values)), {k: linked(v) for k, v in keywords.items()}
        if call.startswith("."):
            nodes[name] = graph.call_method(call[1:], *arguments)
        else:
            nodes[name] = graph.call_function(getattr(functional, call), *arguments)
    graph.output([nodes[name] for name in saved["outputs"]])
    return Encoder(fx.GraphModule(weights, graph), saved["channels"])
