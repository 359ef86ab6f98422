"""When the host learns that work has ended: by queries, by host functions, and by calls that wait."""

import re
from pathlib import Path

from harness import ProgramTest, line_of, run_scenario, warpsan_run

HERE = Path(__file__).resolve().parent
SOURCE = HERE / "late_work.cu"
SCENARIOS = re.findall(r"SCENARIO\((\w+)\)", SOURCE.read_text())


class LateWorkTest(ProgramTest):
    def test_work_that_may_not_have_ended_races(self) -> None:
        for name in (name for name in SCENARIOS if name.startswith("racy_")):
            with self.subTest(name):
                run = run_scenario(SOURCE, name, "-lcuda")
                self.assert_error(run, "data-race", SOURCE.name, line_of(SOURCE, "void consume("))
                self.assertEqual(run.report["program"]["exit_code"], 0, run.stderr)

    def test_work_that_is_known_to_have_ended_does_not(self) -> None:
        for name in (name for name in SCENARIOS if not name.startswith("racy_")):
            with self.subTest(name):
                output = "ran\n" if name == "host_function_runs_before_the_exit" else ""
                self.assert_clean(run_scenario(SOURCE, name, "-lcuda"), output)

    def test_calls_wait_as_on_a_gpu(self) -> None:
        run = warpsan_run("-lcuda", "waits.cu", folder=HERE)
        self.assert_clean(run)
        self.assertEqual(run.stdout.splitlines(), (HERE / "waits.tsv").read_text().splitlines())
