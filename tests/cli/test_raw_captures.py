"""Integer encodings, clipping, channel layouts and oversampling, as receivers produce them."""

import json
from pathlib import Path

import numpy as np
import pytest
import scenes
import scipy.signal

ANGLE = 25


def draw_noise(*shape, seed=1):
    return np.random.default_rng(seed).standard_normal((*shape, 2)).view(complex)[..., 0]


def simulate_recording(snapshot_count, amplitude, angle=ANGLE, noise=1):
    """(snapshots, 5). `amplitude` and `noise` are the standard deviations of I and of Q."""
    steering = np.exp(-1j * np.pi * np.arange(5) * np.sin(np.radians(angle)))
    signal = amplitude * draw_noise(snapshot_count, 1) * steering
    return signal + noise * draw_noise(snapshot_count, 5, seed=2)


@pytest.fixture
def estimate_blocks(run):
    def estimate_blocks(line, **options):
        process = run(f"estimate {line} --array ula5 -o r.json", **options)
        return json.loads(Path("r.json").read_text())["blocks"], process.stderr

    return estimate_blocks


def compute_correct_fraction(blocks, true_angles):
    def is_correct(block):
        angles = [source["angle_deg"] for source in block["sources"]]
        return block["status"] == "ok" and angles == pytest.approx(true_angles, abs=1)

    return np.mean([is_correct(block) for block in blocks])


@pytest.mark.parametrize(
    "datatype, dtype, center",
    [
        ("cu8", "u1", 127),
        ("cu8", "u1", 127.5),
        ("cu8", "u1", 128),
        ("ci8", "i1", -0.5),
        ("cu16", "<u2", 2048),
        ("cu16", "<u2", 32767.5),
    ],
)
@pytest.mark.parametrize("amplitude, angles", [(0, []), (25, [ANGLE]), (25, [0])])
def test_finds_the_code_of_zero(estimate_blocks, datatype, dtype, center, amplitude, angles):
    samples = simulate_recording(20 * 1024, amplitude, *angles)
    content = (samples.view(float) + center).round().astype(dtype).tobytes()
    blocks, _ = estimate_blocks(f"- --format {datatype} --snapshots 1024", stdin=content)
    assert compute_correct_fraction(blocks, angles) >= 0.9


def test_finds_the_code_of_zero_after_constant_padding(estimate_blocks):
    values = (simulate_recording(20 * 4096, 0).view(float) + 127.5).round()
    values[: 2 * 4096] = 128
    values.astype("u1").tofile("y.cu8")
    blocks, _ = estimate_blocks("y.cu8 --snapshots 4096")
    assert compute_correct_fraction(blocks[2:], []) >= 0.9


@pytest.mark.parametrize(
    "datatype, dtype, limit, step, center",
    [
        ("ci8", "i1", 128, 1, 0),
        ("cu8", "u1", 128, 1, 128),
        ("ci16", "<i2", 32768, 1, 0),
        ("ci16", "<i2", 2048, 1, 0),
        ("ci16", "<i2", 2048, 16, 0),
        ("cu16", "<u2", 2048, 1, 2048),
    ],
)
@pytest.mark.parametrize("level", [0.2, 0.33, 0.45, 0.7, 3])
def test_clipping_creates_no_false_source_with_status_ok(
    estimate_blocks, datatype, dtype, limit, step, center, level
):
    values = simulate_recording(40 * 500, level * limit, noise=limit / 50).view(float)
    (values.round().clip(-limit, limit - 1) * step + center).astype(dtype).tofile(f"y.{datatype}")
    blocks, warnings = estimate_blocks(f"y.{datatype} --snapshots 500")
    ok_fraction = np.mean([block["status"] == "ok" for block in blocks])
    correct_fraction = compute_correct_fraction(blocks, [ANGLE])
    if level == 0.2:
        assert correct_fraction >= 0.9 and "clipped" not in warnings
    else:
        assert correct_fraction == ok_fraction and "clipped" in warnings


@pytest.mark.parametrize("limit", [31, 1000, 30000])
def test_detects_clipping_at_any_level(estimate_blocks, limit):
    values = simulate_recording(40 * 200, 0.6 * limit, noise=limit / 30).view(float)
    values.round().clip(-limit, limit).astype("<i2").tofile("y.ci16")
    blocks, warnings = estimate_blocks("y.ci16 --snapshots 200")
    assert "40 of 40 blocks are clipped" in warnings
    assert all(block["status"] != "ok" for block in blocks)


