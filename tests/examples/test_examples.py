"""Runs the commands that the examples and README.md show, and holds warpsan to what they promise."""

import os
import re
import shlex
import unittest
from pathlib import Path

from tools.running import FOUND_ERRORS, ROOT, Outcome, run_warpsan

BUILD = Path(os.environ.get("WARPSAN_TEST_BUILD", ROOT / "build"))
# An example's opening comment lists its commands, each followed by its result.
PROMISE = re.compile(r"^// +\./dev run (.*\.cu) {2,}(.+)$", re.MULTILINE)
KINDS = {"a deadlock": "deadlock", "a data race": "data-race"}


def run(arguments: str) -> Outcome:
    return run_warpsan(BUILD, shlex.split(arguments), ROOT)


class Examples(unittest.TestCase):
    def check_promise(self, arguments: str, result: str) -> None:
        outcome = run(arguments)
        if result.startswith("clean"):
            self.assertEqual((outcome.status, outcome.report["verdict"]), (0, "clean"), outcome.text)
        else:
            self.assertEqual(outcome.status, FOUND_ERRORS, outcome.text)
            self.assertEqual({error["kind"] for error in outcome.errors}, {KINDS[result]}, outcome.text)

    def test_each_example_has_its_fault_and_its_repair(self) -> None:
        sources = sorted((ROOT / "examples").glob("*.cu"))
        self.assertTrue(sources)
        for source in sources:
            promises = PROMISE.findall(source.read_text())
            with self.subTest(source.name):
                self.assertTrue(any(result in KINDS for _, result in promises), "no command shows the fault")
                repairs = {result for arguments, result in promises if "-DFIXED" in arguments}
                self.assertEqual(repairs, {"clean"})
            for arguments, result in promises:
                with self.subTest(arguments):
                    self.assertTrue(arguments.endswith(f"examples/{source.name}"))
                    self.check_promise(arguments, result)

    def test_the_readme_shows_the_real_report(self) -> None:
        shown = re.findall(r"```text\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
        self.assertEqual(shown[:1], [run("examples/hang.cu").text])
