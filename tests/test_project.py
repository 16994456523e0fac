"""The layout's own rules."""

import ast
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = ("app", "engine", "resources")


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_keep_to_their_layers(tmp_path):
    for name in FOLDERS:
        code_only = shutil.ignore_patterns("*.safetensors", "__pycache__")
        shutil.copytree(ROOT / name, tmp_path / "upright360" / name, ignore=code_only)
    linter = shutil.which("lint-imports", path=Path(sys.executable).parent)
    command = [linter, "--no-cache", "--config", ROOT / "pyproject.toml"]
    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "3 kept, 0 broken" in done.stdout, done.stdout + done.stderr


def test_the_layers_are_those_of_the_docs_and_leave_no_folder_out():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["importlinter"]
    enforced = [
        re.findall(r"upright360\.([\w.]+)", layer) for layer in contracts["contracts"][0]["layers"]
    ]
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    table = page.partition("## Where things are")[2].partition("\n## ")[0]
    stated = [
        [name.replace("/", ".") for name in re.findall(r"`([\w/]+?)(?:/|\.py)`", cell)]
        for cell in re.findall(r"^\| (`[^|]+)", table, re.MULTILINE)
    ]
    assert enforced[::-1] == stated
    folders = {
        ".".join(path.parts[-3:-1])
        for name in FOLDERS
        for path in (ROOT / name).glob("*/__init__.py")
    }
    assert folders <= {name for row in stated for name in row}


def test_one_module_of_the_app_knows_threads():
    threads = re.compile(
        r"threading|concurrent|multiprocessing|PySide6\.QtCore\.(QThread|QRunnable)"
    )
    users = [
        p.name for p in (ROOT / "app").rglob("*.py") if any(map(threads.match, imported_by(p)))
    ]
    assert users == ["workers.py"]


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")], ids=lambda p: p.name
)
def test_links_in_the_docs_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
