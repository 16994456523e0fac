import runpy
import subprocess
from pathlib import Path

import pytest

SCRIPT = runpy.run_path(str(Path(__file__).resolve().parents[1] / "packaging" / "bootstrap.py"))


@pytest.fixture
def commands(monkeypatch):
    """A Debian terminal of an ordinary user, where one library is missing and one was renamed."""
    names = set(SCRIPT["APP_PACKAGES"].split()) - {"libegl1", "libglib2.0-0"}
    listing = [f"installed {name} " for name in names]
    listing += ["config-files libegl1 ", "installed libglib2.0-0t64 libglib2.0-0 (= 2.84), other"]
    run = []
    monkeypatch.setattr(subprocess, "check_output", lambda *_, **__: "\n".join(listing))
    monkeypatch.setattr(subprocess, "run", lambda command, **_: run.append(command))
    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setattr("os.geteuid", lambda: 1000, raising=False)
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    return run


def test_sudo_installs_just_what_is_missing_after_a_yes(commands, monkeypatch):
    monkeypatch.setattr("builtins.input", lambda _: "y")
    SCRIPT["install_system_packages"](testing=False)
    assert [command[0] for command in commands] == ["sudo", "sudo"]
    assert commands[1][-2:] == ["--no-install-recommends", "libegl1"]


def test_sudo_is_never_run_without_a_yes(commands, monkeypatch, capsys):
    monkeypatch.setattr("builtins.input", lambda _: "")
    SCRIPT["install_system_packages"](testing=False)
    assert commands == []
    assert "sudo apt-get install" in capsys.readouterr().out