@pytest.mark.parametrize("frequency", [0, 0.25, 0.0371])
@pytest.mark.parametrize("amplitude", [0, 3, 100, 20000])
def test_a_constant_envelope_is_not_clipping(estimate_blocks, frequency, amplitude):
    phase = 2 * frequency * np.arange(40 * 200)[:, None] - np.arange(5) * np.sin(np.radians(ANGLE))
    samples = amplitude * np.exp(1j * np.pi * phase) + 0.6 * draw_noise(40 * 200, 5)
    samples.view(float).round().astype("<i2").tofile("y.ci16")
    assert "clipped" not in estimate_blocks("y.ci16 --snapshots 200")[1]


def test_scaling_to_full_range_is_not_clipping(estimate_blocks):
    values = simulate_recording(500, 10).view(float)
    (values * 32767 / np.abs(values).max()).round().astype("<i2").tofile("y.ci16")
    blocks, warnings = estimate_blocks("y.ci16")
    assert compute_correct_fraction(blocks, [ANGLE]) == 1 and warnings == ""


@pytest.mark.parametrize(
    "axes, order", [("sensors,snapshots", (1, 0, 2)), ("blocks,sensors,snapshots", (0, 1, 2))]
)
def test_reads_raw_channels_that_are_not_interleaved(run_and_read_angles, axes, order):
    samples = scenes.simulate()
    np.save("y.npy", samples)
    content = scenes.pairs(samples.transpose(order), "<i2").tobytes()
    Path("y.ci16").write_bytes(content)
    for source in ["y.ci16", "- --format ci16"]:
        angles = run_and_read_angles(f"{source} --axes {axes} --snapshots 60", stdin=content)
        scenes.assert_same(angles, run_and_read_angles("y.npy"))


def test_channel_selection_needs_the_channel_count(run_expecting_error):
    np.ones(7 * 5 * 8, np.complex64).tofile("y.cf32")
    line = "estimate y.cf32 --array ula5 --channels 1,2,3,4,5"
    assert "give --channel-count" in run_expecting_error(line)


def test_a_mean_is_handled_alike_in_a_block_that_exceeds_a_batch(estimate_blocks):
    static_target = 0.5 * np.exp(-1j * np.pi * np.arange(5) * np.sin(np.radians(-40)))
    samples = simulate_recording(1_400_000, 3)
    for mean in [static_target, 0.2 * draw_noise(5, seed=3)]:  # The second is a DC offset.
        (samples + mean).astype(np.complex64).tofile("y.cf32")
        (block,), _ = estimate_blocks("y.cf32")
        (expected,), _ = estimate_blocks("y.cf32 --snapshots 1000000")
        assert block["status"] == expected["status"]
        for source, expected_source in zip(block["sources"], expected["sources"], strict=True):
            assert source["angle_deg"] == pytest.approx(expected_source["angle_deg"], abs=0.5)
            assert source["power"] == pytest.approx(expected_source["power"], rel=0.1)


@pytest.mark.parametrize("filter_length", [1, 10, 50])
def test_measures_oversampling_in_a_block_that_exceeds_a_batch(estimate_blocks, filter_length):
    snapshot_count = 1_400_000  # 56 MB
    samples = simulate_recording(snapshot_count, 3).astype(np.complex64)
    samples = scipy.signal.oaconvolve(samples, np.ones((filter_length, 1), "f4"), "same", axes=0)
    samples.astype(np.complex64).tofile("y.cf32")
    blocks, _ = estimate_blocks("y.cf32")
    assert compute_correct_fraction(blocks, [ANGLE]) == 1

    # The bound for one source on a uniform array, with T / Σ |ρ|² independent snapshots.
    inflation = (2 * filter_length**2 + 1) / (3 * filter_length)
    variance = 6 * inflation * (1 + 1 / 45) / (snapshot_count * 9 * 5 * 24)
    expected_std = np.degrees(np.sqrt(variance) / np.pi / np.cos(np.radians(ANGLE)))
    assert blocks[0]["sources"][0]["std_deg"] == pytest.approx(expected_std, rel=0.25)
