"""The CMake project as a subproject, its CUDA detection, and the include-order check."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

SOURCE_DIRECTORY = Path(__file__).parents[2]
PARENT_PROJECT = f"""cmake_minimum_required(VERSION 4.4)
project(parent LANGUAGES CXX)
enable_testing()
add_subdirectory("{SOURCE_DIRECTORY}" sparsedoa)
add_executable(demo demo.cpp)
target_link_libraries(demo PRIVATE sparsedoa::sparsedoa)
message(NOTICE "build type: [${{CMAKE_BUILD_TYPE}}]")
"""


def run_process(*arguments, **environment):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("CUDA")}
    return subprocess.run(
        arguments, env={**inherited, **environment}, capture_output=True, text=True, timeout=300
    )


def test_subproject_leaves_the_parent_unchanged():
    Path("CMakeLists.txt").write_text(PARENT_PROJECT)
    Path("demo.cpp").write_text(
        "#include <sparsedoa/sparsedoa.hpp>\n"
        "static_assert(__cplusplus == 202002L);\n"
        "static_assert(SPARSEDOA_VERSION_MAJOR + SPARSEDOA_VERSION_MINOR > 0);\n"
    )
    flags = ["-GNinja", "-DSPARSEDOA_CUDA=OFF", "-DSPARSEDOA_MPI=OFF"]
    process = run_process("cmake", "-S.", "-Bbuild", *flags, CMAKE_BUILD_TYPE="")
    assert process.returncode == 0, process.stderr
    assert "build type: []" in process.stderr
    assert not Path("build/compile_commands.json").exists()
    test_list = run_process("ctest", "--test-dir", "build", "--show-only=json-v1").stdout
    assert json.loads(test_list)["tests"] == []

    process = run_process("ninja", "-C", "build", "-v", "CMakeFiles/demo.dir/demo.cpp.o")
    assert process.returncode == 0, process.stdout
    assert "-Wall" not in process.stdout and "-fvisibility" not in process.stdout


@pytest.mark.parametrize(
    ("release", "expected"),
    [
        ("13.0", "error: unsupported GNU version"),
        ("12.4", "CUDA 13 or later is required"),
    ],
)
def test_unusable_nvcc_fails_with_the_reason(release, expected):
    nvcc = Path("nvcc").resolve()
    nvcc.write_text(
        f'#!/bin/sh\n[ "$1" = --version ] && echo "release {release}, V{release}" && exit\n'
        "echo error: unsupported GNU version >&2; exit 1\n"
    )
    nvcc.chmod(0o755)
    process = run_process("cmake", f"-S{SOURCE_DIRECTORY}", "-Bbuild", CUDACXX=str(nvcc))
    message = " ".join(process.stderr.split())
    assert process.returncode != 0
    assert expected in message and "-DSPARSEDOA_CUDA=OFF" in message


@pytest.mark.parametrize(
    ("source", "include", "is_allowed"),
    [
        ("host/engine/a.cpp", '"host/baselines/b.hpp"', True),
        ("host/baselines/a.cpp", '"host/engine/b.hpp"', False),
        ("kernels/cuda/a.cu", '"sparsedoa/result.hpp"', True),
        ("kernels/cuda/a.cu", "<host/support/b.hpp>", False),
        ("host/plan/a.cpp", '"../engine/b.hpp"', False),
        ("include/sparsedoa/a.hpp", '"kernels/math/lane.hpp"', False),
        ("host/unlisted/a.cpp", "<vector>", False),
    ],
)
def test_include_order_check(source, include, is_allowed):
    Path(source).parent.mkdir(parents=True)
    Path(source).write_text(f"#include {include}\n")
    process = run_process(sys.executable, SOURCE_DIRECTORY / "tools/check_include_order.py", ".")
    assert (process.returncode == 0) == is_allowed
    assert (source in process.stderr) != is_allowed
