"""No output replaces a file that its job reads, and none changes before the job has finished."""

import json
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import pytest
import scenes

Y = scenes.simulate(blocks=2)
ESTIMATE = "estimate --array mha6 --output-format csv"
SWEEP = "sweep --array mha6 --angles 5 --trials 5"
TRAIN = "train --array mha6 --examples 600 --epochs 1"


@pytest.fixture(autouse=True)
def create_inputs(use_temporary_directory):
    np.save("y.npy", Y)
    Path("gains.txt").write_text("1,1,1,1,1,1")
    shutil.copy(Path(__file__).parents[2] / "weights/default.json", "weights.json")
    Path("studies").mkdir()
    for name, keys in [
        ("shared", {"weights": "../weights.json"}),
        ("entry", {"methods": ["music", {"method": "net", "weights": "../weights.json"}]}),
    ]:
        Path(f"studies/{name}.json").write_text(json.dumps(keys))
    Y[0].T.tofile("capture.bin")
    fields = {"core:datatype": "cf32_le", "core:num_channels": 6, "core:dataset": "capture.bin"}
    Path("r.sigmf-meta").write_text(json.dumps({"global": fields}))
    Path("r.sigmf-collection").write_text(json.dumps({"collection": {"core:streams": [["r", ""]]}}))
    with tarfile.open("r.sigmf", "w") as archive:
        archive.add("r.sigmf-meta")
        archive.add("capture.bin")


def read_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("create_link", [os.symlink, os.link])
@pytest.mark.parametrize(
    "line, input_name",
    [
        (f"{ESTIMATE} y.npy", "y.npy"),
        (f"{ESTIMATE} y.npy --weights weights.json", "weights.json"),
        (f"{ESTIMATE} y.npy --calibration gains.txt", "gains.txt"),
        (f"{ESTIMATE} capture.bin --format cf32", "capture.bin"),
        (f"{ESTIMATE} r.sigmf", "r.sigmf"),
        (f"{ESTIMATE} r.sigmf-collection", "r.sigmf-collection"),
        (f"{ESTIMATE} r.sigmf-collection", "r.sigmf-meta"),
        (f"{ESTIMATE} r.sigmf-collection", "capture.bin"),
        (f"{SWEEP} studies/shared.json", "studies/shared.json"),
        (f"{SWEEP} studies/shared.json", "weights.json"),
        (f"{SWEEP} studies/entry.json", "weights.json"),
        (f"{SWEEP} --weights weights.json", "weights.json"),
        (f"{TRAIN} --start weights.json", "weights.json"),
    ],
)
def test_rejects_an_output_that_is_an_input(run_expecting_error, line, input_name, create_link):
    outputs = {"-o out.json": "out.json"}
    if line.startswith("estimate"):
        outputs |= {"--spectrum s.npy": "s.npy", "--plot p.svg": "p.svg"}
    if line.startswith("sweep"):
        outputs |= {"--plot p.svg": "p.svg", "-o r.csv": "r.csv.resume"}
    for name in outputs.values():
        create_link(input_name, name)
    files = read_files()
    for option in outputs:
        assert "is also an input" in run_expecting_error(f"{line} {option}")
    assert read_files() == files


@pytest.mark.parametrize(
    "line",
    [
        f"{SWEEP} studies/shared.json -o weights.json",
        f"{SWEEP} studies/shared.json -o studies/../weights.json",
        f"{ESTIMATE} y.npy -o a.npy --spectrum ./a.npy",
        f"{ESTIMATE} y.npy -o p.svg --plot dangling.svg",
        f"{SWEEP} -o r.csv --plot to_checkpoint.svg",
    ],
)
def test_rejects_two_names_of_one_file(run_expecting_error, line):
    os.symlink("p.svg", "dangling.svg")
    os.symlink("r.csv.resume", "to_checkpoint.svg")
    files = read_files()
    assert "choose another name" in run_expecting_error(line)
    assert read_files() == files


def test_checks_redirected_standard_streams(command):
    files = read_files()
    with open("y.npy", "rb") as source, open("y.npy", "ab") as sink:
        for line, streams in [("- -o y.npy", {"stdin": source}), ("y.npy", {"stdout": sink})]:
            arguments = [command, *f"{ESTIMATE} {line}".split()]
            assert subprocess.run(arguments, **streams).returncode == 2
    assert read_files() == files


@pytest.mark.parametrize("line", [f"{ESTIMATE} y.npy", SWEEP])
def test_a_failed_plot_preserves_the_other_output(run, line):
    Path("gnuplot").write_text("#!/bin/sh\nif read -r line; then exit 1; fi\n")
    Path("gnuplot").chmod(0o755)
    Path("r.csv").write_text("before")
    environment = {**os.environ, "PATH": os.getcwd()}
    process = run(f"{line} -o r.csv --plot p.svg", status=1, env=environment)
    assert "gnuplot failed" in process.stderr
    assert Path("r.csv").read_text() == "before" and not list(Path().glob(".sparsedoa-*"))
