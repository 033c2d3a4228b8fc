"""Every accuracy target: `make accuracy`, or python bench/accuracy.py BUILD [RECORDINGS]

RECORDINGS is a directory of NAME.npy files from uniform arrays, with an index.json that gives each
NAME its "shape", "sensors", "spacing_wavelengths" and "truth_deg" (angles for each block).
"""

import json
import math
import subprocess
import sys
from pathlib import Path
from typing import Any

BUILD = Path(sys.argv[1]).resolve()


def estimate_angles(path: Path, metadata: dict[str, Any], *options: str) -> list[list[float]]:
    array = f"--array ula{metadata['sensors']} --spacing {metadata['spacing_wavelengths']}".split()
    command = [str(BUILD / "sparsedoa"), "estimate", str(path), *array, *options]
    run = subprocess.run([*command, "--output-format", "json"], check=True, capture_output=True)
    blocks = json.loads(run.stdout)["blocks"]
    return [[source["angle_deg"] for source in block["sources"]] for block in blocks]


def print_recording(path: Path, metadata: dict[str, Any]) -> None:
    truth = metadata["truth_deg"]
    sources = len(truth[0])
    cells = [path.stem]
    for options in (["--method", "music"], ["--no-refine"], ["--method", "net"], []):
        found = estimate_angles(path, metadata, "--sources", str(sources), *options)
        errors = [
            abs(angle - true)
            for angles, trues in zip(found, truth, strict=True)
            for angle, true in zip(angles + [math.nan] * sources, trues, strict=False)
        ]
        cells.append(f"{math.sqrt(sum(error**2 for error in errors) / len(errors)):.2f}°")
    cells.append(f"{max(errors):.2f}°")
    if metadata["shape"][-1] == 1:
        cells.append("one snapshot")
    else:
        right = sum(len(angles) == sources for angles in estimate_angles(path, metadata))
        cells.append(f"{right} of {len(truth)}")
    print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    for directory in map(Path, sys.argv[2:]):
        print("| RMSE on | MUSIC | Network alone | `net` | `auto` | Worst | Counted right |")
        print("|---|---|---|---|---|---|---|")
        for name, metadata in json.loads((directory / "index.json").read_text()).items():
            print_recording(directory / f"{name}.npy", metadata)
        print(flush=True)
    programs = ("bench_accuracy", "bench_survey")
    sys.exit(max(subprocess.run([BUILD / name], check=False).returncode != 0 for name in programs))
