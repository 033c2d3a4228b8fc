"""Times batched MUSIC and Capon in PyTorch on the paper scene at 20 dB, with K given.

Usage: torch_peers.py [DEVICE [BLOCKS]]. Input and results stay in device memory. The best of
several chunk sizes is reported.
"""

import math
import sys
import time
from collections.abc import Callable

import torch

POSITIONS = (0, 1, 8, 11, 13, 17)
ANGLES_DEG = (-19.87, 5.45, 30.32)
SNAPSHOT_COUNT = 60
NOISE_AMPLITUDE = 0.1
MISS_DEG = 3


def compute_steering(angles_deg: torch.Tensor) -> torch.Tensor:
    positions = torch.tensor(POSITIONS, dtype=torch.float32)
    return torch.exp(-1j * math.pi * positions[:, None] * torch.sin(torch.deg2rad(angles_deg)))


def simulate_samples(block_count: int) -> torch.Tensor:
    signals, noise = (
        torch.randn(block_count, row_count, SNAPSHOT_COUNT, dtype=torch.complex64)
        for row_count in (len(ANGLES_DEG), len(POSITIONS))
    )
    return compute_steering(torch.tensor(ANGLES_DEG)) @ signals + NOISE_AMPLITUDE * noise


def compute_noise_projector(covariances: torch.Tensor) -> torch.Tensor:
    subspace = torch.linalg.eigh(covariances).eigenvectors[..., : -len(ANGLES_DEG)]
    return subspace @ subspace.mH


def compute_inverse(covariances: torch.Tensor) -> torch.Tensor:
    return torch.linalg.inv_ex(covariances).inverse


class SpectrumEstimator:
    """The K lowest minima of a^H M a on a 1 degree grid, with parabolic interpolation."""

    def __init__(self, compute_matrix: Callable[[torch.Tensor], torch.Tensor]) -> None:
        self.compute_matrix = compute_matrix
        self.grid_deg = torch.arange(-90.0, 91.0)
        steering = compute_steering(self.grid_deg)
        # a^H M a = sum of Re(M_ij conj(a_i conj(a_j))): one real matrix product for all blocks.
        outer = (steering[:, None] * steering[None].conj()).permute(2, 0, 1)
        self.table = torch.view_as_real(outer).flatten(1).T.contiguous()

    def estimate_angles(self, samples: torch.Tensor) -> torch.Tensor:
        matrices = self.compute_matrix(samples @ samples.mH / SNAPSHOT_COUNT)
        spectrum = torch.view_as_real(matrices).flatten(1) @ self.table
        left, center, right = spectrum[:, :-2], spectrum[:, 1:-1], spectrum[:, 2:]
        minima = torch.where((center < left) & (center <= right), center, math.inf)
        index = minima.topk(len(ANGLES_DEG), largest=False).indices
        left, center, right = (values.gather(1, index) for values in (left, center, right))
        offset = 0.5 * (left - right) / (left - 2 * center + right)
        return (self.grid_deg[index + 1] + offset).sort().values


def measure_seconds(
    estimator: SpectrumEstimator, samples: torch.Tensor, chunk_size: int
) -> tuple[float, torch.Tensor]:
    """Returns the minimum wall time of three runs, and the angles."""
    durations = []
    for _ in range(3):
        start = time.perf_counter()
        angles = torch.cat([estimator.estimate_angles(part) for part in samples.split(chunk_size)])
        angles[0, 0].item()  # synchronizes the stream
        durations.append(time.perf_counter() - start)
    return min(durations), angles


def main() -> None:
    torch.set_default_device(sys.argv[1] if len(sys.argv) > 1 else "cuda")
    block_count = int(sys.argv[2]) if len(sys.argv) > 2 else 1 << 18
    torch.manual_seed(1)
    samples = simulate_samples(block_count)
    print(f"PyTorch {torch.__version__} on {samples.device}, {block_count} blocks")
    for name, compute_matrix, chunk_sizes in (
        ("MUSIC", compute_noise_projector, (1 << 12, 1 << 14)),
        ("Capon", compute_inverse, (1 << 14, 1 << 16, 1 << 18)),
    ):
        estimator = SpectrumEstimator(compute_matrix)
        runs = [measure_seconds(estimator, samples, size) for size in chunk_sizes]
        seconds, angles = min(runs, key=lambda run: run[0])
        errors = angles - torch.tensor(ANGLES_DEG)
        missed_fraction = 1 - (errors.abs() <= MISS_DEG).all(dim=1).float().mean()
        print(
            f"{name}: {block_count / seconds / 1e6:.2f} M blocks/s, "
            f"RMSE {errors.square().mean().sqrt():.4f} deg, missed {missed_fraction:.2%}"
        )


if __name__ == "__main__":
    main()
