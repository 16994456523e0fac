import runpy
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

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


@pytest.fixture
def machine(monkeypatch):
    """Stands in for nvidia-smi, the environment's Python and pip."""
    machine = SimpleNamespace(cards=None, torch="", index_answers=True, installs=[])

    def run(command, **_):
        if command[0] == "nvidia-smi":
            return SimpleNamespace(stdout=machine.cards)
        if command[1] == "-c":
            return SimpleNamespace(stdout=machine.torch)
        machine.installs.append(command)
        return SimpleNamespace(returncode=int(not machine.index_answers))

    monkeypatch.setattr(subprocess, "run", run)
    monkeypatch.setattr("shutil.which", lambda name: None if machine.cards is None else name)
    monkeypatch.setattr("sys.platform", "win32")
    return machine


PINNED = SCRIPT["pinned_torch"]()


@pytest.mark.parametrize(
    ("cards", "build"),
    [
        (None, "cpu"),
        ("NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.\n", "cpu"),
        ("581.15, 8.9\n", "cu130"),
        ("580.65.06, 12.0\n", "cu130"),
        ("560.94, 8.6\n", "cu126"),
        ("581.15, 6.1\n", "cu126"),
        ("581.15, 6.1\n581.15, 8.6\n", "cu130"),
        ("572.16, 12.0\n", "cpu"),
        ("470.256.02, 3.5\n", "cpu"),
    ],
)
def test_torch_is_the_build_that_suits_the_card(machine, cards, build):
    machine.cards = cards
    SCRIPT["install_torch"]()
    (command,) = machine.installs
    assert command[command.index("--index-url") + 1].endswith(f"/{build}")
    assert command[-2:] == [f"torch=={PINNED}+{build}", "torchvision"]


def test_the_cuda_builds_are_those_that_the_pinned_torch_knows():
    if torch.__version__.partition("+")[0] != PINNED:
        pytest.skip("another torch")
    for build, (_, lowest, highest) in SCRIPT["CUDA_BUILDS"].items():
        served = torch.cuda.PYTORCH_RELEASES_CODE_CC[f"{build[2:4]}.{build[4:]}"]["x86_64"]
        assert (min(served), max(served) // 10) == (lowest * 10, int(highest))


def test_an_index_out_of_reach_is_named_and_stops_nothing(machine, capsys):
    machine.index_answers = False
    SCRIPT["install_torch"]()
    assert "/cpu, so its default build is used" in capsys.readouterr().err


def test_a_mac_and_a_torch_of_the_users_choice_are_left_alone(machine, monkeypatch):
    machine.torch = f"{PINNED}+rocm7.1\n"
    SCRIPT["install_torch"]()
    machine.torch = ""
    monkeypatch.setattr("sys.platform", "darwin")
    SCRIPT["install_torch"]()
    assert machine.installs == []


@pytest.mark.parametrize(("release", "processor"), [("13.6.1", "arm64"), ("15.2", "x86_64")])
def test_a_mac_below_the_floor_is_told_before_any_download(release, processor, monkeypatch):
    monkeypatch.setattr("platform.mac_ver", lambda: (release, (), processor))
    with pytest.raises(SystemExit, match="Apple silicon, macOS 14 or newer"):
        SCRIPT["require_supported_machine"]()
    monkeypatch.setattr("platform.mac_ver", lambda: ("14.0", (), "arm64"))
    SCRIPT["require_supported_machine"]()
