"""Runs the scenarios of calls.cu, each of which checks its own results."""

from pathlib import Path

from harness import ProgramTest, Run, run_scenario

SOURCE = Path(__file__).resolve().with_name("calls.cu")


class CallTest(ProgramTest):
    flags: tuple[str, ...] = ()

    def scenario(self, name: str) -> Run:
        return run_scenario(SOURCE, name, *self.flags)

    def test_every_scenario_is_clean(self) -> None:
        self.assert_scenarios_clean(SOURCE, *self.flags)

    def test_event_times_repeat(self) -> None:
        first = self.scenario("events")
        self.assertGreater(float.fromhex(first.stdout), 0)
        self.assertEqual(self.scenario("events").stdout, first.stdout)


class DebugCallTest(CallTest):
    flags = ("-G",)


class PerThreadStreamCallTest(CallTest):
    flags = ("--nvcc-flag=--default-stream=per-thread",)
