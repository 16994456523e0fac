"""An estimate as bytes, to be kept between runs. It holds the evidence, and is solved again."""

import json
from dataclasses import asdict, fields
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from upright360.engine.errors import UprightError
from upright360.engine.sphere.projection import Crop
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.upright.cues import horizon, sensor, vanishing, verticals  # noqa: F401
from upright360.engine.upright.cues.cue import Cue, Doubt
from upright360.engine.upright.cues.votes import Ballot
from upright360.engine.upright.estimate import Case, Estimate

FORMAT_VERSION = 1


def to_bytes(estimate: Estimate) -> bytes:
    facts = {
        "version": FORMAT_VERSION,
        "case": asdict(estimate.case),
        "cues": [cue.name for cue in estimate.cues],
        "votes_up": estimate.votes.tilt.up,
    }
    arrays = {
        "facts": np.frombuffer(json.dumps(facts).encode(), np.uint8),
        "ups": estimate.votes.ups,
        "weights": estimate.votes.weights,
    }
    for index, cue in enumerate(estimate.cues):
        arrays |= {f"{index}.{field.name}": getattr(cue, field.name) for field in fields(cue)}
    return save({name: np.array(value, order="C") for name, value in arrays.items()})


def from_bytes(data: bytes) -> Estimate:
    """Raises `UprightError` if it is damaged, of another version, or has a cue that is unknown."""
    try:
        arrays = load(data)
        facts = json.loads(arrays["facts"].tobytes())
        if facts["version"] != FORMAT_VERSION:
            raise ValueError(facts["version"])
        cues = []
        for index, name in enumerate(facts["cues"]):
            kind = Cue.known[name]
            values: dict[str, Any] = {
                field.name: arrays[f"{index}.{field.name}"][()] for field in fields(kind)
            }
            values["doubt"] = Doubt(*values["doubt"])
            cues.append(kind(**values))
        votes = Ballot(Tilt(tuple(facts["votes_up"])), arrays["ups"], arrays["weights"])
        case = Case(**facts["case"] | {"crop": Crop(**facts["case"]["crop"])})
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise UprightError("This is not an estimate that this release can read.") from error
    return Estimate.of(cues, votes, case)
