"""Times the paper's network in batched PyTorch beside the engine, and checks that they agree.

Both get the same tensor and weights, and neither refines its angles. In the PyTorch version, tables
that all blocks share turn a layer into two large products and one batched Cholesky inverse. It
serves arrays in which no lag repeats.
"""

import argparse
import json
import math
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import sparsedoa
import torch
from torch import Tensor

POSITIONS = [0, 1, 8, 11, 13, 17]
ANGLES_DEG = [-19.87, 5.45, 30.32]
SNAPSHOT_COUNT = 60
JITTER = 1e-5
PERIOD = 2  # of u
PEAK_SUPPRESSION_RADIUS = 1.3 / POSITIONS[-1]  # as in kernels/network/peaks.hpp
PEAK_WINDOW_RADIUS = 1 / POSITIONS[-1]
# In float64 both give the same angles to 1e-10 deg. In float32, s is a sum of terms up to 1e6 times
# larger than itself at a peak, so the angles depend on the order of that sum.
TOLERANCE_DEG = 0.005
MIN_AGREEMENT_RATE = 0.99


class Network:
    """The unfolded network, from snapshots to angles."""

    def __init__(self, weights: Path, grid_deg: Tensor) -> None:
        self.weights = json.loads(weights.read_text())
        u = torch.sin(torch.deg2rad(grid_deg))
        x = torch.tensor(POSITIONS, dtype=u.dtype, device=u.device)
        self.far, self.near = torch.tril_indices(len(x), len(x), -1, device=u.device)
        lag = x[self.far] - x[self.near]
        e = torch.exp(-1j * math.pi * torch.outer(u, lag))
        a, d = (torch.cat([c.real, c.imag], 1) for c in (e, -1j * math.pi * lag * e))

        def compute_outer_products(left: Tensor, right: Tensor) -> Tensor:
            return (left[:, :, None] * right[:, None, :]).flatten(1)

        self.dictionary = torch.cat([a, d]).float()
        mixed = compute_outer_products(a, d) + compute_outer_products(d, a)
        products = [compute_outer_products(a, a), mixed, compute_outer_products(d, d)]
        self.products = torch.cat(products).float()
        self.u = u.float()
        self.half_cell = torch.gradient(u)[0].float() / 2
        self.identity = torch.eye(a.shape[1], device=u.device)

    def __call__(self, samples: Tensor, source_count: int) -> Tensor:
        z, w = self.compute_observation(samples)
        gamma = self.u.new_full((len(samples), len(self.u)), self.weights["first_gamma"])
        delta = mean = torch.zeros_like(gamma)
        for layer in self.weights["layers"]:
            noise = layer["noise_gain"] / samples.shape[2] + layer["noise_floor"]
            gamma, delta, mean = self.run_layer(layer, z, noise * w, gamma, delta)
        return self.find_peaks(gamma, delta, mean, source_count)

    def compute_observation(self, samples: Tensor) -> tuple[Tensor, Tensor]:
        """The entries of R below its diagonal, and their covariance for one snapshot."""
        r = samples @ samples.mH
        r = r / r.diagonal(dim1=1, dim2=2).real.mean(1)[:, None, None]
        entries = r[:, self.far, self.near]
        r.diagonal(dim1=1, dim2=2).add_(self.weights["loading"])
        far, near = r[:, self.far], r[:, self.near].conj()
        h = far[:, :, self.far] * near[:, :, self.near]
        pseudo = far[:, :, self.near] * near[:, :, self.far]
        top = torch.cat([(h + pseudo).real, (pseudo - h).imag], 2)
        bottom = torch.cat([(h + pseudo).imag, (h - pseudo).real], 2)
        return torch.cat([entries.real, entries.imag], 1), torch.cat([top, bottom], 1) / 2

    def run_layer(
        self, layer: dict[str, float], z: Tensor, w: Tensor, gamma: Tensor, delta: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """One layer: the next gamma and delta, and the posterior mean."""
        moments = torch.cat([gamma, gamma * delta, gamma * delta**2], 1)
        matrix = torch.addmm(w.flatten(1), moments, self.products).view_as(w)
        diagonal = matrix.diagonal(dim1=1, dim2=2)
        diagonal += JITTER / 2 * (diagonal + diagonal.roll(len(self.far), 1))
        factor = torch.linalg.cholesky_ex(matrix).L
        root = torch.linalg.solve_triangular(factor, self.identity.expand_as(w), upper=False)
        inverse = root.mT @ root
        aa, ad, v = (inverse.flatten(1) @ self.products.T).chunk(3, 1)
        az, q_derivative = ((inverse @ z[:, :, None])[:, :, 0] @ self.dictionary.T).chunk(2, 1)
        q = az + delta * q_derivative
        s = (aa + delta * (ad + delta * v)).clamp(min=1e-6)
        t = ad / 2 + delta * v

        well_determinedness = (gamma * s).clamp(max=1 - 1e-6)
        mean = gamma * q
        variance = gamma * (1 - well_determinedness)
        orthogonal_norm = torch.maximum(v - t**2 / s, 1e-4 * v)
        curvature = (mean**2 + layer["delta_damping"] * variance) * orthogonal_norm
        newton_step = mean * (q_derivative - q * t / s) / curvature.clamp(min=1e-18)
        target = (((delta + newton_step) / self.half_cell) ** 2).clamp(max=16)

        ratio = q**2 / s * torch.where(q < 0, layer["negative_gain"], 1.0)
        exponent = layer["log_gain"] + layer["gamma_power"] * gamma.log()
        exponent += layer["ratio_power"] * (ratio + (layer["ratio_floor"] + 1e-20)).log()
        exponent += (
            layer["share_power"] * well_determinedness.log()
            + layer["share_gain"] * well_determinedness
        )
        exponent += layer["offset_gain"] * (delta / self.half_cell) ** 2
        exponent += layer["target_gain"] * target
        gamma = torch.lerp(exponent.clamp(max=10).exp(), mean**2 + variance, layer["em_share"])
        delta = layer["delta_keep"] * delta + layer["delta_step"] * newton_step
        max_offset = layer["delta_reach"] * self.half_cell
        return gamma.clamp(1e-11, 20), delta.clamp(-max_offset, max_offset), mean

    def find_peaks(self, gamma: Tensor, delta: Tensor, mean: Tensor, source_count: int) -> Tensor:
        """The highest local maxima, each of which attenuates those near it, as angles."""
        root, positions = gamma.sqrt(), self.u + delta
        before, after = root.roll(1, 1), root.roll(-1, 1)
        heights = (before + root + after) * ((root > before) & (root >= after))
        selected = []
        for _ in range(source_count):
            selected.append(positions.gather(1, heights.argmax(1, keepdim=True)))
            heights *= ((positions - selected[-1]).abs() / PEAK_SUPPRESSION_RADIUS).clamp(max=1)
        peaks = torch.cat(selected, 1)

        def compute_offsets(u: Tensor) -> Tensor:
            """Returns the offsets from each peak, wrapped to within half a period."""
            offsets = u[:, None, :] - peaks[:, :, None]
            return offsets - PERIOD * (offsets / PERIOD).round()

        midpoints, offsets = compute_offsets(peaks) / 2, compute_offsets(positions)
        low = (
            midpoints.where(midpoints < 0, -PEAK_WINDOW_RADIUS)
            .amax(2, keepdim=True)
            .clamp(min=-PEAK_WINDOW_RADIUS)
        )
        high = (
            midpoints.where(midpoints > 0, PEAK_WINDOW_RADIUS)
            .amin(2, keepdim=True)
            .clamp(max=PEAK_WINDOW_RADIUS)
        )
        weights = mean.clamp(min=0)[:, None, :] * ((offsets > low) & (offsets < high))
        u = peaks + (weights * offsets).sum(2) / (weights.sum(2) + 1e-12)
        u -= PERIOD * (u / PERIOD).round()
        return torch.rad2deg(u.clamp(-1, 1).asin()).sort().values


def simulate_paper_scene(block_count: int, device: str) -> Tensor:
    """(blocks, sensors, snapshots) at 20 dB."""
    torch.manual_seed(1)
    sines = torch.tensor(ANGLES_DEG, device=device).deg2rad().sin()
    steering = torch.exp(-1j * math.pi * torch.tensor(POSITIONS, device=device)[:, None] * sines)
    signals, noise = (
        torch.randn(block_count, row_count, SNAPSHOT_COUNT, dtype=torch.complex64, device=device)
        for row_count in (len(ANGLES_DEG), len(POSITIONS))
    )
    return steering @ signals + 0.1 * noise


def measure_min_seconds(function: Callable[[], np.ndarray]) -> tuple[float, np.ndarray]:
    """Returns the best time of three runs after a warm-up, and the angles in host memory."""
    angles = function()
    min_seconds = math.inf
    for _ in range(3):
        start = time.perf_counter()
        function()
        min_seconds = min(min_seconds, time.perf_counter() - start)
    return min_seconds, angles


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path, help="such as weights/paper.json")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--blocks", type=int, default=1 << 19)
    parser.add_argument("--chunk", type=int, default=1 << 15, help="blocks at once in PyTorch")
    arguments = parser.parse_args()

    torch.set_float32_matmul_precision("highest")  # no TF32, as in the engine
    samples = simulate_paper_scene(arguments.blocks, arguments.device)
    engine = sparsedoa.Estimator(
        POSITIONS, sources=3, refine=False, weights=arguments.weights, device=arguments.device
    )
    network = Network(arguments.weights, torch.tensor(engine.grid_deg, device=arguments.device))

    def run_pytorch() -> np.ndarray:
        chunks = samples.split(arguments.chunk)
        return torch.cat([network(chunk, 3) for chunk in chunks]).cpu().numpy()

    runs = {
        "PyTorch": measure_min_seconds(run_pytorch),
        engine.backend: measure_min_seconds(lambda: engine.estimate(samples).angles),
    }
    for name, (seconds, angles) in runs.items():
        rmse = np.sqrt(np.mean((angles - ANGLES_DEG) ** 2))
        print(f"{name:<40}{arguments.blocks / seconds:>12,.0f} blocks/s   RMSE {rmse:.4f} deg")
    (pytorch_seconds, pytorch_angles), (seconds, angles) = runs.values()
    agreement_rate = np.mean(np.abs(pytorch_angles - angles) < TOLERANCE_DEG)
    print(f"{pytorch_seconds / seconds:.1f} x PyTorch")
    print(f"{agreement_rate:.2%} of angles agree to {TOLERANCE_DEG} deg")
    return 0 if agreement_rate >= MIN_AGREEMENT_RATE else 1


if __name__ == "__main__":
    sys.exit(main())
