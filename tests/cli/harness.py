"""What the tests of whole programs share. ctest sets WARPSAN_TEST_BUILD and WARPSAN_TEST_NVCC."""

import functools
import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("WARPSAN_TEST_BUILD", HERE.parent.parent / "build")).resolve()
NVCC = os.environ.get("WARPSAN_TEST_NVCC", "nvcc")
WARPSAN = BUILD / "bin/warpsan"
ACTIONS = HERE / "actions.cu"
FOUND_ERRORS = 66
COULD_NOT_CHECK = 125
SECONDS_A_COMMAND = 300
IS_SANITIZED = "WARPSAN_TEST_SANITIZED" in os.environ  # by `./dev asan`

caps_memory = unittest.skipIf(IS_SANITIZED, "AddressSanitizer's shadow does not fit under a cap on memory")


@dataclass(frozen=True)
class Run:
    status: int
    stdout: str
    stderr: str
    json_text: str

    @property
    def report(self) -> Any:
        return json.loads(self.json_text)

    @property
    def errors(self) -> list[Any]:
        return [finding for finding in self.report["findings"] if finding["severity"] == "error"]


def warpsan(
    command: str,
    *arguments: str | Path,
    folder: Path = HERE,
    stdin: str = "",
    cache: Path | None = None,
    program: Path = WARPSAN,
) -> Run:
    """Runs `warpsan run` or `warpsan launch`, with a JSON report beside the text."""
    environment = {"WARPSAN_CACHE_DIR": str(BUILD / "programs"), **os.environ}
    if cache:
        environment["WARPSAN_CACHE_DIR"] = str(cache)
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.json")
        # Unlike Python's own limit, timeout(1) also ends the checked program.
        limit = ["timeout", "--kill-after=5", str(SECONDS_A_COMMAND)]
        done = subprocess.run(
            [*limit, program, command, "--json", report, *arguments],
            cwd=folder,
            env=environment,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        return Run(done.returncode, done.stdout, done.stderr, report.read_text() if report.exists() else "")


warpsan_run = functools.partial(warpsan, "run")


def perform(actions: str, *options: str | Path) -> Run:
    return warpsan_run(*options, ACTIONS.name, "--", *actions.split())


def run_scenario(source: Path, name: str, *flags: str) -> Run:
    """Runs one scenario of a program that uses ../cudart/scenario.h."""
    return warpsan_run(*flags, source.name, "--", name, folder=source.parent)


def nvcc(*arguments: str | Path, folder: Path) -> None:
    subprocess.run([NVCC, "-Werror=all-warnings", *arguments], cwd=folder, check=True)


def line_of(source: Path, text: str) -> int:
    (number,) = (number for number, line in enumerate(source.read_text().splitlines(), 1) if text in line)
    return number


class ProgramTest(unittest.TestCase):
    maxDiff = None

    def scratch(self, *copied: str) -> Path:
        """Returns a folder that lasts as long as the test, with copies of the named files."""
        folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, folder)
        for name in copied:
            shutil.copy(HERE / name, folder)
        return folder

    def assert_clean(self, run: Run, stdout: str | None = None) -> None:
        self.assertEqual(run.status, 0, run.stdout + run.stderr)
        self.assertEqual(run.report["verdict"], "clean")
        if stdout is not None:
            self.assertEqual(run.stdout, stdout)

    def assert_scenarios_clean(self, source: Path, *flags: str, but_for: str = "") -> None:
        names = [name for name in re.findall(r"SCENARIO\((\w+)\)", source.read_text()) if name != but_for]
        self.assertTrue(names)
        for name in names:
            with self.subTest(name, flags=flags):
                self.assert_clean(run_scenario(source, name, *flags))

    def assert_error(self, run: Run, kind: str, file: str, line: int) -> None:
        self.assertEqual(run.status, FOUND_ERRORS, run.stderr)
        self.assertEqual(run.report["verdict"], "findings")
        places = [
            (error["kind"], site["file"], site["line"]) for error in run.errors for site in error["sites"]
        ]
        self.assertIn((kind, file, line), places)

    def assert_incomplete(self, run: Run, message: str) -> Any:
        """Returns the run's reason, of which there must be exactly one."""
        self.assertEqual(run.status, COULD_NOT_CHECK, run.stderr)
        self.assertEqual(run.report["verdict"], "incomplete")
        self.assertEqual(len(run.report["reasons"]), 1, run.stderr)
        self.assertRegex(run.report["reasons"][0]["message"], message)
        self.assertRegex(run.stderr, message)
        self.assertNotIn("warpsan: clean", run.stderr)
        return run.report["reasons"][0]
