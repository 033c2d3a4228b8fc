"""The time and memory of `estimate` for each file format and size: python bench/files.py [BUILD]

Time is processor time, of all threads and of the kernel too, with `--threads 1`: the minimum of
three runs. It writes up to 4 GB to the directory for temporary files.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

COMMAND = Path(sys.argv[1] if len(sys.argv) > 1 else "build").resolve() / "sparsedoa"

# This runs in a process of its own, since a child inherits its parent's peak memory.
CONVERT = """
import json, tarfile, h5py, hdf5storage, numpy as np, scipy.io
y = np.load("y.npy")
recording = np.concatenate(y, axis=1)
np.save("fortran.npy", np.asfortranarray(y))
np.savez("y.npz", y)
np.savez("parts.npz", I=y.real.copy(), Q=y.imag.copy())
scipy.io.savemat("v5.mat", {"y": y})
for name in ["v7.3.mat", "compressed.mat"]:
    hdf5storage.writes({"y": y}, filename=name, compress=False, truncate_existing=True)
with h5py.File("compressed.mat", "a") as file:
    values = file.pop("y")[:]
    file.create_dataset("y", data=values, chunks=(15, 3, 1000), compression=1)
recording.tofile("planar.cf32")
recording.T.tofile("y.cf32")
values = np.fromfile("y.cf32", np.float32)
np.round(1000 * values).astype(np.int16).tofile("y.ci16")
np.round(16 * values + 127.5).astype(np.uint8).tofile("y.cu8")
fields = {"core:datatype": "cf32_le", "core:num_channels": 6, "core:dataset": "y.cf32"}
json.dump({"global": fields}, open("y.sigmf-meta", "w"))
with tarfile.open("y.sigmf", "w") as archive:
    archive.add("y.sigmf-meta")
    archive.add("y.cf32")
captures = [{"core:sample_start": 60 * block, "core:header_bytes": 8} for block in range(len(y))]
np.pad(values.reshape(len(y), -1), [(0, 0), (2, 0)]).tofile("packets.sigmf-data")
del fields["core:dataset"]
json.dump({"global": fields, "captures": captures}, open("packets.sigmf-meta", "w"))
"""
SOURCES = [
    "y.npy",
    "fortran.npy",
    "y.npz",
    "parts.npz",
    "v5.mat",
    "v7.3.mat",
    "compressed.mat",
    "y.cf32",
    "planar.cf32 --axes sensors,snapshots",
    "y.ci16",
    "y.cu8",
    "y.sigmf",
    "packets.sigmf-meta",
]


def simulate_blocks(blocks: int, snapshots: int) -> None:
    line = f"--angles=-19.87,5.45,30.32 --snr 20 --blocks {blocks} --snapshots {snapshots} -o y.npy"
    subprocess.run([COMMAND, "simulate", "--array", "mha6", *line.split()], check=True)


def report_cost(label: str, line: str, blocks: int) -> None:
    arguments = [COMMAND, "estimate", *f"{line} --array mha6 --sources 3 --threads 1".split()]
    runs = []
    for _ in range(3):
        process = subprocess.Popen(arguments, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, line
        runs.append((usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024))
    seconds, peak = min(runs)
    print(f"{label:<36}{seconds:9.3f} s{1e6 * seconds / blocks:11.1f} us/block{peak / 1e6:7.0f} MB")


def report_readers(block_count: int) -> None:
    simulate_blocks(block_count, 60)
    subprocess.run([sys.executable, "-c", CONVERT], check=True)
    for source in SOURCES:
        label = f"{block_count} from {source.split()[0]}"
        report_cost(label, f"{source} --snapshots 60 -o angles.npy", block_count)


def main() -> None:
    sizes = [(1, 60), (10**4, 60), (10**5, 60), (10**6, 60), (10**4, 600), (10**4, 6000)]
    for blocks, snapshots in sizes:
        simulate_blocks(blocks, snapshots)
        report_cost(f"{blocks} blocks of {snapshots} snapshots", "y.npy -o angles.npy", blocks)

    report_readers(10**4)
    report_readers(10**5)
    for output_format in ["npy", "csv", "json", "table"]:
        line = f"y.npy --output-format {output_format} -o angles"
        report_cost(f"y.npy to {output_format}", line, 10**5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        main()
