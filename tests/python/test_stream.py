"""Streams, and the input handling that Python shares with the command."""

import pickle

import numpy as np
import pytest
import scenes
import sparsedoa
from scenes import assert_same

RECORDING = scenes.recording(scenes.simulate())
GAINS = np.exp(1j * np.arange(6)) * np.arange(1, 7)


def estimate_chunks(stream, chunks):
    return np.concatenate([stream.estimate(chunk).angles for chunk in chunks])


@pytest.mark.filterwarnings("ignore:.*samples per channel remain")
@pytest.mark.parametrize("hop", [None, 7, 150])
@pytest.mark.parametrize("dtype", [None, ">i2", "u1"])
def test_chunks_of_any_length_match_one_call(hop, dtype):
    samples = RECORDING if dtype is None else scenes.pairs(RECORDING, dtype)
    expected = sparsedoa.Estimator("mha6", sources=3).estimate(samples, snapshots=50, hop=hop)
    lengths = [0, 1, 6, 43, 0, 2, 700, *np.random.default_rng(1).integers(0, 40, 20)]
    chunks = np.split(samples, np.cumsum(lengths), axis=1)
    stream = sparsedoa.StreamEstimator("mha6", snapshots=50, hop=hop, sources=3)
    assert_same(estimate_chunks(stream, chunks), expected.angles, degrees=1e-5)

    stream = sparsedoa.StreamEstimator(
        "mha6", snapshots=50, hop=hop, sources=3, axes="snapshots,sensors"
    )
    assert_same(estimate_chunks(stream, [c.swapaxes(0, 1) for c in chunks]), expected.angles)


def test_calibration_changes_between_calls():
    expected = sparsedoa.Estimator("mha6", sources=3).estimate(RECORDING[:, :180], snapshots=60)
    stream = sparsedoa.StreamEstimator("mha6", snapshots=60, sources=3, calibration=GAINS)
    angles = [stream.estimate(RECORDING[:, :60] * GAINS[:, None]).angles]
    for block, gains in [(1, GAINS[::-1]), (2, None)]:
        stream.set_calibration(gains)
        scale = 1 if gains is None else gains[:, None]
        angles.append(stream.estimate(RECORDING[:, 60 * block : 60 * block + 60] * scale).angles)
    assert_same(np.concatenate(angles), expected.angles)
    with pytest.raises(ValueError, match="2 gains"):
        stream.set_calibration([1, 1])


def test_a_rejected_chunk_is_not_appended():
    stream = sparsedoa.StreamEstimator("mha6", snapshots=60)
    with pytest.raises(ValueError, match="real-valued"):
        stream.estimate(RECORDING.real.astype(np.complex64))
    assert stream.estimate(RECORDING[:, :50]).angles.shape == (0, 0)
    for chunk, cause in [(RECORDING.T, "sensor axis"), (RECORDING.astype(complex), "sample type")]:
        with pytest.raises(ValueError, match=cause):
            stream.estimate(chunk)
    assert stream.pending_count == 50
    stream.discard_pending_samples()
    assert len(stream.estimate(RECORDING[:, :119]).count) == 1 and stream.pending_count == 59


@pytest.mark.parametrize("channels", [[7, 0, 3, 2, 6, 5], range(7, 1, -1)])
def test_selects_and_orders_channels(channels):
    plain = sparsedoa.Estimator("mha6", sources=3)
    expected = plain.estimate(RECORDING, snapshots=60).angles
    wide = np.full((8, RECORDING.shape[1]), np.nan, np.complex64)
    wide[list(channels)] = RECORDING
    assert_same(plain.estimate(wide.T, snapshots=60, channels=channels).angles, expected)
    copy = pickle.loads(pickle.dumps(sparsedoa.Estimator("mha6", sources=3, channels=channels)))
    assert_same(copy.estimate(wide, snapshots=60).angles, expected)
    stream = sparsedoa.StreamEstimator("mha6", snapshots=60, sources=3, channels=channels)
    assert_same(estimate_chunks(stream, np.array_split(wide, 9, axis=1)), expected)


def test_marks_clipped_blocks():
    samples = scenes.simulate(4, angles=[25])
    samples[2] *= 12
    pairs = scenes.pairs(scenes.recording(samples), "i2").clip(-128, 127).astype("i1")
    with pytest.warns(UserWarning, match="1 of 4 blocks are clipped"):
        result = sparsedoa.Estimator("mha6").estimate(pairs, snapshots=60)
    with pytest.warns(UserWarning, match="clipped"):
        streamed = sparsedoa.StreamEstimator("mha6", snapshots=60).estimate(pairs)
    assert list(result.status == "ok") == list(streamed.status == "ok") == [True, True, False, True]


@pytest.mark.parametrize(
    "array, options, cause",
    [
        ("mha6", {"method": "music", "false_alarm": 0.002}, "false_alarm"),
        ("mha6", {"method": "sbl", "weights": sparsedoa.Weights.built_in()}, "weights"),
        ("mha6", {"method": "search", "refine": False}, "refine"),
        ("mha6", {"sources": 2, "max_sources": 3}, "max_sources"),
        ("mha6", {"channels": "0,1"}, "sequence of integers"),
        ([0, 0.056, 0.112], {}, "from_metres"),
    ],
)
def test_rejects_options_that_would_be_ignored_or_misread(array, options, cause):
    with pytest.raises(ValueError, match=cause):
        sparsedoa.Estimator(array, **options)
