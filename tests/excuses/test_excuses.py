"""Runs kernels on both sides of each excuse, optimised and with -G. See kernels.cuh."""

import re
from pathlib import Path

from harness import ProgramTest, warpsan_run

HERE = Path(__file__).resolve().parent


class ExcuseTest(ProgramTest):
    def assert_verdicts(self, source: str) -> None:
        kernels = re.findall(r"^KERNEL\((\w+), (\w+),", (HERE / source).read_text(), re.MULTILINE)
        self.assertTrue(kernels)
        # A rerun can find what the first run has wrongly excused, so the first is also tested alone.
        for flags in [], ["-G"], ["--schedules", "0"], ["--schedules", "0", "-G"]:
            for label, name in kernels:
                verdict = label.removesuffix("_in_a_rerun")
                if verdict != label and "--schedules" in flags:
                    continue
                with self.subTest(name, flags=flags):
                    run = warpsan_run(*flags, source, "--", name, folder=HERE)
                    self.assertEqual(run.status, 66 if verdict == "error" else 0, run.stderr)
                    races = [each for each in run.report["findings"] if each["kind"] == "data-race"]
                    worst = min((race["severity"] for race in races), default="nothing")
                    self.assertEqual(worst, verdict, run.stderr)

    def test_volatile(self) -> None:
        self.assert_verdicts("volatile.cu")

    def test_flags_in_loops(self) -> None:
        self.assert_verdicts("flags_in_loops.cu")

    def test_guesses(self) -> None:
        self.assert_verdicts("guesses.cu")

    def test_dropped_loads(self) -> None:
        self.assert_verdicts("dropped_loads.cu")

    def test_acquiring(self) -> None:
        self.assert_verdicts("acquiring.cu")
