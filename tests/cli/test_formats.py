"""The same samples give the same angles in every format."""

import shutil
from pathlib import Path

import h5py
import hdf5storage
import numpy as np
import pytest
import scenes
import scipy.io
from scenes import assert_same, pairs

Y = scenes.simulate()
RECORDING = scenes.recording(Y)


@pytest.fixture
def expected(run_and_read_angles):
    np.save("plain.npy", Y)
    angles = run_and_read_angles("plain.npy")
    scenes.assert_true_angles(angles)
    return angles


MAT_WRITERS = {
    "v5": lambda path, variables: scipy.io.savemat(path, variables),
    "v7": lambda path, variables: scipy.io.savemat(path, variables, do_compression=True),
    "v7.3": lambda path, variables: hdf5storage.savemat(path, variables, format="7.3"),
}
ARCHIVE_WRITERS = {f"{version}.mat": write for version, write in MAT_WRITERS.items()} | {
    "stored.npz": lambda path, variables: np.savez(path, **variables),
    "deflated.npz": lambda path, variables: np.savez_compressed(path, **variables),
}


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<c8", ">c8", "<c16", ">c16"])
def test_npy(run_and_read_angles, expected, dtype, order):
    np.save("y.npy", Y.astype(dtype, order=order))
    assert_same(run_and_read_angles("y.npy"), expected)
    assert_same(run_and_read_angles("-", stdin=Path("y.npy").read_bytes()), expected)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["i1", "u1", "<i2", ">i2", "<u2", "<i4", "<i8", "<f4", ">f8"])
def test_pairs_are_complex_samples(run_and_read_angles, expected, dtype, order):
    np.save("y.npy", np.asarray(pairs(Y, dtype), order=order))
    assert_same(run_and_read_angles("y.npy"), expected)


@pytest.mark.parametrize("version", [(2, 0), (3, 0)])
def test_later_npy_versions(run_and_read_angles, expected, version):
    with open("y.npy", "wb") as file:
        np.lib.format.write_array(file, Y, version=version)
    assert_same(run_and_read_angles("y.npy"), expected)


@pytest.mark.parametrize("order", [(0, 2, 1), (1, 2, 0)])
def test_infers_axes_from_the_shape(run_and_read_angles, expected, order):
    np.save("y.npy", Y.transpose(order).copy())
    assert_same(run_and_read_angles("y.npy"), expected)


def test_axes_can_be_named(run_and_read_angles, expected):
    np.save("y.npy", Y.transpose(2, 1, 0).copy())
    assert_same(run_and_read_angles("y.npy --axes snapshots,sensors,blocks"), expected)


def test_documented_axis_order_has_priority(run_and_read_angles):
    square = scenes.simulate(blocks=6, snapshots=6, angles=[12])
    np.save("y.npy", square)
    assert_same(run_and_read_angles("y.npy", sources=1), np.full((6, 1), 12), degrees=0.3)


@pytest.mark.parametrize("block", [Y[0], Y[0].T])
def test_one_block(run_and_read_angles, expected, block):
    np.save("y.npy", block)
    assert_same(run_and_read_angles("y.npy"), expected[:1])


@pytest.mark.parametrize("name", ARCHIVE_WRITERS)
@pytest.mark.parametrize("samples", [Y, Y.astype(complex).transpose(1, 2, 0), pairs(Y, "i2")])
def test_selects_the_only_valid_variable(run_and_read_angles, expected, name, samples):
    others = {"positions": np.array(scenes.POSITIONS, float), "note": "text", "rate": 1e6}
    ARCHIVE_WRITERS[name](name, others | {"y": samples})
    assert_same(run_and_read_angles(name), expected)


@pytest.mark.parametrize("name", ARCHIVE_WRITERS)
def test_candidates_are_listed_and_can_be_chosen(
    run_and_read_angles, run_expecting_error, expected, name
):
    ARCHIVE_WRITERS[name](name, {"first": Y[:2], "second": Y, "rate": 1e6})
    message = run_expecting_error(f"estimate {name} --array mha6")
    assert "first (2, 6, 60)" in message and "second (21, 6, 60)" in message
    assert "--variable" in message and "  rate" not in message
    assert_same(run_and_read_angles(f"{name} --variable second"), expected)
    assert "no variable 'third'" in run_expecting_error(
        f"estimate {name} --array mha6 --variable third"
    )


@pytest.mark.parametrize("version", MAT_WRITERS)
def test_a_field_of_a_matlab_structure(run_and_read_angles, expected, version):
    MAT_WRITERS[version]("y.mat", {"capture": {"rate": 1e6, "iq": Y}})
    assert_same(run_and_read_angles("y.mat"), expected)
    assert_same(run_and_read_angles("y.mat --variable capture.iq"), expected)


