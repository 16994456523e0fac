import numpy as np
import pytest
import torch

from tests import scenes
from upright360.engine.sphere.tilt import Tilt
from upright360.engine.upright.leveller import Leveller
from upright360.engine.upright.model import load_model
from upright360.engine.upright.network.runner import Runner
from upright360.engine.upright.network.upright_network import UprightNetwork
from upright360.resources import LEVELLING_WEIGHTS

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no NVIDIA GPU")


def test_a_failing_accelerator_hands_over_to_the_cpu_and_says_so(monkeypatch, caplog):
    network, views = load_model(LEVELLING_WEIGHTS).network, [scenes.room(256)]
    expected = Runner(network, torch.device("cpu"))(views).matrix
    runner = Runner(network, torch.device("mps"))

    def out_of_memory(*_):
        raise torch.OutOfMemoryError("Out of memory. Tried to allocate 2 GiB")

    monkeypatch.setattr(UprightNetwork, "to", out_of_memory)
    assert all(torch.equal(runner(views).matrix, expected) for _ in range(2))
    assert runner.device_name == "CPU (the GPU failed)"
    assert caplog.messages == [
        "The GPU (Apple MPS) failed (Out of memory), so the work goes on with the CPU."
    ]


@pytest.mark.cuda
@needs_cuda
def test_cuda_in_half_precision_agrees_with_the_cpu(leveller):
    on_gpu = Leveller("cuda")
    for angles in np.random.default_rng(1).uniform(-90, 90, (6, 2)):
        image = scenes.photograph(Tilt.from_angles(*angles))
        assert (
            on_gpu.estimate_pixels(image).tilt.angle_to(leveller.estimate_pixels(image).tilt) < 0.05
        )
    assert on_gpu.device_name.startswith("GPU")


@pytest.mark.cuda
@needs_cuda
def test_a_full_gpu_hands_over_to_the_cpu(leveller):
    image, on_gpu = scenes.photograph(), Leveller("cuda")
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(1e-6)
    try:
        assert on_gpu.estimate_pixels(image).tilt == leveller.estimate_pixels(image).tilt
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert on_gpu.device_name.startswith("CPU")
