"""The primitives give right results with no finding. docs/sync.md has the commands for more schedules."""

import re
from pathlib import Path

from harness import ProgramTest, warpsan_run

HERE = Path(__file__).resolve().parent
WARNINGS = ("--nvcc-flag=-Werror=all-warnings", "--nvcc-flag=-Xcompiler=-Wall,-Wextra,-Werror")
SCHEDULES = "3"
NAMES = re.findall(r'\{"(\w+)", test_', (HERE / "primitives.cu").read_text())
LANES_WAIT = "a lane spins on another lane of its own warp, which may hang before Volta"


def run(name, *options):
    return warpsan_run(
        *WARNINGS, "--schedules", SCHEDULES, *options, "primitives.cu", "--", name, folder=HERE
    )


class PrimitivesTest(ProgramTest):
    def test_with_independent_threads(self):
        self.assertIn("mutex", NAMES)
        for name in NAMES:
            with self.subTest(name):
                outcome = run(name, "--strict")
                notes = {LANES_WAIT} if name in ("mutex_in_branches", "signals_in_a_warp") else set()
                self.assertLessEqual({each["message"] for each in outcome.report["findings"]}, notes)
                self.assert_clean(outcome, f"{name} passed\n")

    def test_in_lockstep(self):
        for name in NAMES:
            with self.subTest(name):
                outcome = run(name, "--strict", "--model", "lockstep")
                if name == "signals_in_a_warp":  # the manual promises this only from Volta on
                    self.assertEqual({error["kind"] for error in outcome.errors}, {"deadlock"})
                else:
                    self.assert_clean(outcome, f"{name} passed\n")