@pytest.mark.parametrize("name", ARCHIVE_WRITERS)
def test_rejects_a_truncated_archive(run_expecting_error, name):
    ARCHIVE_WRITERS[name](name, {"y": Y})
    content = Path(name).read_bytes()
    Path(name).write_bytes(content[: len(content) * 3 // 4])
    assert "truncated" in run_expecting_error(f"estimate {name} --array mha6")


def test_rejects_a_corrupt_npz(run_expecting_error):
    np.savez("y.npz", y=Y)
    corrupt = bytearray(Path("y.npz").read_bytes())
    corrupt[len(corrupt) // 2] ^= 1
    Path("y.npz").write_bytes(corrupt)
    assert "corrupt" in run_expecting_error("estimate y.npz --array mha6 -o angles.npy")
    assert not Path("angles.npy").exists()


@pytest.mark.parametrize("name, dtype", [("cf32", "<f4"), ("ci16", "<i2"), ("ci16_be", ">i2")])
def test_raw_samples(run_and_read_angles, expected, name, dtype):
    pairs(RECORDING.T, dtype).tofile(f"y.{name}")
    shutil.copy(f"y.{name}", "y.bin")
    assert_same(run_and_read_angles(f"y.{name} --snapshots 60"), expected)
    assert_same(run_and_read_angles(f"y.bin --format {name} --snapshots 60"), expected)
    piped = Path("y.bin").read_bytes()
    assert_same(run_and_read_angles(f"- --format {name} --snapshots 60", stdin=piped), expected)

    files = [f"{channel}.{name}" for channel in range(6)]
    for file, channel in zip(files, RECORDING, strict=True):
        pairs(channel, dtype).tofile(file)
    assert_same(run_and_read_angles("--snapshots 60", *files), expected)


@pytest.mark.parametrize("hop", [7, 60, 100])
def test_splits_a_recording_with_a_hop(run_and_read_angles, hop):
    windows = np.lib.stride_tricks.sliding_window_view(RECORDING, 50, axis=1)[:, ::hop]
    np.save("windows.npy", windows.transpose(1, 0, 2))
    expected = run_and_read_angles("windows.npy")
    np.save("rows.npy", RECORDING)
    np.savez("rows.npz", RECORDING)
    np.save("columns.npy", RECORDING.T.copy())
    MAT_WRITERS["v7.3"]("rows.mat", {"y": RECORDING})
    for source in ["rows.npy", "rows.npz", "rows.mat", "columns.npy", "- --format cf32"]:
        angles = run_and_read_angles(
            f"{source} --snapshots 50 --hop {hop}", stdin=RECORDING.T.tobytes()
        )
        assert_same(angles, expected)


@pytest.mark.parametrize("seed", range(24))
def test_any_shape_in_any_order_of_axes(run_and_read_angles, seed):
    rng = np.random.default_rng(seed)
    blocks, snapshots = rng.choice([1, 2, 6, 19], size=2)
    samples = scenes.simulate(blocks, snapshots, angles=[rng.uniform(-50, 50)], seed=seed)
    np.save("plain.npy", samples)
    order = rng.permutation(3)
    stored = samples.transpose(order)
    stored = np.asarray(pairs(stored, "i2") if rng.random() < 0.5 else stored, order="CF"[seed % 2])
    name = list(ARCHIVE_WRITERS)[seed % 5]
    ARCHIVE_WRITERS[name](name, {"y": stored})
    np.save("y.npy", stored)
    axes = ",".join(np.array(["blocks", "sensors", "snapshots"])[order])
    expected = run_and_read_angles("plain.npy", sources=1)
    for source in [name, "y.npy"]:
        assert_same(run_and_read_angles(f"{source} --axes {axes}", sources=1), expected)


def test_reports_unused_samples(run):
    np.save("y.npy", RECORDING)
    for source in ["y.npy", "- --format cf32"]:
        process = run(
            f"estimate {source} --array mha6 --snapshots 100", stdin=RECORDING.T.tobytes()
        )
        assert "60 samples per channel remain" in process.stderr


def test_channels_of_unequal_length_are_reported(run):
    for index, channel in enumerate(RECORDING):
        channel[: 1260 - index].tofile(f"{index}.cf32")
    process = run("estimate --array mha6", *(f"{index}.cf32" for index in range(6)))
    assert "from 1255 to 1260 samples" in process.stderr


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 2, 0)])
def test_covariance_matrices(run_and_read_angles, expected, order):
    np.save("r.npy", scenes.covariances(Y).transpose(order).copy())
    assert_same(run_and_read_angles("r.npy --covariance --snapshots 60"), expected)


