"""Gathers the licences of all that a bundle holds."""

import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable
from importlib.metadata import Distribution, distributions
from pathlib import Path

from upright360 import resources

_NOTICE = re.compile(r"licen[cs]e|copying|copyright|notice|patents|authors", re.IGNORECASE)
_CODE = ".py", ".pyc", ".pyi", ".h", ".so", ".pyd"


def write_notices(folder: Path, held: Iterable[str], system_libraries: Iterable[str]) -> None:
    """`held` is the source of every file in the bundle."""
    texts, sources = folder / "licences", set(map(Path, held))
    shutil.copytree(Path(__file__).with_name("licences"), texts, dirs_exist_ok=True)
    shutil.copy(resources.FOLDER / "CREDITS.md", folder)
    lines = ["The texts are in the folder `licences`; its README names the libraries within.", ""]
    for package in sorted(distributions(), key=lambda package: package.name.lower()):
        files = package.files or []
        if any(Path(file.locate()) in sources for file in files):
            lines.append(f"{package.name} {package.version}: {_licence(package)}")
            for file in files:
                if _NOTICE.search(str(file)) and file.suffix not in _CODE:
                    _copy(Path(file.locate()), texts / package.name / file)
    lines += ["", "Python itself (PSF-2.0), and these libraries of the system that built this:"]
    for home in (sysconfig.get_path("stdlib"), sys.base_prefix):
        _copy(Path(home, "LICENSE.txt"), texts / "Python.txt")
    libraries = sorted(map(Path, system_libraries))
    lines += [library.name for library in libraries]
    for name in _debian_packages(libraries):
        _copy(Path("/usr/share/doc", name, "copyright"), texts / "system" / f"{name}.txt")
    (folder / "LICENCES.txt").write_text("\n".join(lines) + "\n", "utf-8")


def _licence(package: Distribution) -> str:
    facts = package.metadata
    named = [c.rpartition(" :: ")[2] for c in facts.get_all("Classifier", []) if "License" in c]
    licence = facts.get("License-Expression") or ", ".join(named) or facts.get("License")
    return (licence or "see its files").splitlines()[0]


def _debian_packages(libraries: list[Path]) -> set[str]:
    if not (libraries and shutil.which("dpkg-query")):
        return set()
    search = ["dpkg-query", "--search", *(f"*/{library.name}" for library in libraries)]
    listing = subprocess.run(search, capture_output=True, text=True).stdout
    return set(re.findall(r"^[a-z0-9.+-]+(?=[:,])", listing, re.MULTILINE))


def _copy(source: Path, destination: Path) -> None:
    if source.is_file():
        destination.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, destination)
