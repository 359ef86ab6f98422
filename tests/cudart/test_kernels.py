"""Runs the scenarios of kernels.cu, optimised and with -G."""

from pathlib import Path

from harness import ProgramTest, Run, line_of, run_scenario

SOURCE = Path(__file__).resolve().with_name("kernels.cu")
FORMATTED = """\
before
plain 100%
-1 4000000000 0xff -1099511627776 z -2
[   42] [42   ] [00042] [text] [te]
1.500 1.234568e+04 0.25
after
"""


class KernelTest(ProgramTest):
    flags: tuple[str, ...] = ()

    def scenario(self, name: str) -> Run:
        return run_scenario(SOURCE, name, *self.flags)

    def test_results_match_the_hosts(self) -> None:
        for name in ("recursion", "function_pointers", "virtual_calls", "local_arrays", "struct_parameters"):
            with self.subTest(name):
                self.assert_clean(self.scenario(name))

    def test_lanes_meet_again_after_recursive_calls(self) -> None:
        self.assert_clean(self.scenario("convergence_after_calls"))

    def test_printf_formats(self) -> None:
        self.assert_clean(self.scenario("printf_formats"), FORMATTED)

    def test_printf_prints_once_for_each_thread(self) -> None:
        run = self.scenario("printf_threads")
        self.assert_clean(run)
        self.assertCountEqual(run.stdout.split(), [f"{block}.{t}" for block in range(2) for t in range(48)])

    def test_failed_assert_is_printed_and_sticks(self) -> None:
        run = self.scenario("failed_assert")
        self.assert_clean(run)
        (message,) = (line for line in run.stderr.splitlines() if "Assertion" in line)
        self.assertIn(f"kernels.cu:{line_of(SOURCE, 'assert(threadIdx.x')}: ", message)
        self.assertIn("block: [0,0,0], thread: [47,0,0] Assertion `threadIdx.x < limit` failed.", message)

    def test_uncollected_assert_makes_the_run_incomplete(self) -> None:
        self.assert_incomplete(self.scenario("ignored_assert"), "assert")

    def test_trap_fails_the_launch(self) -> None:
        self.assert_clean(self.scenario("trap"))


class DebugKernelTest(KernelTest):
    flags = ("-G",)