@pytest.mark.parametrize("source", ["y.npy", "transposed.npy", "y.mat", "y.cf32 --channel-count 9"])
@pytest.mark.parametrize("channels", [(7, 0, 3, 2, 8, 5), (7, 6, 5, 4, 3, 2)])
def test_selects_and_orders_channels(run_and_read_angles, expected, source, channels):
    wide = scenes.recording(scenes.simulate(positions=range(9), angles=[-50], seed=2))
    wide[list(channels)] = RECORDING
    np.save("y.npy", wide)
    np.save("transposed.npy", wide.T.copy())
    scipy.io.savemat("y.mat", {"y": wide})
    wide.T.tofile("y.cf32")
    line = f"{source} --snapshots 60 --channels {','.join(map(str, channels))}"
    assert_same(run_and_read_angles(line), expected)


def test_selects_channels_of_covariance_matrices(run_and_read_angles, expected):
    np.save("r.npy", scenes.covariances(np.concatenate([Y[::-1, :1], Y[:, ::-1]], axis=1)))
    line = "r.npy --covariance --snapshots 60 --channels 6,5,4,3,2,1"
    assert_same(run_and_read_angles(line), expected)


@pytest.mark.parametrize("name", ARCHIVE_WRITERS)
@pytest.mark.parametrize("real, imaginary", [("I", "Q"), ("y_re", "y_im"), ("Xr", "Xi")])
def test_reads_separate_i_and_q(
    run_and_read_angles, run_expecting_error, expected, name, real, imaginary
):
    parts = {real: Y.real.copy(), imaginary: Y.imag.copy()}
    ARCHIVE_WRITERS[name](name, parts | {"A": np.exp(1j * np.outer(range(6), range(5000)))})
    message = run_expecting_error(f"estimate {name} --array mha6")
    assert "A (6, 5000)" in message and f"{imaginary} (21, 6, 60)" in message
    assert_same(run_and_read_angles(f"{name} --variable {real},{imaginary}"), expected)


def test_selects_the_only_pair_of_i_and_q(run_and_read_angles, expected):
    np.savez("y.npz", I=Y.real.astype("i2"), Q=Y.imag.astype("i2"), rate=1e6)
    assert_same(run_and_read_angles("y.npz"), expected)


@pytest.mark.parametrize("name", ARCHIVE_WRITERS)
def test_does_not_select_a_steering_matrix_beside_other_samples(run_expecting_error, name):
    cells = np.empty(2, object)
    cells[:] = [Y[0], Y[1]]
    for samples in [cells, Y[:, :5], Y.reshape(3, 7, 6, 60), Y.real.copy()]:
        Path(name).unlink(missing_ok=True)
        ARCHIVE_WRITERS[name](name, {"X": samples, "A": np.exp(1j * np.outer(range(6), [1, 2]))})
        message = run_expecting_error(f"estimate {name} --array mha6")
        assert "\n  X (" in message and "\n  A (6, 2)" in message


@pytest.mark.parametrize("name", ARCHIVE_WRITERS)
def test_names_the_selected_variable_and_ignores_metadata(run, name):
    labels = np.array(["left", "right"], object)
    metadata = {"labels": labels, "xyz": np.ones((6, 3)), "time": np.arange(99999.0)}
    ARCHIVE_WRITERS[name](name, metadata | {"y": Y})
    assert "the variable y (21, 6, 60)" in run(f"estimate {name} --array mha6").stderr


def test_reports_ambiguous_pages(run, run_expecting_error):
    pages = scenes.simulate(snapshots=6, angles=[12]).transpose(1, 2, 0)
    scipy.io.savemat("y.mat", {"y": pages})
    np.savez("y.npz", pages)
    assert "name the axes" in run_expecting_error("estimate y.mat --array mha6")
    assert "name the axes" in run("estimate y.npz --array mha6 --sources 1").stderr
    run("estimate y.mat --array mha6 --sources 1 --axes sensors,snapshots,blocks -o angles.npy")
    assert_same(np.load("angles.npy"), np.full((21, 1), 12), degrees=0.5)


def test_reads_v73_chunks_that_span_many_batches(run_and_read_angles, expected):
    blocks = np.tile(Y, (700, 1, 1))  # 42 MB: three batches, and two tiles of the scratch file
    MAT_WRITERS["v7.3"]("y.mat", {"rate": 1.0})
    with h5py.File("y.mat", "a") as file:
        values = np.ascontiguousarray(blocks.transpose(0, 2, 1))
        values = values.view([("real", "f4"), ("imag", "f4")])
        file.create_dataset("y", data=values, chunks=(len(blocks), 7, 4), compression=1)
    angles = run_and_read_angles("y.mat --axes sensors,snapshots,blocks --threads 1")
    assert_same(angles, np.tile(expected, (700, 1)))


def test_reports_a_locked_v73_file(run_expecting_error):
    MAT_WRITERS["v7.3"]("y.mat", {"y": Y})
    with h5py.File("y.mat", "a"):
        assert "locked by another program" in run_expecting_error("estimate y.mat --array mha6")
