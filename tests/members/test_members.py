"""Overruns between members and between local variables, which -G shows. See kernels.cuh."""

import re
from pathlib import Path

from harness import FOUND_ERRORS, ProgramTest, warpsan_run

HERE = Path(__file__).resolve().parent


class MemberTest(ProgramTest):
    def assert_verdicts(self, source: str) -> None:
        kernels = re.findall(r"^KERNEL\((\w+), (\w+)\)", (HERE / source).read_text(), re.MULTILINE)
        self.assertTrue(kernels)
        for overrun, name in kernels:
            with self.subTest(name):
                run = warpsan_run("-G", source, "--", name, folder=HERE)
                if overrun == "nothing":
                    self.assert_clean(run)
                    continue
                self.assertEqual(run.status, FOUND_ERRORS, run.stderr)
                self.assertEqual([error["kind"] for error in run.errors], ["invalid-access"], run.stderr)
                side = "before the start" if name.startswith("before") else "past the end"
                self.assertRegex(run.errors[0]["message"], f"{side} of the [a-z ]+ `{overrun}`$")

    def test_overruns(self) -> None:
        self.assert_verdicts("overruns.cu")

    def test_idioms(self) -> None:
        self.assert_verdicts("idioms.cu")
