import json
import os
import signal
from pathlib import Path

import numpy as np
import pytest
import sparsedoa

SHORT_TRAINING = {"layers": 2, "examples": 600, "epochs": 2}


def get_learned_values(text):
    return {key: value for key, value in json.loads(text).items() if key != "provenance"}


def test_train_matches_the_command(run):
    run(
        "train --array 0,1,4,6 --layers 2 --examples 600 --epochs 2 --snr=-3:12.5 --sources 2"
        " --exits 1 --grid 5deg --any-array --seed 9007199254740993 -o w.json"
    )
    reports = []
    weights = sparsedoa.train(
        np.array([0, 1, 4, 6]),
        snr=(-3, 12.5),
        sources=2,
        exits=[1],
        grid="5deg",
        any_array=True,
        seed=2**53 + 1,
        progress=lambda *now: reports.append(now),
        **SHORT_TRAINING,
    )
    assert get_learned_values(weights.to_json()) == get_learned_values(Path("w.json").read_text())
    assert reports[-1] == (960, 960)
    assert "snr=(-3, 12.5)" in json.loads(weights.to_json())["provenance"]["command"]


def test_weights_are_restricted_to_their_array():
    weights = sparsedoa.train("mha4", **SHORT_TRAINING)
    samples, truth = sparsedoa.simulate("mha4", [-20, 25], blocks=20)
    angles = sparsedoa.Estimator("mha4", sources=2, weights=weights).estimate(samples).angles
    assert np.abs(angles - truth).max() < 1
    with pytest.raises(ValueError, match="another array"):
        sparsedoa.Estimator("ula4", weights=weights)


def test_interrupt_returns_the_best_weights():
    def send_interrupt(completed_count, _total_count):
        if completed_count > 5000:
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt) as stop:
        sparsedoa.train(
            "mha4", examples=1000, epochs=99999, patience=99999, progress=send_interrupt
        )
    record = json.loads(stop.value.weights.to_json())["provenance"]
    assert record["end"] == "interrupted"
    assert record["validation"]["loss"] < record["validation_at_start"]["loss"]


def test_distinguishes_invalid_options_from_divergence():
    with pytest.raises(ValueError, match="range of SNR"):
        sparsedoa.train("mha4", snr=(10, 0))
    with pytest.raises(ValueError, match="snr"):
        sparsedoa.train("mha4", snr=(0, 10, 20))
    with pytest.raises(RuntimeError, match="diverged"):
        sparsedoa.train("mha4", rate=1e6, **SHORT_TRAINING)
