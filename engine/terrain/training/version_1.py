"""Knows a training that release 0.1.0 began. Its checkpoint opens unchanged; its plan differs."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from upright360.engine.terrain.network.config import OrientationConfig

RECIPE = "small"
"""The default then."""
_CHOICES = "steps", "seed", "regions", "photos", "scenery", "weather"


def plan_beside(output: Path) -> dict[str, Any] | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        plan = json.loads((output.with_suffix(".checkpoints") / "plan.json").read_bytes())
        if plan["config"].startswith("NetworkConfig("):
            return plan
    return None


def plan_if_same(
    output: Path, facts: dict[str, Any], config: OrientationConfig
) -> dict[str, Any] | None:
    """The plan beside `output`, if it is of version 1 and describes this training."""
    plan = plan_beside(output)
    sizes = repr(config).partition("(")[2].partition(", blocks=")[0]
    if not plan or config.zoom_px or plan["config"] != f"NetworkConfig({sizes})":
        return None
    return plan if all(plan.get(name) == facts[name] for name in _CHOICES) else None
