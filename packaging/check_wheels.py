"""Checks that every dependency has a wheel on each supported system and Python. Installs nothing.

python3 packaging/check_wheels.py

It needs uv. pip cannot stand in for another system: its `--platform` picks that system's wheels,
but still follows the requirements that are marked for this one.
"""

import os
import shutil
import subprocess
import sys
from itertools import product

from bootstrap import CONSTRAINTS, OLDEST_MACOS, ROOT

PYTHONS = "3.11", "3.12", "3.13", "3.14"
SYSTEMS = {
    "Windows": "x86_64-pc-windows-msvc",
    f"macOS {OLDEST_MACOS}": "aarch64-apple-darwin",
    "Linux, glibc 2.28": "x86_64-manylinux_2_28",
}


def problem(target: str, python: str) -> str:
    """Why there is no set of wheels, or nothing."""
    command = ["uv", "pip", "compile", ROOT / "pyproject.toml", "--constraint", CONSTRAINTS]
    command += ["--only-binary=:all:", f"--python-platform={target}", f"--python-version={python}"]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": f"{OLDEST_MACOS}.0"}
    done = subprocess.run([*map(str, command), "--quiet"], env=environment, capture_output=True)
    return done.stderr.decode(errors="replace") if done.returncode else ""


def main() -> int:
    if not shutil.which("uv"):
        sys.exit("This needs uv: pip install uv")
    failed = False
    for (system, target), python in product(SYSTEMS.items(), PYTHONS):
        reason = problem(target, python)
        print(f"{system}, Python {python}: {reason or 'all wheels'}", flush=True)
        failed |= bool(reason)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
