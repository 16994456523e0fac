"""The manifest.jsonl that labels a folder of pictures: one JSON object a line."""

import io
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from upright360.engine.errors import UprightError

Label = TypeVar("Label")


def read_manifest(path: Path, label: Callable[[dict[str, Any]], Label], needs: str) -> list[Label]:
    """`label` raises ValueError or the like for a row that lacks what it `needs`."""
    try:
        data = path.read_bytes()
        lines = io.StringIO(data.decode(json.detect_encoding(data)), newline=None)
    except (OSError, UnicodeError) as error:
        raise UprightError(f"{path} is missing or is not UTF-8 text.") from error
    labels = []
    for number, line in enumerate(lines, 1):
        try:
            labels += [label(json.loads(line))] if line.strip() else []
        except (ValueError, KeyError, TypeError, AttributeError, UprightError) as error:
            message = f"{path}, line {number}: each line must be a JSON object with {needs}."
            raise UprightError(message) from error
    return labels
