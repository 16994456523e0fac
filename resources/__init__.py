"""Files that ship with the package."""

from pathlib import Path

FOLDER = Path(__file__).parent
LEVELLING_WEIGHTS = FOLDER / "levelling.safetensors"
STITCH_WEIGHTS = FOLDER / "stitch_judge.safetensors"
SAMPLE = FOLDER / "sample.jpg"
ICON = FOLDER / "icon.svg"
ICONS = FOLDER / "icons"
MANUAL = FOLDER.resolve().parent / "docs" / "user-guide.md"
