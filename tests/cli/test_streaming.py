"""Inputs of any size run in bounded memory, and outputs are replaced atomically."""

import os
import resource
import select
import signal
import subprocess
import sys
from pathlib import Path

import hdf5storage
import numpy as np
import pytest
import scenes
from scenes import assert_same

Y = scenes.simulate()
LONG_BLOCKS = scenes.simulate(blocks=7, snapshots=20_000)  # 6.7 MB
COPIES = 45

# A child of this large process would inherit its peak memory, so a small one starts the command.
PEAK_KIB = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


@pytest.fixture
def start_piped_estimate(command):
    """Starts `estimate` on a pipe that stays open."""

    def start(*extra_arguments):
        line = "estimate - --format cf32 --snapshots 60 --array mha6 --sources 3"
        arguments = [command, *line.split(), *extra_arguments]
        return subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)

    return start


def read_line(process):
    assert select.select([process.stdout], [], [], 60)[0], "no result was written"
    return process.stdout.readline().decode()


@pytest.fixture
def run_in_bounded_memory(command):
    def angles(line):
        arguments = f"estimate {line} --array mha6 --sources 3 --threads 2 -o angles.npy".split()
        peak_kib = int(
            subprocess.check_output([sys.executable, "-c", PEAK_KIB, command, *arguments])
        )
        Path(line.split()[0]).unlink()
        assert peak_kib < 250_000 or os.environ.get("SPARSEDOA_SANITIZE")
        return np.load("angles.npy")

    return angles


def save_raw(path, blocks):
    scenes.pairs(scenes.recording(blocks).T, "i2").tofile(path)


def save_mat(path, blocks):
    hdf5storage.writes({"y": blocks}, filename=path, compress=False, store_python_metadata=False)


@pytest.mark.parametrize(
    "line, save",
    [
        ("blocks.npy", np.save),
        ("fortran.npy", lambda path, blocks: np.save(path, np.asfortranarray(blocks))),
        ("rows.npy --snapshots 20000", lambda path, y: np.save(path, scenes.recording(y))),
        ("blocks.npz", np.savez),
        ("blocks.mat", save_mat),
        ("raw.ci16 --snapshots 20000", save_raw),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_large_file_runs_in_under_256_mb(run_and_read_angles, run_in_bounded_memory, line, save):
    np.save("small.npy", LONG_BLOCKS)
    expected = np.tile(run_and_read_angles("small.npy"), (COPIES, 1))
    save(line.split()[0], np.tile(LONG_BLOCKS, (COPIES, 1, 1)))
    assert_same(run_in_bounded_memory(line), expected)


def test_one_large_block_runs_in_under_256_mb(run_and_read_angles, run_in_bounded_memory):
    recording = scenes.recording(LONG_BLOCKS)
    np.save("small.npy", scenes.covariances(recording.astype(complex)))
    expected = run_and_read_angles(
        f"small.npy --covariance --snapshots {COPIES * recording.shape[1]}"
    )
    np.save("large.npy", np.tile(recording, COPIES))
    assert_same(run_in_bounded_memory("large.npy"), expected)


def test_overlapping_blocks_span_the_batches_of_a_pipe(run_and_read_angles):
    recording = np.tile(scenes.recording(LONG_BLOCKS), 6)
    np.save("y.npy", recording)
    blocking = "--snapshots 20000 --hop 10000 --threads 1"
    piped = run_and_read_angles(f"- --format cf32 {blocking}", stdin=recording.T.tobytes())
    assert len(piped) == 83
    assert_same(piped, run_and_read_angles(f"y.npy {blocking}"))
    assert_same(piped[14:], piped[:-14])


def test_writes_each_block_while_the_pipe_is_open(start_piped_estimate):
    with start_piped_estimate() as process:
        for block in range(3):
            process.stdin.write(Y[block].T.tobytes())
            if block == 0:
                assert read_line(process).startswith("block,")
            for source in range(3):
                assert read_line(process).startswith(f"{block},{source},")
    assert process.returncode == 0


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_interrupt_preserves_the_existing_output(start_piped_estimate, interrupt):
    Path("spectrum.csv").write_text("old")
    with start_piped_estimate("--spectrum", "spectrum.csv") as process:
        process.stdin.write(Y[0].T.tobytes())
        read_line(process)
        process.send_signal(interrupt)
        assert process.wait(60) == -interrupt
    assert os.listdir() == ["spectrum.csv"] and Path("spectrum.csv").read_text() == "old"


@pytest.mark.parametrize("name", ["angles.csv", "angles.json", "angles.npy"])
def test_full_disk_preserves_the_existing_output(run, name):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))

    np.save("y.npy", Y)
    Path(name).write_text("old")
    process = run(f"estimate y.npy --array mha6 -o {name}", status=1, preexec_fn=limit_file_size)
    assert "cannot write" in process.stderr
    assert sorted(os.listdir()) == [name, "y.npy"] and Path(name).read_text() == "old"


def test_truncated_pipe_preserves_the_existing_output(run_expecting_error):
    np.save("y.npy", Y)
    Path("angles.csv").write_text("old")
    truncated = Path("y.npy").read_bytes()[:-1]
    assert "truncated" in run_expecting_error(
        "estimate - --array mha6 -o angles.csv", stdin=truncated
    )
    assert Path("angles.csv").read_text() == "old"


def test_an_output_keeps_its_link_and_its_permissions(run):
    np.save("y.npy", Y)
    Path("private.csv").touch(0o600)
    os.symlink("private.csv", "link.csv")
    run("estimate y.npy --array mha6 -o link.csv")
    assert Path("link.csv").is_symlink() and Path("private.csv").stat().st_mode & 0o777 == 0o600
    assert Path("private.csv").read_text().startswith("block,")
