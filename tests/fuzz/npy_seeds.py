"""Writes small .npy files of every kind into the given directory, as the fuzzer's seeds."""

import sys
from pathlib import Path

import numpy as np

rng = np.random.default_rng(1)
for index, shape in enumerate([(3,), (20, 3), (3, 20), (6, 3, 3), (4, 3, 5, 2), (4, 40, 2)]):
    for code in ["<c8", ">c16", "<i2", "u1", "<f4"]:
        for order in "CF":
            values = 100 * rng.random(shape) + (1j if "c" in code else 0)
            path = Path(sys.argv[1]) / f"{index}{code.lstrip('<>')}{order}.npy"
            np.save(path, values.astype(code, order=order))
