"""Fixtures for every pytest file. CTest names the build through the environment."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def command():
    return os.environ.get("SPARSEDOA_COMMAND", str(Path(__file__).parents[1] / "build/sparsedoa"))


@pytest.fixture
def run(command):
    """Runs the command with the arguments in `line`, and checks its exit status."""

    def run(line, *extra_arguments, status=0, stdin=b"", **options):
        arguments = [command, *line.split(), *map(str, extra_arguments)]
        process = subprocess.run(
            arguments, input=stdin, capture_output=True, timeout=300, **options
        )
        process.stdout, process.stderr = process.stdout.decode("latin-1"), process.stderr.decode()
        assert process.returncode == status, process.stderr
        return process

    return run


@pytest.fixture
def run_expecting_error(run):
    """The message for a call that must end with exit status 2, having printed no result."""

    def run_expecting_error(line, *extra_arguments, **options):
        process = run(line, *extra_arguments, status=2, **options)
        assert process.stdout == ""
        return process.stderr

    return run_expecting_error


@pytest.fixture
def run_and_read_angles(run):
    """The angles from `estimate`, by default for the array and source count of scenes.py."""

    def run_and_read_angles(line, *extra_arguments, array="mha6", sources=3, **options):
        run(
            f"estimate {line} --array {array} --sources {sources} -o angles.npy",
            *extra_arguments,
            **options,
        )
        return np.load("angles.npy")

    return run_and_read_angles
