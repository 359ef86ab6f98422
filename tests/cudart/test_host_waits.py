"""Kernels that wait for the host: which waits are deadlocks, and how a run ends when none can be proved."""

from pathlib import Path

from harness import COULD_NOT_CHECK, ProgramTest, Run, line_of, run_scenario

SOURCE = Path(__file__).resolve().with_name("host_waits.cu")
WAIT = line_of(SOURCE, "void await(") + 1
WAIT_IN_BLOCK = line_of(SOURCE, "// the wait within the block")
BLOCKED = f"the host is blocked in `cudaDeviceSynchronize` at {SOURCE.name}:{line_of(SOURCE, 'blocked call')}"
ANNOUNCEMENT = "could still end the wait"


def run_patiently(name: str, *flags: str) -> Run:
    """A run that waits for the host's time limit outlasts the test."""
    return run_scenario(SOURCE, name, "--host-timeout", "100000", *flags)


def run_briefly(name: str) -> Run:
    return run_scenario(SOURCE, name, "--host-timeout", "1")


class HangTest(ProgramTest):
    def assert_deadlock(self, run: Run, line: int, *notes: str) -> None:
        self.assert_error(run, "deadlock", SOURCE.name, line)
        (deadlock,) = run.errors
        for note in notes:
            self.assertRegex("\n".join(deadlock["notes"]), note)

    def test_a_wait_that_nobody_can_end_is_proved(self) -> None:
        for name, line in (
            ("shared_memory_beside_a_live_thread", WAIT_IN_BLOCK),
            ("shared_memory_beside_a_wait_for_the_host", WAIT_IN_BLOCK),
            ("pinned_memory_beside_idle_threads", WAIT),
            ("device_memory_beside_a_handler", WAIT),
            ("device_memory_in_a_forked_child", WAIT),
        ):
            with self.subTest(name):
                self.assert_deadlock(run_patiently(name), line, BLOCKED)

    def test_a_wait_on_device_memory_is_a_deadlock_after_the_limit(self) -> None:
        run = run_briefly("device_memory_beside_a_live_thread")
        self.assert_deadlock(run, WAIT, BLOCKED, r"in 1 second: thread \d+ \(`heartbeat`\)$")
        self.assertIn(ANNOUNCEMENT, run.stderr)
        run = run_briefly("device_memory_while_the_host_polls")
        self.assert_deadlock(run, WAIT, "is polling with `cudaStreamQuery`", "the main thread$")

    def test_a_wait_on_host_memory_is_incomplete_after_the_limit(self) -> None:
        for name, waker in (
            ("pinned_memory_beside_a_live_thread", "a host thread"),
            ("pinned_memory_beside_a_handler", "a signal handler"),
            ("memory_of_several_processes", "another process"),
        ):
            with self.subTest(name):
                run = run_briefly(name)
                self.assertIn(BLOCKED, self.assert_incomplete(run, "`await` has waited 1 second")["notes"])
                self.assertIn(f"; {waker} {ANNOUNCEMENT}", run.stderr)

    def test_a_host_that_sleeps_outside_cuda_is_ended(self) -> None:
        run = run_patiently("host_sleeps_for_a_function_behind_the_hang")
        self.assert_deadlock(run, WAIT, "warpsan ended the process")

    def test_a_host_function_that_sleeps_for_good(self) -> None:
        self.assert_incomplete(
            run_patiently("host_function_never_returns"), "a host function does not return"
        )

    def test_waits_that_end(self) -> None:
        for name in (
            "ended_by_a_handler",
            "ended_by_a_thread_that_another_process_wakes",
            "watchdog_that_naps",
            "watchdog_that_counts",
            "watchdog_on_device_memory",
            "watchdog_while_the_host_polls",
            "watchdog_with_nobody_to_wait_for",
        ):
            with self.subTest(name):
                self.assert_clean(run_patiently(name))


class StoppingTest(ProgramTest):
    def test_a_copy_of_one_word_is_a_note(self) -> None:
        run = run_patiently("stopped_by_one_word")
        self.assert_clean(run)
        self.assertEqual({finding["conflict"] for finding in run.report["findings"]}, {"stopped-by-copy"})

    def test_a_wider_copy_is_an_error(self) -> None:
        line = line_of(SOURCE, "while (atomicAdd(")
        self.assert_error(run_patiently("stopped_by_four_words"), "data-race", SOURCE.name, line)

    def test_a_memset_ahead_of_the_launch_is_an_error(self) -> None:
        self.assert_error(run_patiently("flag_set_ahead_of_the_launch"), "data-race", SOURCE.name, WAIT)


class ExitTest(ProgramTest):
    ENDLESS = ("--max-steps", str(2**60))

    def test_findings_are_kept(self) -> None:
        for name in ("exit_during_a_racy_kernel", "exit_on_another_thread"):
            with self.subTest(name):
                run = run_patiently(name, *self.ENDLESS)
                self.assert_error(run, "data-race", SOURCE.name, line_of(SOURCE, "// the race"))

    def test_unfinished_work_is_not_clean(self) -> None:
        for name in ("exit_during_a_sound_kernel", "exit_during_a_wait"):
            with self.subTest(name):
                run = run_patiently(name, *self.ENDLESS)
                self.assertEqual((run.status, run.errors), (COULD_NOT_CHECK, []), run.stderr)
                self.assertIn("called `exit`", run.report["reasons"][0]["message"])
