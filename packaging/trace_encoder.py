"""Writes the graph of the default levelling encoder, as timm builds it, into `resources/`.

.venv/bin/python packaging/trace_encoder.py
"""

import json
import operator
from typing import Any

from torch import fx
from torch.nn import functional

from upright360.engine.upright.network.config import NetworkConfig
from upright360.engine.upright.network.encoder import GRAPH, from_timm


class _ThroughEveryLayer(fx.Tracer):
    def is_leaf_module(self, *_: object) -> bool:
        return False


def trace(name: str) -> dict[str, Any]:
    """The trace is symbolic, so it holds for any size of picture, device and precision."""
    layers, channels = from_timm(name)
    names: dict[fx.Node, str] = {}
    steps = {}
    *nodes, output = _ThroughEveryLayer().trace(layers.eval()).nodes
    for node in nodes:
        values, keywords = fx.map_arg((node.args, node.kwargs), names.__getitem__)
        if node.op == "placeholder":
            names[node] = "images"
        elif node.op == "get_attr":
            names[node] = node.target
        elif node.target is functional.dropout:  # it does nothing in inference
            names[node] = values[0]
        else:
            names[node] = node.name
            steps[node.name] = [_call(node), values, keywords]
    return {
        "encoder": name,
        "channels": channels,
        "weights": {key: list(value.shape) for key, value in layers.state_dict().items()},
        "steps": steps,
        "outputs": [names[node] for node in output.args[0]],
    }


def _call(node: fx.Node) -> str:
    """A tensor's method, after a dot, or a function of `torch.nn.functional`."""
    if node.op == "call_method":
        return f".{node.target}"
    name = node.target.__name__  # type: ignore[union-attr]
    return f".{name}" if node.target is getattr(operator, name, None) else name


def as_text(graph: dict[str, Any]) -> str:
    """JSON with one weight or step on each line."""

    def lines(table: dict[str, Any], indent: str = "") -> str:
        rows = (
            f'{indent}  "{key}": ' + (lines(v, "  ") if isinstance(v, dict) else json.dumps(v))
            for key, v in table.items()
        )
        return "{\n" + ",\n".join(rows) + f"\n{indent}}}"

    return lines(graph) + "\n"


if __name__ == "__main__":
    GRAPH.write_text(as_text(trace(NetworkConfig.encoder)), "utf-8", newline="\n")
