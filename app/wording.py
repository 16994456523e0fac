"""Phrases that the commands and the window share."""

from upright360.engine.files.scan import Scan


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def skipped(found: Scan) -> str:
    """A sentence on what a scan passed over; empty if nothing."""
    counts = {"RAW file": found.raw, "unstitched shot": found.unstitched, "video": found.video}
    parts = [count(number, noun) for noun, number in counts.items() if number]
    listed = " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))
    return f"Skipped {listed}." if parts else ""
