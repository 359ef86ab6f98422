"""Runs `warpsan run` and reads its report."""

import argparse
import functools
import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
ON_SIMULATOR = ROOT / "tests/gpu/on_simulator.sh"
FOUND_ERRORS = 66
SECONDS_A_RUN = 600
NVCC_WARNINGS = ["-Werror=all-warnings", "-Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers,-Werror"]
WITH_WARNINGS = [f"--nvcc-flag={flag}" for flag in NVCC_WARNINGS]
# With the processor's flags that each needs.
VECTOR_TARGETS = {
    "portable": set[str](),
    "avx2": {"avx2", "fma", "bmi2"},
    "avx512": {"avx2", "fma", "bmi2", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
}


@dataclass(frozen=True)
class Finished:
    status: int
    stdout: str
    seconds: float
    peak_bytes: int  # of the largest process


@dataclass(frozen=True)
class Outcome(Finished):
    text: str
    report: dict[str, Any]

    @property
    def errors(self) -> list[dict[str, Any]]:
        return [finding for finding in self.report["findings"] if finding["severity"] == "error"]


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    return parser


def can_run(vector_target: str) -> bool:
    return VECTOR_TARGETS[vector_target] <= set(Path("/proc/cpuinfo").read_text().split())


def architecture_for(source: Path) -> str:
    text = source.read_text()
    if "sm_120a" in text:
        return "120a"
    if "tcgen05." in text or source.parent.name in ("tmem", "blackwell"):
        return "100a"
    return "90a" if "wgmma." in text or "-arch=sm_90a" in text else "90"


def run_measured(
    command: Sequence[str], folder: Path, environment: Mapping[str, str], limit_seconds: int = SECONDS_A_RUN
) -> Finished:
    """The environment supplies only the variables that are not set already."""
    with tempfile.TemporaryFile("w+") as stdout:
        started = time.perf_counter()
        process = subprocess.Popen(
            ["timeout", "--kill-after=5", str(limit_seconds), *command],
            cwd=folder,
            env={**environment, **os.environ},
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        return Finished(process.returncode, stdout.read(), seconds, usage.ru_maxrss * 1024)


@functools.cache
def has_gpu() -> bool:
    if not shutil.which("nvidia-smi"):
        return False
    return subprocess.run(["nvidia-smi", "-L"], capture_output=True, check=False).returncode == 0


def run_warpsan(
    build: Path,
    arguments: Sequence[str],
    folder: Path,
    limit_seconds: int = SECONDS_A_RUN,
    program: Path | None = None,
) -> Outcome:
    """Compiled programs are kept in the build folder, unless WARPSAN_CACHE_DIR names another.

    Where there is no GPU, the simulator stands in for one under `--gpu`. `program` is a `warpsan` to run
    in place of the build's.
    """
    build = build.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        report, log = (Path(scratch, name) for name in ("report.json", "report.txt"))
        own = ON_SIMULATOR if "--gpu" in arguments and not has_gpu() else build / "bin/warpsan"
        command = [str(program or own), "run", "--json", str(report), "--log-file", str(log)]
        environment = {"WARPSAN_CACHE_DIR": str(build / "programs"), "WARPSAN_TEST_BUILD": str(build)}
        finished = run_measured([*command, *arguments], folder, environment, limit_seconds)
        return Outcome(**vars(finished), text=log.read_text(), report=json.loads(report.read_text()))
