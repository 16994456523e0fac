# pyinstaller packaging/upright360.spec, in an environment that has the package installed
# (not as editable, which hides it from PyInstaller).
import shutil
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs, collect_submodules

from upright360 import app, resources

sys.path.append(SPECPATH)
import desktop
from notices import write_notices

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
    # Libraries would bring these along wherever they are installed, and we use none of them.
    excludes=["dask", "matplotlib", "pytest", "readline", "scipy", "tkinter", "triton"],
)
# The system's OpenGL driver needs the system's own copies of these.
analysis.binaries = [
    entry for entry in analysis.binaries if not entry[0].startswith(("libstdc++.", "libgcc_s.", "libgbm."))
]

notices = Path(workpath, "notices")
shutil.rmtree(notices, ignore_errors=True)
write_notices(
    notices,
    [source for _, source, _ in analysis.pure + analysis.binaries + analysis.datas if source],
    [source for _, source, kind in analysis.binaries if kind == "BINARY" and "site-packages" not in source],
)

modules = PYZ(analysis.pure)
icon = None if sys.platform == "linux" else desktop.draw_icon(Path(workpath))


def program(name, console):
    return EXE(modules, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=icon)


if sys.platform == "darwin":
    # All that it holds goes in before it is signed. Its program also serves a terminal.
    parts = program("upright360", False), analysis.binaries, analysis.datas, Tree(str(notices))
    BUNDLE(
        COLLECT(*parts, name="upright360"),
        name="upright360.app",
        icon=icon,
        bundle_identifier="upright360.app",
        info_plist=desktop.INFO_PLIST,
    )
else:
    programs = [program("upright360", True)]
    if sys.platform == "win32":  # where a program either opens a console or cannot print
        programs.append(program("upright360-window", False))
    bundle = Path(COLLECT(*programs, analysis.binaries, analysis.datas, name="upright360").name)
    shutil.copytree(notices, bundle, dirs_exist_ok=True)
    (desktop.add_for_windows if sys.platform == "win32" else desktop.add_for_linux)(bundle)
