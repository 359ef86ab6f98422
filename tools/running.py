"""Runs `warpsan run` and reads its report."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
FOUND_ERRORS = 66
SECONDS_A_RUN = 600


@dataclass(frozen=True)
class Outcome:
    status: int
    stdout: str
    text: str
    report: dict[str, Any]
    seconds: float
    peak_bytes: int

    @property
    def errors(self) -> list[dict[str, Any]]:
        return [finding for finding in self.report["findings"] if finding["severity"] == "error"]


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    return parser


def run_warpsan(build: Path, arguments: Sequence[str], folder: Path) -> Outcome:
    """Compiled programs are kept in the build folder, unless WARPSAN_CACHE_DIR names another."""
    build = build.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        report, log, output = (Path(scratch, name) for name in ("report.json", "report.txt", "output"))
        command = [str(build / "bin/warpsan"), "run", "--json", str(report), "--log-file", str(log)]
        started = time.perf_counter()
        with output.open("w") as stdout:
            process = subprocess.Popen(
                ["timeout", "--kill-after=5", str(SECONDS_A_RUN), *command, *arguments],
                cwd=folder,
                env={"WARPSAN_CACHE_DIR": str(build / "programs"), **os.environ},
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=subprocess.DEVNULL,
            )
            _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        return Outcome(
            status=process.returncode,
            seconds=time.perf_counter() - started,
            stdout=output.read_text(),
            text=log.read_text(),
            report=json.loads(report.read_text()),
            peak_bytes=usage.ru_maxrss * 1024,
        )
