# pyinstaller packaging/upright360.spec, in an environment that has the package installed
# (not as editable, which hides it from PyInstaller).
import shutil
import sys
from importlib.metadata import distribution, distributions
from pathlib import Path

from PyInstaller.utils.hooks import (
    collect_data_files,
    collect_dynamic_libs,
    collect_submodules,
    copy_metadata,
)

from upright360 import app, resources

analysis = Analysis(
    [str(Path(app.__file__).with_name("__main__.py"))],
    # torchvision loads its operators by path, and cannot be imported without them.
    binaries=collect_dynamic_libs("torchvision", search_patterns=["*.so", "*.pyd", "*.dll"]),
    datas=[
        *collect_data_files("upright360.resources"),
        *(
            (page, Path("upright360/docs") / page.parent.relative_to(resources.MANUAL.parent))
            for pattern in ("*.md", "benchmarks/*.md", "images/*")
            for page in resources.MANUAL.parent.glob(pattern)
        ),
        *collect_data_files("upright360.engine"),
        *collect_data_files("rasterio"),
    ],
    # Commands, public names and codecs are imported by name, on first need.
    hiddenimports=[
        module
        for package in ("upright360.app", "upright360.engine", "attr", "attrs", "imagecodecs", "rasterio")
        for module in collect_submodules(package)
    ],
    # numba keys its cache of compiled loops by their source files.
    module_collection_mode={"upright360.engine.terrain": "py"},
    hooksconfig={"matplotlib": {"backends": ["Agg", "pdf", "svg"]}},
    excludes=["readline", "tkinter", "triton"],
)
# The system's OpenGL driver needs the system's own copies of these.
analysis.binaries = [
    entry for entry in analysis.binaries if not entry[0].startswith(("libstdc++.", "libgcc_s.", "libgbm."))
]
program = EXE(PYZ(analysis.pure), analysis.scripts, exclude_binaries=True, name="upright360")
bundle = Path(COLLECT(program, analysis.binaries, analysis.datas, name="upright360").name)


def write_licences() -> None:
    """A list of everything in the bundle, with the licence files that each package ships."""
    held = {source for _, source, _ in analysis.pure + analysis.binaries}
    packages = {
        package.name
        for package in distributions()
        if any(str(file.locate()) in held for file in package.files or ())
    }
    lines = ["Python packages; their licence texts are in the folder `licences`."]
    for name in sorted(packages, key=str.lower):
        facts = distribution(name).metadata
        classified = [c.rpartition(" :: ")[2] for c in facts.get_all("Classifier", []) if "License" in c]
        licence = facts.get("License-Expression") or ", ".join(classified) or facts.get("License")
        lines.append(f"  {name} {facts['Version']}: {(licence or 'see its files').splitlines()[0]}")
        for source, folder in copy_metadata(name):
            shutil.copytree(source, bundle / "licences" / folder, dirs_exist_ok=True)
    lines.append("\nPython itself (PSF-2.0), and these libraries of the system that built this:")
    lines += sorted(
        f"  {name}"
        for name, source, kind in analysis.binaries
        if kind == "BINARY" and "site-packages" not in source
    )
    (bundle / "LICENCES.txt").write_text("\n".join(lines) + "\n", "utf-8")


write_licences()
shutil.copy(resources.FOLDER / "CREDITS.md", bundle)
if sys.platform == "linux":
    shutil.copy(resources.ICON, bundle / "upright360.svg")
    for name in ("upright360.desktop", "add-to-desktop.sh"):
        shutil.copy(Path(SPECPATH, name), bundle)
