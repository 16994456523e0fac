import os
import subprocess
import sys

from upright360.resources import SAMPLE

AUTOMATIC = """
import sys
from upright360.app.cli import main

assert main() == 0
assert not {"timm", "torchvision", "sympy", "PySide6", "numba"} & set(sys.modules)
import torch

if hasattr(torch.backends, "python_native"):
    assert not torch.backends.python_native.get_dsl_operations("triton")
"""


def test_an_automatic_level_needs_neither_timm_nor_a_compiler(tmp_path):
    words = ["level", SAMPLE, "-o", tmp_path / "level.jpg"]
    environment = {k: v for k, v in os.environ.items() if k != "TORCH_DISABLE_NATIVE_JIT"}
    subprocess.run([sys.executable, "-c", AUTOMATIC, *words], check=True, env=environment)


LEAVING = """
import atexit, sys, threading
from upright360.app.process import with_quick_exit

class Left:
    def __del__(self, say=print):
        say("taken apart")

def work():
    atexit.register(print, "handler")
    threading.Timer(0.05, print, ["thread"]).start()
    return 3

left = Left()
sys.exit(with_quick_exit(work))
"""


def test_the_quick_exit_loses_no_thread_handler_output_or_status():
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONUNBUFFERED"}
    command = [sys.executable, "-c", LEAVING]
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert (done.returncode, done.stdout.split()) == (3, ["thread", "handler"])
