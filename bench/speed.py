"""The whole speed comparison from one run: `make bench`, or python bench/speed.py BUILD [TABLE...]

Times are the minimum processor time of a few runs on one thread, unless a row says otherwise.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
BUILD = Path(sys.argv[1]).resolve()
sys.path.insert(0, str(BUILD / "python"))

import numpy as np  # noqa: E402
import peers  # noqa: E402
import sparsedoa  # noqa: E402

PAPER_WEIGHTS = Path(__file__).resolve().parents[1] / "weights" / "paper.json"
MHA6 = np.array([0, 1, 8, 11, 13, 17.0])
ANGLES = [-19.87, 5.45, 30.32]
SCENE = ["--array", "mha6", "--angles=-19.87,5.45,30.32", "--snr", "20", "--seed", "1"]
BLOCKS = 400_000
Estimator = partial(sparsedoa.Estimator, device="cpu", threads=1)


def get_processor_time() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def measure_min_microseconds(
    run: Callable[[], Any],
    clock: Callable[[], float] = get_processor_time,
    min_seconds: float = 0.3,
) -> float:
    """Microseconds."""
    times: list[float] = []
    while len(times) < 3 or (sum(times) < min_seconds and len(times) < 300):
        start = clock()
        run()
        times.append(clock() - start)
    return 1e6 * min(times)


def run_program(program: str, *arguments: object) -> str:
    command = [str(argument) for argument in (BUILD / program, *arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def print_heading(*headings: str) -> None:
    print()
    print_row(*headings)
    print_row(*["---"] * len(headings))


def print_row(*cells: object) -> None:
    texts = [f"{float(f'{c:.3g}'):,g}" if isinstance(c, float) else str(c) for c in cells]
    print("|", " | ".join(texts), "|", flush=True)


def print_headline() -> None:
    y, truth = sparsedoa.simulate(MHA6, ANGLES, snr=20, blocks=BLOCKS, seed=1)
    np.save("y.npy", y)

    def format_rmse(angles: Any) -> str:
        return f"{np.sqrt(np.mean((angles - truth[: len(angles)]) ** 2)):.4f}°"

    def measure(estimate: Callable[[Any], Any], blocks: int) -> tuple[float, str]:
        return measure_min_microseconds(lambda: estimate(y[:blocks])) / blocks, format_rmse(
            estimate(y[:blocks])
        )

    def make_engine(**options: Any) -> Callable[[Any], Any]:
        estimator = Estimator(MHA6, sources=3, **options)
        return lambda samples: estimator.estimate(samples).angles

    def make_peer(music: Callable[..., Any]) -> Callable[[Any], Any]:
        return partial(music, positions=MHA6, sources=3)

    alone = ["--device", "cpu", "--threads", 1]
    command = ["estimate", "y.npy", "--array", "mha6", "--sources", 3, *alone, "-o", "a.npy"]
    sweep = ["sweep", *SCENE, "--trials", BLOCKS, "--methods", "auto", *alone]
    python = measure(make_engine(), BLOCKS)
    rows = {
        "sparsedoa, C++": (1e6 * float(run_program("bench_call", BLOCKS)), python[1]),
        "sparsedoa, Python": python,
        "sparsedoa, the whole command": (
            measure_min_microseconds(lambda: run_program("sparsedoa", *command)) / BLOCKS,
            format_rmse(np.load("a.npy")),
        ),
        "sparsedoa, a sweep's trial": (
            measure_min_microseconds(lambda: run_program("sparsedoa", *sweep)) / BLOCKS,
            "",
        ),
        "sparsedoa, `paper.json`": measure(make_engine(weights=PAPER_WEIGHTS), 20_000),
        "MUSIC, batched NumPy": measure(make_peer(peers.numpy_music), 20_000),
        "MUSIC, doa_py": measure(make_peer(peers.doa_py_music), 2000),
        "MUSIC, pyroomacoustics": measure(make_peer(peers.pyroomacoustics_music), 2000),
        "Algorithm 1, `--method sbl`": measure(make_engine(method="sbl"), 30),
    }
    print(f"\nThe bound is {sparsedoa.crb(MHA6, ANGLES, snr=20).rms_deg:.4f}°.")
    print_heading("Estimator", "µs a block", "× the C++ call", "RMSE")
    for name, (microseconds, error) in rows.items():
        print_row(name, microseconds, microseconds / rows["sparsedoa, C++"][0], error)


def print_sizes() -> None:
    y, _ = sparsedoa.simulate(MHA6, ANGLES, snr=20, blocks=1_000_000, seed=2)
    one, two = (Estimator(MHA6, sources=3, threads=threads) for threads in (1, 2))
    print_heading("Blocks in a call", "µs a call, C++", "µs a call, Python")
    for blocks in (1, 10, 100, 10_000, 1_000_000):
        call = 1e6 * blocks * float(run_program("bench_call", blocks))
        print_row(f"{blocks:,}", call, measure_min_microseconds(partial(one.estimate, y[:blocks])))
    wall = [
        measure_min_microseconds(partial(each.estimate, y[:100_000]), time.perf_counter)
        for each in (one, two)
    ]
    np.save("one.npy", y[0])
    command = ["estimate", "one.npy", "--array", "mha6"]
    start = measure_min_microseconds(lambda: run_program("sparsedoa", *command), time.perf_counter)
    print(f"\nBy the wall clock, two threads are {wall[0] / wall[1]:.2f} times as fast as one,")
    command_ratio = time_command(y[:200_000], MHA6, 3) / time_command(y[:200_000], MHA6, 3, 2)
    print(f"and {command_ratio:.2f} times in the command.")
    print(f"The command takes {start / 1000:.1f} ms for one block.")


def print_comparison(name: str, array: Any, counted: bool = False, **scene: Any) -> None:
    array = sparsedoa.Array(array)
    positions = np.array(array.positions)
    scene = {"sources": 3, "snr": 20, "snapshots": 60, "seed": 3} | scene
    sources = scene["sources"]
    blocks = max(64, min(8192, 2**23 // (len(positions) ** 2 * max(scene["snapshots"], 20))))
    y, _ = sparsedoa.simulate(array, blocks=blocks, **scene)
    estimator = Estimator(array, sources="auto" if counted else sources)
    ours = measure_min_microseconds(lambda: estimator.estimate(y)) / blocks
    if sources >= len(positions):
        return print_row(name, ours, "cannot", "")
    music = measure_min_microseconds(lambda: peers.numpy_music(y, positions, sources)) / blocks
    print_row(name, ours, music, f"{ours / music:.2f}")


def print_cases() -> None:
    print_heading("Case", "µs a block", "NumPy MUSIC", "Ratio")
    for name in ("mha4", "mha6", "mha8", "mha12", "ula4", "ula8", "ula16", "ula32", "ula86"):
        beamwidth = 1 / max(sparsedoa.Array(name).positions)
        print_comparison(f"`{name}`", name, min_separation=max(0.06, beamwidth))
    off_lattice = [0, 0.93, 3.7, 8.21, 10.4, 16.77, 19.2, 25.9]
    for sensors in (6, 8):
        print_comparison(f"{sensors} sensors off the lattice", off_lattice[:sensors])
    for snapshots in (1, 10, 600, 10_000):
        print_comparison(f"T = {snapshots:,}, K = 2", "mha6", snapshots=snapshots, sources=2)
    for sources in (1, 2, 5, 8, 12):
        print_comparison(f"K = {sources}", "mha6", sources=sources)
    print_comparison("Counting", "mha6", counted=True)
    print_comparison("0 dB", "mha6", snr=0)
    print_comparison("Array errors of 1 dB and 10°", "mha6", gain_error=1, phase_error=10)
    for sources in (2, 3):
        print_comparison(
            f"{sources} coherent", "mha6", sources=sources, correlation=1, min_separation=0.1
        )


def time_command(samples: Any, positions: Any, sources: object, thread_count: int = 1) -> float:
    """Microseconds for each block: processor time on one thread, and otherwise wall time."""
    np.save("input.npy", samples)
    array = ",".join(map(str, positions))
    command = ["estimate", "input.npy", "--array", array, "--sources", sources, "-o", "angles.npy"]
    command += ["--device", "cpu", "--threads", thread_count, "--axes", "blocks,sensors,snapshots"]
    clock = get_processor_time if thread_count == 1 else time.perf_counter
    return measure_min_microseconds(lambda: run_program("sparsedoa", *command), clock) / len(
        samples
    )


def print_targets() -> None:
    """The whole command against NumPy's MUSIC, on random angles."""
    print_heading("Scene", "µs a block", "NumPy MUSIC", "Ratio", "Target", "Missed")
    for name, positions, block_count, target, scene in (
        ("`mha6`, K = 3", MHA6, 200_000, 0.10, {"sources": 3}),
        ("7 sparse sensors, K = 3", [0, 1, 4, 10, 18, 23, 25], 100_000, 0.15, {"sources": 3}),
        ("`ula24`, K = 4", range(24), 20_000, 0.10, {"sources": 4}),
        ("`mha6`, K = 5", MHA6, 50_000, 0.5, {"sources": 5}),
        ("`mha6`, 3 coherent", MHA6, 20_000, 1.5, {"sources": 3, "correlation": 1}),
    ):
        array = np.array(positions, float)
        y, truth = sparsedoa.simulate(array, blocks=block_count, min_separation=0.1, **scene)
        ours = time_command(y, array, scene["sources"])
        missed = np.mean(~(np.abs(np.load("angles.npy") - truth) <= 3).all(axis=1))
        count = block_count // 10
        music = (
            measure_min_microseconds(partial(peers.numpy_music, y[:count], array, scene["sources"]))
            / count
        )
        print_row(name, ours, music, f"{ours / music:.3f}", target, f"{100 * missed:.2f}%")


