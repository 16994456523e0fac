"""Independent programs that the tests check against."""

import json
import shutil
import subprocess

import pytest


def needs(*programs):
    missing = [program for program in programs if shutil.which(program) is None]
    return pytest.mark.skipif(bool(missing), reason=f"not installed: {', '.join(missing)}")


def exiftool(path):
    """Every tag of a file, as numbers, keyed like `XMP-GPano:PosePitchDegrees`."""
    command = ["exiftool", "-json", "-n", "-G1", "-a", "-struct", "--", str(path)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)[0]


def tag(path, *changes):
    """Has exiftool write tags, as a photo manager would."""
    subprocess.run(["exiftool", "-q", "-m", "-overwrite_original", *changes, path], check=True)
    return path
