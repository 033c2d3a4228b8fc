"""The effect of training: PYTHONPATH=build/python python bench/training.py [--recordings DIRECTORY]

Every metric is of the network alone, without the likelihood search. The shallower networks of the
first table are trained here, by the command that weights/paper.json records. DIRECTORY is as for
bench/accuracy.py.
"""

import argparse
import json
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import sparsedoa
from sparsedoa import Array, Estimator, Weights

PAPER_WEIGHTS = Path(__file__).parents[1] / "weights/paper.json"
PAPER_ANGLES = [-19.87, 5.45, 30.32]
OTHER_ANGLES = [-41.3, -8.62, 17.77]
SEED = 2026


@dataclass
class Column:
    """A scene. Its metric is the miss rate if it has a tolerance, and otherwise RMSE / bound."""

    title: str
    scene: dict[str, Any]
    tolerance_deg: float | None = None

    def compute_metric(self, array: Any, trials: int, **options: Any) -> str:
        samples, truth = sparsedoa.simulate(array, blocks=trials, seed=SEED, **self.scene)
        estimator = Estimator(array, sources=truth.shape[1], refine=False, **options)
        errors = estimator.estimate(samples).angles - truth
        if self.tolerance_deg is not None:
            return f"{1 - (np.abs(errors) <= self.tolerance_deg).all(axis=1).mean():.1%}"
        ratio = np.sqrt(np.mean(errors**2)) / sparsedoa.crb(array, **self.scene).rms_deg
        return "absent" if np.isnan(ratio) else f"{ratio:.2f}"


PAPER_COLUMNS = [
    *(Column(f"Paper, {snr} dB", {"angles": PAPER_ANGLES, "snr": snr}) for snr in (0, 10, 20)),
    *(Column(f"Other, {snr} dB", {"angles": OTHER_ANGLES, "snr": snr}) for snr in (0, 10, 20)),
    Column("2° pair", {"angles": [10.2, 12.2], "snr": 10}, 1),
    Column("8 random", {"sources": 8, "snr": 20}, 3),
]


def print_row(cells: Iterable[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_header(*titles: str) -> None:
    print()
    print_row(titles)
    print("|---" * len(titles) + "|")


def parse_training_arguments(path: Path) -> dict[str, Any]:
    """The arguments of `sparsedoa.train` for the command recorded in a weights file."""
    command = json.loads(path.read_text())["provenance"]["command"]
    tokens = [part for token in shlex.split(command)[2:] for part in token.split("=")]
    options = dict(zip(tokens[::2], tokens[1::2], strict=True))
    return {name[2:].replace("-", "_"): text for name, text in options.items() if name != "-o"}


def print_depths(trials: int, extra_weights: list[Path]) -> None:
    def print_metrics(name: str, count: int = trials, **options: Any) -> None:
        print_row(
            [name, *(column.compute_metric("mha6", count, **options) for column in PAPER_COLUMNS)]
        )

    print_header("Network", *(column.title for column in PAPER_COLUMNS))
    for layers in (2, 4, 5, 6, 10):
        em = Weights.expectation_maximisation(layers)
        print_metrics(f"EM, {layers}", weights=em, grid="1deg")
        print_metrics(f"Untrained, {layers}", weights=Weights.untrained(layers), grid="1deg")
        trained = Weights.load(PAPER_WEIGHTS)
        if layers != trained.layers:
            trained = sparsedoa.train(
                **{**parse_training_arguments(PAPER_WEIGHTS), "layers": layers}
            )
        print_metrics(f"**Trained, {layers}**", weights=trained)
    print_metrics("Algorithm 1, converged", trials // 40, method="sbl")
    for path in extra_weights:
        print_metrics(path.name, weights=path)


def print_arrays(trials: int) -> None:
    default = Weights.built_in()
    networks = {
        "Default": default,
        f"Untrained, {default.layers}": Weights.untrained(default.layers),
        "Untrained, 10": Weights.untrained(10),
    }
    print_header("Array", "Scene", *networks)
    for name, sources in [("mha10", 12), ("ula8", 4), ("0,0.9,3.7,8.2,12.6,14.3", 7)]:
        # One resolution cell apart, and missed at three quarters of one.
        positions = np.array(Array(name).positions)
        cell = 1 / np.ptp(positions)
        tolerance = float(np.degrees(0.75 * cell))
        for count, snr in [(3, 0), (sources, 20)]:
            scene = {"sources": count, "snr": snr, "min_separation": cell}
            column = Column(f"{count} random, {snr} dB", scene, tolerance)
            metrics = (
                column.compute_metric(name, trials // 10, weights=w) for w in networks.values()
            )
            print_row([name, column.title, *metrics])


def print_recordings(directory: Path) -> None:
    """Both trained networks are for the recording's array; only the array errors differ."""
    titles = ["MUSIC", "Untrained, 10", "Default", "Trained, exact array", "Trained, with errors"]
    print_header("RMSE on", *titles)
    for name, metadata in json.loads((directory / "index.json").read_text()).items():
        snapshots = metadata["shape"][-1]
        if snapshots == 1:
            continue
        array = Array(f"ula{metadata['sensors']}", spacing=metadata["spacing_wavelengths"])
        samples, truth = np.load(directory / f"{name}.npy"), np.array(metadata["truth_deg"])
        sources = truth.shape[1]
        scenes = {"layers": 6, "sources": sources, "snapshots": snapshots, "snr": (0, 30)}
        array_errors: dict[str, Any] = {"error_share": 1, "gain_error": 3, "phase_error": 30}
        networks: list[dict[str, Any]] = [
            {"method": "music"},
            {"weights": Weights.untrained(10)},
            {},
            {"weights": sparsedoa.train(array, error_share=0, **scenes)},
            {"weights": sparsedoa.train(array, **array_errors, **scenes)},
        ]
        cells = [name]
        for options in networks:
            estimator = Estimator(array, sources=sources, refine=False, **options)
            errors = np.nan_to_num(estimator.estimate(samples).angles) - truth  # absent is 0°
            cells.append(f"{np.sqrt(np.mean(errors**2)):.1f}°")
        print_row(cells)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path, nargs="*", help="more rows for the first table")
    parser.add_argument("--recordings", type=Path)
    parser.add_argument("--trials", type=int, default=20_000)
    arguments = parser.parse_args()
    print_depths(arguments.trials, arguments.weights)
    print_arrays(arguments.trials)
    if arguments.recordings:
        print_recordings(arguments.recordings)
