"""Driver contexts, alone and beside the runtime."""

from pathlib import Path

from harness import ProgramTest, line_of, run_scenario

SOURCE = Path(__file__).resolve().with_name("contexts.cu")
STORE = line_of(SOURCE, "void store(")


class ContextTest(ProgramTest):
    def test_every_scenario_is_clean(self) -> None:
        flags = ("-lcuda", "--allow-no-kernels")
        self.assert_scenarios_clean(SOURCE, *flags)
        self.assert_scenarios_clean(SOURCE, *flags, "--nvcc-flag=--default-stream=per-thread")

    def test_default_streams_of_two_contexts_are_unordered(self) -> None:
        run = run_scenario(SOURCE, "unordered_contexts", "-lcuda")
        self.assert_error(run, "data-race", SOURCE.name, STORE)
        self.assertIn("the default stream of context 2", run.stderr)

    def test_a_variable_ends_with_its_context(self) -> None:
        run = run_scenario(SOURCE, "variable_after_reset", "-lcuda")
        self.assert_error(run, "invalid-access", SOURCE.name, STORE)
