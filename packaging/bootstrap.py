"""Sets up `.venv` and the system libraries if need be, then opens the app or runs the tests.

python3 packaging/bootstrap.py app [ARGUMENTS FOR upright360]
python3 packaging/bootstrap.py test [ARGUMENTS FOR pytest]
python3 packaging/bootstrap.py system    (only the system packages, as for the tests)
"""

import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
CONSTRAINTS = ROOT / "packaging" / "constraints.txt"
PIP = [str(PYTHON), "-m", "pip", "install", "--constraint", str(CONSTRAINTS)]
TORCH_INDEX = os.environ.get("UPRIGHT360_TORCH_INDEX", "https://download.pytorch.org/whl")
OLDEST_MACOS = 14

# The pinned torch's CUDA builds: the oldest driver, and the compute capabilities, that each serves.
CUDA_BUILDS = {"cu130": (580, 7.5, 12.9), "cu126": (528, 5.0, 9.0)}

# What Qt's X11 plugin, OpenGL and the raster libraries load from the system.
APP_PACKAGES = """
    fonts-dejavu-core libdbus-1-3 libegl1 libexpat1 libfontconfig1 libgl1 libgl1-mesa-dri
    libglib2.0-0 libx11-xcb1 libxcb-cursor0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1
    libxcb-randr0 libxcb-render-util0 libxcb-shape0 libxcb-xkb1 libxkbcommon-x11-0
"""
# A virtual display, and the independent programs that the tests check against.
TEST_PACKAGES = "ffmpeg hugin-tools libimage-exiftool-perl xauth xvfb"


def missing_packages(wanted: list[str]) -> list[str]:
    fields = "${db:Status-Status} ${Package} ${Provides}\n"
    listing = subprocess.check_output(["dpkg-query", "--show", "--showformat", fields], text=True)
    # A renamed package, such as libglib2.0-0t64, provides its old name.
    rows = [line.replace(",", " ").split() for line in listing.splitlines()]
    present = {name for row in rows if row[0] == "installed" for name in row[1:]}
    return [name for name in wanted if name not in present]


def install_system_packages(testing: bool) -> None:
    if not shutil.which("apt-get"):
        return
    wanted = APP_PACKAGES.split() + (TEST_PACKAGES.split() if testing else [])
    if not find_spec("ensurepip"):
        wanted.append(f"python3.{sys.version_info.minor}-venv")
    if not (missing := missing_packages(wanted)):
        return
    install = ["apt-get", "install", "--yes", "--no-install-recommends", *missing]
    prefix = ["env", "DEBIAN_FRONTEND=noninteractive"]
    if os.geteuid() != 0:
        print("Some system packages are missing. This would install them:\n  sudo", *install)
        if not (shutil.which("sudo") and sys.stdin.isatty() and agreed("Run it now? [y/N] ")):
            print("Going on without them.")
            return
        prefix.insert(0, "sudo")
    subprocess.run([*prefix, "apt-get", "update"], check=True)
    subprocess.run([*prefix, *install], check=True)


def agreed(question: str) -> bool:
    return input(question).strip().lower() in ("y", "yes")


def nvidia_cards() -> list[tuple[int, float]]:
    """Each one's driver version and compute capability."""
    if not (program := shutil.which("nvidia-smi")):
        return []
    query = [program, "--query-gpu=driver_version,compute_cap", "--format=csv,noheader"]
    listing = subprocess.run(query, capture_output=True, text=True, errors="replace").stdout
    rows = re.findall(r"^(\d+)\.[\d.]+, (\d+\.\d+)$", listing, re.MULTILINE)
    return [(int(driver), float(capability)) for driver, capability in rows]


def torch_build() -> str:
    cards = nvidia_cards()
    for build, (oldest_driver, lowest, highest) in CUDA_BUILDS.items():
        if any(driver >= oldest_driver and lowest <= card <= highest for driver, card in cards):
            return build
    if cards:
        say("The NVIDIA card or its driver is too old for torch, so the CPU will do the work.")
    return "cpu"


def install_torch() -> None:
    """PyPI's build has CUDA on Linux and lacks it on Windows, whatever the machine holds.

    A Mac has only one build, and one that is already in the environment is the user's choice.
    """
    version = pinned_torch()
    if sys.platform == "darwin" or has_torch(version):
        return
    build = torch_build()
    index = f"{TORCH_INDEX}/{build}"
    # What they depend on comes from the default index, with everything else.
    options = ["--index-url", index, "--no-deps", "--retries", "2"]
    command = [*PIP, *options, f"torch=={version}+{build}", "torchvision"]
    if subprocess.run(command, stdout=sys.stderr).returncode:
        say(
            f"torch's {build} build could not be had from {index}, so its default build is used: "
            "about 5 GB with CUDA on Linux, and without CUDA on Windows. "
            "To try again, delete the folder .venv."
        )


def pinned_torch() -> str:
    return CONSTRAINTS.read_text().partition("torch==")[2].split()[0]


def has_torch(version: str) -> bool:
    ask = "from importlib.metadata import version; print(version('torch'))"
    installed = subprocess.run([PYTHON, "-c", ask], capture_output=True, text=True).stdout
    return installed.strip().partition("+")[0] == version


def say(sentence: str) -> None:
    print(sentence, file=sys.stderr)


def require_supported_machine() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("upright360 needs Python 3.11 or newer.")
    release, _, processor = platform.mac_ver()
    if release and (processor != "arm64" or int(release.split(".")[0]) < OLDEST_MACOS):
        sys.exit(
            f"On a Mac, torch needs Apple silicon, macOS {OLDEST_MACOS} or newer, and a Python "
            f"built for it. This Python reports macOS {release} on {processor}."
        )


def install_project(testing: bool) -> None:
    """Does nothing when the environment already matches the project's requirements."""
    requirements = (ROOT / "pyproject.toml").read_bytes() + CONSTRAINTS.read_bytes() + bytes(ROOT)
    stamp = VENV / f"ready-{hashlib.sha256(requirements).hexdigest()[:16]}"
    if stamp.exists() and (not testing or stamp.read_text() == "test"):
        return
    if not (VENV / "pyvenv.cfg").exists() or not shutil.which("pip", path=PYTHON.parent):
        subprocess.run([sys.executable, "-m", "venv", VENV], check=True)
    project = ".[test]" if testing else "."
    install_torch()
    subprocess.run([*PIP, "--editable", project], cwd=ROOT, check=True, stdout=sys.stderr)
    stamp.write_text("test" if testing else "app")


def main(words: list[str]) -> int:
    if not words or words[0] not in ("app", "test", "system"):
        sys.exit(__doc__)
    require_supported_machine()
    testing = words[0] != "app"
    try:
        install_system_packages(testing)
        if words[0] == "system":
            return 0
        install_project(testing)
    except subprocess.CalledProcessError as error:
        sys.exit(f"Set-up stopped, because this failed: {' '.join(map(str, error.cmd))}")
    if not testing:
        return subprocess.call([str(PYTHON), "-P", "-m", "upright360.app", *words[1:]])
    command = [str(PYTHON), "-m", "pytest", *words[1:]]
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        if not shutil.which("xvfb-run"):
            sys.exit("The window's tests need a display, or Xvfb to stand in for one.")
        command = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1440x900x24", *command]
    return subprocess.call(command, cwd=ROOT)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
