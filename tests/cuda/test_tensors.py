"""PyTorch, CuPy and JAX tensors on a real GPU. tools/gpu.sh runs this file."""

import os

import numpy as np
import pytest
import sparsedoa
import torch

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

ANGLES = [-19.87, 5.45, 30.32]
SAMPLES = sparsedoa.simulate("mha6", angles=ANGLES, blocks=1000, seed=1).samples


@pytest.fixture
def estimator():
    return sparsedoa.Estimator("mha6", sources=3)


def assert_true_angles(angles):
    np.testing.assert_allclose(angles, np.tile(ANGLES, (len(SAMPLES), 1)), atol=0.3)


@pytest.mark.parametrize("device_index", range(torch.cuda.device_count()))
def test_torch_on_a_side_stream(estimator, device_index):
    source = torch.from_numpy(SAMPLES).cuda(device_index)
    assert_true_angles(estimator.estimate(source).angles)
    stream = torch.cuda.Stream(device_index)
    with torch.cuda.stream(stream):
        for _ in range(2):  # the first pass loads kernels, which synchronizes
            stream.synchronize()
            samples = torch.zeros_like(source)
            torch.cuda._sleep(10**9)
            samples.copy_(source)
            angles = torch.from_dlpack(estimator.estimate(samples, on_device=True).angles)
            samples.zero_()
        assert not stream.query(), "the call synchronized"
        assert angles.device == source.device
        assert_true_angles(angles.cpu())


def test_torch_graph_capture(estimator):
    samples = torch.zeros(SAMPLES.shape, dtype=torch.complex64, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        angles = torch.from_dlpack(estimator.estimate(samples, on_device=True).angles).clone()
    graph.replay()
    assert angles.isnan().all()
    samples.copy_(torch.from_numpy(SAMPLES))
    graph.replay()
    assert_true_angles(angles.cpu())


def test_cupy(estimator):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        result = estimator.estimate(cupy.asarray(SAMPLES), on_device=True)
    assert_true_angles(cupy.from_dlpack(result.angles).get())


def test_jax(estimator):
    jnp = pytest.importorskip("jax.numpy")
    result = estimator.estimate(jnp.asarray(SAMPLES), on_device=True)
    assert_true_angles(np.asarray(jnp.from_dlpack(result.angles)))
