"""Programmatic dependent launch, in grids that run serially and in parallel. See launches.cuh."""

import re
from pathlib import Path

from harness import FOUND_ERRORS, ProgramTest, Run, warpsan_run

HERE = Path(__file__).resolve().parent
# The verdicts that are errors, and what the report has to say of each.
EXPLANATIONS = {
    "no_wait": "it never calls `cudaGridDependencySynchronize()`",
    "not_passed": "this thread has not passed the `cudaGridDependencySynchronize()`",
    "behind_primary": "let this one start before they had waited",
    "never_waits": "that one never waits",
    "read_only": "the load may be made ahead of `cudaGridDependencySynchronize()`",
    "other_stream": "may overlap or run in either order",
}


def run_case(source: str, name: str, blocks: int, *flags: str) -> Run:
    return warpsan_run("--allow-no-kernels", *flags, source, "--", name, str(blocks), folder=HERE)


class OverlapTest(ProgramTest):
    def assert_verdict(self, run: Run, verdict: str) -> None:
        findings = run.report["findings"]
        if verdict not in EXPLANATIONS:
            self.assert_clean(run)
            self.assertEqual(bool(findings), verdict == "note", run.stderr)
            return
        self.assertEqual(run.status, FOUND_ERRORS, run.stderr)
        self.assertEqual([error["kind"] for error in run.errors], ["data-race"], run.stderr)
        self.assertIn(EXPLANATIONS[verdict], " ".join(run.errors[0]["notes"]))

    def assert_verdicts(self, source: str) -> None:
        cases = re.findall(r"^CASE\((\w+), (\w+)\)", (HERE / source).read_text(), re.MULTILINE)
        self.assertTrue(cases)
        for verdict, name in cases:
            for blocks in 2, 16:
                with self.subTest(name, blocks=blocks):
                    self.assert_verdict(run_case(source, name, blocks), verdict)

    def test_streams(self) -> None:
        self.assert_verdicts("streams.cu")

    def test_events_and_graphs(self) -> None:
        self.assert_verdicts("events_and_graphs.cu")

    def test_reruns_change_no_verdict(self) -> None:
        for name, verdict in ("release_and_acquire", "clean"), ("acquire_with_no_release", "no_wait"):
            with self.subTest(name):
                self.assert_verdict(run_case("streams.cu", name, 2, "--schedules", "20"), verdict)

    def test_primary_that_is_not_checked_counts_as_having_waited(self) -> None:
        run = run_case("streams.cu", "primary_waits_before_its_trigger", 2, "--kernel-name", "plain")
        self.assertEqual((run.status, run.report["findings"]), (0, []), run.stderr)
