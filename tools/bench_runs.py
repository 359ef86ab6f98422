"""The ways to run a workload. A run counts only if its result is right."""

import csv
import os
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tools.running import (
    ROOT,
    SECONDS_A_RUN,
    WITH_WARNINGS,
    Finished,
    architecture_for,
    run_measured,
    run_warpsan,
)

WORKLOADS = ROOT / "bench/workloads"
GROWTH = ROOT / "bench/growth"
TIMED_OUT = 124
COULD_NOT_CHECK = 125


class WrongResultError(Exception):
    pass


@dataclass(frozen=True)
class Workload:
    name: str
    binary: Path | None = None  # without one, warpsan compiles the source

    def command(self, scale: int) -> list[str]:
        if self.binary:
            return [str(self.binary), str(scale)]
        source = source_of(self.name)
        path = os.path.relpath(source, WORKLOADS)
        return ["-O2", f"-arch=sm_{architecture_for(source)}", *WITH_WARNINGS, path, "--", str(scale)]


@dataclass(frozen=True)
class Cost:
    milliseconds: float
    megabytes: float


@dataclass(frozen=True)
class Contender:
    label: str
    scale: int
    run: Callable[[list[str]], Finished]

    def measure(self, workload: Workload) -> Cost:
        finished = self.run(workload.command(self.scale))
        expected = f"{workload.name} ok checksum={expected_checksums(self.scale)[workload.name]} kernel_ms="
        _, found, rest = finished.stdout.partition(expected)
        if finished.status == TIMED_OUT:
            return Cost(finished.seconds * 1000, finished.peak_bytes / 1e6)
        if not found:
            raise WrongResultError(f"{self.label}: expected `{expected}`, and got:\n{finished.stdout}")
        return Cost(float(rest.split()[0]), finished.peak_bytes / 1e6)


def source_of(name: str) -> Path:
    source = WORKLOADS / f"{name}.cu"
    return source if source.exists() else GROWTH / source.name


def expected_checksums(scale: int) -> dict[str, str]:
    checksums: dict[str, str] = {}
    for folder in (WORKLOADS, GROWTH):
        with (folder / "checksums.tsv").open() as table:
            rows = csv.DictReader(table, delimiter="\t")
            checksums |= {row["workload"]: row["checksum"] for row in rows if int(row["scale"]) == scale}
    return checksums


def compile_for_gpu(name: str, folder: Path) -> Workload:
    source, binary = source_of(name), folder.resolve() / name
    last_change = max(file.stat().st_mtime for file in (source, *WORKLOADS.iterdir()))
    if not binary.exists() or binary.stat().st_mtime < last_change:
        folder.mkdir(exist_ok=True)
        # The PTX is what warpsan models by default, and the GPU's own code saves the others a compilation.
        targets = ["-gencode=arch=compute_{0},code=[compute_{0},sm_{0}]".format(architecture_for(source))]
        subprocess.run(["nvcc", "-std=c++17", "-O2", "-lineinfo", *targets, source, "-o", binary], check=True)
    return Workload(name, binary)


def checked(
    label: str, scale: int, build: Path, options: Sequence[str], program: Path | None = None
) -> Contender:
    def run(command: list[str]) -> Finished:
        outcome = run_warpsan(build, [*options, *command], WORKLOADS, program=program)
        if outcome.status != (COULD_NOT_CHECK if "--dev-no-checks" in options else 0):
            raise WrongResultError(f"{label}: status {outcome.status}\n{outcome.text}")
        return outcome

    return Contender(label, scale, run)


def on_gpu(label: str, scale: int, wrapper: Sequence[str], limit_seconds: int = SECONDS_A_RUN) -> Contender:
    """Kernels are loaded before the workload starts its clock. A stopped run costs what it has so far."""
    eager = {"CUDA_MODULE_LOADING": "EAGER"}
    return Contender(
        label, scale, lambda command: run_measured([*wrapper, *command], WORKLOADS, eager, limit_seconds)
    )
