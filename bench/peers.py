"""MUSIC on the 1° grid as other tools offer it, from (blocks, sensors, snapshots) to degrees."""

import numpy as np
from numpy.typing import NDArray

GRID = np.arange(-90.0, 91.0)
Samples = NDArray[np.complex64]
Reals = NDArray[np.float64]


def find_highest_peaks(spectra: Reals, sources: int) -> Reals:
    inner = spectra[:, 1:-1]
    peaks = np.where((inner > spectra[:, :-2]) & (inner >= spectra[:, 2:]), inner, -np.inf)
    return np.sort(GRID[1 + np.argpartition(-peaks, sources, axis=1)[:, :sources]], axis=1)


def numpy_music(y: Samples, positions: Reals, sources: int) -> Reals:
    """Batched, in single precision, on the smaller subspace, and in parts that stay in cache."""
    steering = np.exp(-1j * np.pi * np.outer(positions, np.sin(np.radians(GRID)))).astype(y.dtype)
    by_signal = 2 * sources < len(positions)
    angles = []
    for first in range(0, len(y), 256):
        part = y[first : first + 256]
        vectors = np.linalg.eigh(part @ part.conj().mT).eigenvectors
        subspace = vectors[:, :, -sources:] if by_signal else vectors[:, :, :-sources]
        along = subspace.conj().mT.reshape(-1, len(positions)) @ steering
        energy = (along.real**2 + along.imag**2).reshape(len(part), -1, len(GRID)).sum(axis=1)
        angles.append(find_highest_peaks(energy if by_signal else -energy, sources))
    return np.concatenate(angles)


def doa_py_music(y: Samples, positions: Reals, sources: int) -> Reals:
    from doa_py.algorithm import music
    from doa_py.arrays import Array, C

    class Linear(Array):  # type: ignore[misc]
        pass

    array = Linear(0 * positions, positions / 2, 0 * positions)  # at a wavelength of 1 m
    return find_highest_peaks(
        np.array([music(block, sources, array, C, GRID) for block in y]), sources
    )


def pyroomacoustics_music(y: Samples, positions: Reals, sources: int) -> Reals:
    from pyroomacoustics.doa import MUSIC

    # Bin 1 of 4 at 4 Hz has a wavelength of 1 m, if c = 1. The phase runs the other way here.
    microphones = np.array([0 * positions, -positions / 2])
    finder = MUSIC(microphones, fs=4, nfft=4, c=1, num_src=sources, azimuth=np.radians(GRID))
    spectra = []
    for block in y:
        finder.locate_sources(np.repeat(block[:, None], 3, axis=1), freq_bins=[1])
        spectra.append(finder.grid.values.copy())
    return find_highest_peaks(np.array(spectra), sources)
