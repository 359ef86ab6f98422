"""Runs `warpsan run --gpu` on the GPU if there is one, and else on the simulator."""

import shutil
import subprocess
from pathlib import Path

from harness import WARPSAN, ProgramTest, line_of, warpsan

HERE = Path(__file__).resolve().parent
HAS_GPU = (
    bool(shutil.which("nvidia-smi")) and subprocess.run(["nvidia-smi"], capture_output=True).returncode == 0
)
PROGRAM = WARPSAN if HAS_GPU else HERE / "on_simulator.sh"
SCENARIOS = HERE / "scenarios.cu"


def screen(*arguments, **options):
    return warpsan("run", "--gpu", *arguments, **{"folder": HERE, "program": PROGRAM, **options})


def scenario(name, *flags, **options):
    return screen(*flags, SCENARIOS.name, "--", name, **options)


class ScreeningTest(ProgramTest):
    def assert_screened(self, run, **counts):
        self.assertEqual((run.status, run.report["verdict"]), (0, "screened"), run.stdout + run.stderr)
        self.assertEqual({name: run.report["gpu"][name] for name in counts}, counts)

    def assert_error_at(self, run, kind, source, *marks):
        for mark in marks:
            self.assert_error(run, kind, source.name, line_of(source, mark))
