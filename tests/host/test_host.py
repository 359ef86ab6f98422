"""Runs host code beside unfinished work, with and without the host's optimiser. See scenarios.cuh."""

import re
from pathlib import Path

from harness import FOUND_ERRORS, ProgramTest, run_scenario

HERE = Path(__file__).resolve().parent
KINDS = {"race": "data-race", "gone": "invalid-access"}
# Vector instructions with masks, on a host that has them.
OPTIMISED = ["-O3", "--nvcc-flag=-Xcompiler=-march=native"]


def scenarios_in(source):
    """Each verdict and name, with the last line to be blamed before the scenario's end."""
    text = source.read_text()
    starts = list(re.finditer(r"^SCENARIO\((\w+), (\w+)\)", text, re.MULTILINE))
    for start in starts:
        end = text.find("\n\n", start.end())
        mark = text.rfind("// BLAMED", 0, end if end > 0 else len(text))
        yield start[1], start[2], text.count("\n", 0, max(mark, 0)) + 1


def host_lines(finding, source):
    frames = (frame for site in finding["sites"] for frame in site["host_stack"])
    return {frame["line"] for frame in frames if Path(frame["file"] or "").name == source.name}


class HostTest(ProgramTest):
    def assert_verdict(self, run, verdict, source, line):
        if verdict in ("clean", "note"):
            self.assert_clean(run)
            self.assertEqual(len(run.report["findings"]), verdict == "note", run.stderr)
        elif verdict == "crash":
            self.assertIn("SIGSEGV", run.stderr)
            self.assertEqual(run.report["findings"], [], run.stderr)
        else:
            self.assertEqual(run.status, FOUND_ERRORS, run.stderr)
            self.assertEqual({error["kind"] for error in run.errors}, {KINDS[verdict]}, run.stderr)
            self.assertTrue(any(line in host_lines(error, source) for error in run.errors), run.stderr)
            self.assertNotIn("the program exited", run.stderr)

    def assert_verdicts(self, name):
        source = HERE / name
        scenarios = list(scenarios_in(source))
        self.assertTrue(scenarios)
        for flags in [], OPTIMISED:
            for verdict, scenario, line in scenarios:
                with self.subTest(scenario, flags=flags):
                    self.assert_verdict(run_scenario(source, scenario, *flags), verdict, source, line)

    def test_accesses(self):
        self.assert_verdicts("accesses.cu")

    def test_flags(self):
        self.assert_verdicts("flags.cu")

    def test_system(self):
        self.assert_verdicts("system.cu")

    def test_lifetimes(self):
        self.assert_verdicts("lifetimes.cu")
