"""Runs kernels on both sides of each excuse, optimised and with -G. See kernels.cuh."""

import re
from pathlib import Path

from harness import ProgramTest, warpsan_run

HERE = Path(__file__).resolve().parent


class ExcuseTest(ProgramTest):
    def assert_verdicts(self, source: str) -> None:
        kernels = re.findall(r"^KERNEL\((\w+), (\w+),", (HERE / source).read_text(), re.MULTILINE)
        self.assertTrue(kernels)
        for flags in [], ["-G"]:
            for verdict, name in kernels:
                with self.subTest(name, flags=flags):
                    run = warpsan_run(*flags, source, "--", name, folder=HERE)
                    self.assertEqual(run.status, 66 if verdict == "error" else 0, run.stderr)
                    races = [each for each in run.report["findings"] if each["kind"] == "data-race"]
                    worst = min((race["severity"] for race in races), default="nothing")
                    self.assertEqual(worst, verdict, run.stderr)

    def test_volatile(self) -> None:
        self.assert_verdicts("volatile.cu")

    def test_guesses(self) -> None:
        self.assert_verdicts("guesses.cu")

    def test_dropped_loads(self) -> None:
        self.assert_verdicts("dropped_loads.cu")

    def test_acquiring(self) -> None:
        self.assert_verdicts("acquiring.cu")
