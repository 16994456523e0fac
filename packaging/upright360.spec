# Build with packaging/build_bundle.py, which installs the package where PyInstaller can see it.
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules

from upright360.app import __file__ as app_file

analysis = Analysis(
    [str(Path(app_file).with_name("__main__.py"))],
    datas=collect_data_files("upright360.resources"),
    # Commands, public names and codecs are imported by name, on first need.
    hiddenimports=[
        module
        for package in ("upright360.app", "upright360.engine", "imagecodecs", "rasterio")
        for module in collect_submodules(package)
    ],
    excludes=["tkinter", "triton", "pytest", "hypothesis", "mypy", "dask", "distributed"],
)
program = EXE(PYZ(analysis.pure), analysis.scripts, exclude_binaries=True, name="upright360")
folder = COLLECT(program, analysis.binaries, analysis.datas, name="upright360")
