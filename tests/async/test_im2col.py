"""Copies in `im2col` mode must move the bytes that a GPU moved, and the same maps must be refused."""

import sys
from pathlib import Path

from harness import ProgramTest, warpsan_run

HERE = Path(__file__).resolve().parent


class Im2colTest(ProgramTest):
    def test_results_are_the_gpus(self) -> None:
        run = warpsan_run(sys.executable, "run_im2col.py", folder=HERE)
        self.assert_clean(run, (HERE / "im2col.tsv").read_text())
        self.assertEqual(run.report["findings"], [])
