"""What `estimate` writes, and the options that change it."""

import csv
import io
import json
import os
import pty
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scenes
from scenes import POSITIONS, TRUTH, assert_same, assert_true_angles

Y = scenes.simulate()


@pytest.fixture(autouse=True)
def save_samples(use_temporary_directory):
    np.save("y.npy", Y)


def parse_rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_every_output_format_has_the_same_numbers(run, run_and_read_angles):
    angles = run_and_read_angles("y.npy")
    line = "estimate y.npy --array mha6 --sources 3"
    piped = run(line).stdout
    run(f"{line} -o r.csv")
    run(f"{line} -o r.json")
    assert piped == Path("r.csv").read_text()
    piped_npy = run(f"{line} --output-format npy").stdout.encode("latin-1")
    assert piped_npy == Path("angles.npy").read_bytes()
    assert piped.startswith("block,source,angle_deg,std_deg,power,status\n")

    rows = parse_rows(piped)
    document = json.loads(Path("r.json").read_text())
    sources = [source for block in document["blocks"] for source in block["sources"]]
    assert document["version"] == 1 and document["positions"] == list(POSITIONS)
    assert [(int(row["block"]), int(row["source"])) for row in rows] == list(np.ndindex(21, 3))
    assert_same([float(row["angle_deg"]) for row in rows], angles.ravel(), degrees=1e-5)
    for name in ["angle_deg", "std_deg", "power"]:
        assert [float(row[name]) for row in rows] == [source[name] for source in sources]
    assert np.mean([source["power"] for source in sources]) == pytest.approx(256, rel=0.1)
    noise = [block["noise_power"] for block in document["blocks"]]
    assert np.mean(noise) == pytest.approx(2.56 + 1 / 6, rel=0.15)  # Rounding adds 1/6.


@pytest.mark.parametrize("scale", [1e-30, 1e-9, 1e-2, 1, 1e4, 1e30])
def test_text_keeps_the_digits_of_any_power(run, scale):
    def powers(name):
        rows = parse_rows(run(f"estimate {name} --array mha6 --sources 3").stdout)
        return np.array([float(row["power"]) for row in rows])

    np.save("scaled.npy", Y.astype(complex) * scale)
    np.testing.assert_allclose(powers("scaled.npy") / scale**2, powers("y.npy"), rtol=1e-3)


def test_prints_a_table_at_a_terminal(command):
    np.save("one.npy", Y[0])
    reader, terminal = pty.openpty()
    arguments = [command, "estimate", "one.npy", "--array", "mha6", "--sources", "3"]
    subprocess.run(arguments, stdout=terminal, check=True)
    header, *rows = os.read(reader, 4096).decode().splitlines()
    assert header.split() == ["block", "source", "angle_deg", "std_deg", "power", "status"]
    assert_true_angles([[float(row.split()[2]) for row in rows]])


def test_counted_sources_are_padded_to_the_largest_count(run_and_read_angles, run):
    scenes_by_count = [scenes.simulate(1, 200, TRUTH[:count]) for count in (1, 0, 2)]
    np.save("y.npy", np.concatenate(scenes_by_count))
    expected = [[TRUTH[0], np.nan], [np.nan, np.nan], TRUTH[:2]]
    np.testing.assert_allclose(run_and_read_angles("y.npy", sources="auto"), expected, atol=0.3)
    assert "\n1,,,,,ok\n" in run("estimate y.npy --array mha6").stdout
    assert run_and_read_angles("y.npy --max-sources 1", sources="auto").shape == (3, 1)


def test_isolates_invalid_blocks(run, run_and_read_angles):
    expected = run_and_read_angles("y.npy")
    invalid = Y.copy()
    invalid[0], invalid[1, 2, 3], invalid[2, 0, 0] = 0, np.nan, np.inf
    np.save("invalid.npy", invalid)
    angles = run_and_read_angles("invalid.npy")
    assert np.isnan(angles[:3]).all()
    assert_same(angles[3:], expected[3:])

    process = run("estimate invalid.npy --array mha6 --sources 3")
    assert "\n0,,,,,silent\n1,,,,,invalid\n2,,,,,invalid\n" in process.stdout
    assert "1 silent, 2 invalid" in process.stderr
    text = run("estimate invalid.npy --array mha6 --output-format json").stdout
    assert json.loads(text, parse_constant=pytest.fail)["blocks"][1]["noise_power"] is None


def test_empty_input_has_an_empty_result(run_and_read_angles):
    np.save("none.npy", Y[:0])
    assert run_and_read_angles("none.npy").shape == (0, 3)