def print_call_times() -> None:
    """Frames of 64 blocks, among them blocks that no model fits."""
    block_count = 64 * 40
    simulate = partial(sparsedoa.simulate, blocks=block_count, min_separation=0.1, seed=4)
    ula48 = simulate("ula48", sources=3)[0]
    imbalance = 0.03 * np.exp(2j * np.pi * np.random.default_rng(4).random((48, 1)))
    impaired = (ula48 + imbalance * ula48.conj()).astype(np.complex64)
    paper = sparsedoa.simulate(MHA6, ANGLES, blocks=block_count, seed=4)[0]
    print_heading("Scene", "Median, ms", "99%", "Maximum", "Mean over the clean scene's")
    for name, array, sources, clean, scene in (
        ("Paper scene", MHA6, 3, paper, paper),
        ("Paper scene, counted", MHA6, "auto", paper, paper),
        ("`ula48`, 3% I/Q imbalance, counted", "ula48", "auto", ula48, impaired),
        (
            "`ula12`, 10 correlated sources, counted",
            "ula12",
            "auto",
            simulate("ula12", sources=3)[0],
            simulate("ula12", sources=10, correlation=0.8)[0],
        ),
    ):
        estimate = Estimator(array, sources=sources).estimate
        reference, times = (
            [
                measure_min_microseconds(partial(estimate, frame), min_seconds=0)
                for frame in np.split(y, 40)
            ]
            for y in (clean, scene)
        )
        milliseconds = [float(t) / 1000 for t in np.percentile(times, [50, 99, 100])]
        print_row(name, *milliseconds, f"{np.mean(times) / np.mean(reference):.1f}")


def print_stages() -> None:
    print("\nThe default on " + run_program("bench_stages"))
    print("paper.json on " + run_program("bench_stages", PAPER_WEIGHTS))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        for part in (
            print_headline,
            print_targets,
            print_call_times,
            print_sizes,
            print_cases,
            print_stages,
        ):
            if len(sys.argv) == 2 or part.__name__.removeprefix("print_") in sys.argv[2:]:
                part()