def test_spectrum(run):
    run("estimate y.npy --array mha6 --grid 1deg --spectrum s.npy")
    run("estimate y.npy --array mha6 --grid 1deg --spectrum s.csv")
    gamma, delta, grid = np.load("s.npy").transpose(1, 0, 2)
    assert_same(grid[0], np.arange(-90, 91))
    assert (np.abs(grid[0, gamma.argmax(axis=1), None] - TRUTH).min(axis=1) < 1).all()
    table = np.genfromtxt("s.csv", delimiter=",", names=True)
    np.testing.assert_allclose(table["gamma"], gamma.ravel(), rtol=1e-6, equal_nan=False)
    np.testing.assert_allclose(table["delta"], delta.ravel(), rtol=1e-6, equal_nan=False)


@pytest.mark.skipif(not shutil.which("gnuplot"), reason="needs gnuplot")
def test_plots(run, run_expecting_error):
    np.save("one.npy", Y[0])
    for source, label in [
        ("y.npy", ">Block<"),
        ("one.npy", "Block 0"),
        ("y.npy --plot-block 20", "Block 20"),
    ]:
        run(f"estimate {source} --array mha6 --plot p.svg")
        assert label in Path("p.svg").read_text()
    assert "21 blocks" in run_expecting_error(
        "estimate y.npy --array mha6 --plot p.svg --plot-block 21"
    )


def test_sector(run_and_read_angles):
    assert_true_angles(run_and_read_angles("y.npy --sector=-30:10", sources=2), TRUTH[:2])
    assert_true_angles(run_and_read_angles("y.npy --sector -30:10", sources=2), TRUTH[:2])


def test_flipping_the_sign_mirrors_the_angles(run_and_read_angles):
    assert_same(run_and_read_angles("y.npy --flip-sign"), -run_and_read_angles("y.npy")[:, ::-1])


@pytest.mark.parametrize("frequency, speed", [(77e9, None), (1000, 343)])
def test_positions_in_metres(run_and_read_angles, frequency, speed):
    half_wavelength = (speed or 299792458) / frequency / 2
    metres = ",".join(repr((position - 3) * half_wavelength) for position in POSITIONS)
    line = f"y.npy --frequency {frequency}" + (f" --wave-speed {speed}" if speed else "")
    assert_same(run_and_read_angles(line, array=metres), run_and_read_angles("y.npy"))


def test_calibration_in_every_form(run_and_read_angles):
    gains = np.array([1, 2j, -0.5 + 0.25j, 1e-1 - 2e-1j, -3, 1.5 + 1j])
    np.save("skewed.npy", Y * gains[:, None])
    np.save("gains.npy", gains)
    np.save("column.npy", gains.astype(">c8")[:, None])
    np.savetxt("gains.txt", gains, header="by NumPy")
    matlab = "\r\n".join(f"{g.real} {'-' if g.imag < 0 else '+'} {abs(g.imag)}i" for g in gains)
    Path("gains.csv").write_text(matlab, encoding="utf-8-sig")
    Path("print.txt").write_text(f"{gains}\n")
    Path("repr.txt").write_text(f"{gains.astype(np.complex64)!r}\n", newline="\r\n")
    Path("list.txt").write_text(f"{list(gains)}")
    Path("column.txt").write_text(f"{gains[:, None]}")
    Path("sheet.csv").write_text('"1";"2i";"-0.5+0.25i";"0.1-0.2i";"-3";"1.5+i"\r\n')
    files = ["gains.npy", "column.npy", "gains.txt", "gains.csv", "sheet.csv"]
    listed = "1,2j,-0.5+0.25j,1e-1-2e-1j,-3,1.5+1j"
    expected = run_and_read_angles("y.npy")
    for source in [*files, "print.txt", "repr.txt", "list.txt", "column.txt", listed]:
        assert_same(run_and_read_angles(f"skewed.npy --calibration {source}"), expected)


@pytest.mark.parametrize("dtype", ["f4", ">f8", "i8"])
def test_real_calibration_gains(run_and_read_angles, dtype):
    gains = np.array([1, -2, 3, 1, 5, -1], dtype)
    np.save("scaled.npy", Y * gains[:, None])
    np.save("gains.npy", gains)
    Path("gains.txt").write_text(str(gains))
    for name in ["gains.npy", "gains.txt"]:
        angles = run_and_read_angles(f"scaled.npy --calibration {name}")
        assert_same(angles, run_and_read_angles("y.npy"))


@pytest.mark.parametrize("options", ["--no-refine", "--method music", "--method sbl"])
def test_other_methods(run_and_read_angles, options):
    np.save("few.npy", Y[:3])
    angles = run_and_read_angles(f"few.npy {options}")
    assert_same(angles, np.tile(TRUTH, (3, 1)), degrees=1)
    assert not np.array_equal(angles, run_and_read_angles("few.npy"))


def test_info_and_help(run):
    info = run("info").stdout
    assert run("--version").stdout.strip() in info and "cpu:portable" in info and "music" in info
    assert "--calibration" in run("estimate --help").stdout
    assert "estimate" in run("", status=2).stderr
