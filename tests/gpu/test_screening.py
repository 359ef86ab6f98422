"""What the screen passes, what it hands to the judge, and what a run then reports."""

import os
import unittest
from unittest import mock

from harness import COULD_NOT_CHECK, FOUND_ERRORS, IS_SANITIZED, warpsan, warpsan_run
from screening import HAS_GPU, SCENARIOS, ScreeningTest, scenario


class Passes(ScreeningTest):
    def test_barriers_atomics_calls_and_variables_need_no_judge(self):
        for flags in ([], ["-G"], ["-rdc=true"]):
            with self.subTest(flags):
                run = scenario("ordered_work", *flags)
                self.assert_screened(run, judged_launches=0)
                self.assertEqual(run.stdout, "thread 416\n")
                self.assertIn("warpsan: screened; no errors in 1 launch on the GPU", run.stderr)

    def test_launches_are_told_apart_after_their_count_wraps(self):
        self.assert_screened(scenario("many_launches"), judged_launches=0)

    def test_blocks_take_turns_at_borrowed_cells(self):
        self.assert_screened(scenario("large_tile"), judged_launches=0)

    def test_a_kernel_sees_its_own_size_of_shared_memory(self):
        self.assert_screened(scenario("size_of_shared_memory"), judged_launches=0)

    def test_a_clearance_serves_only_its_shape(self):
        self.assert_screened(scenario("fenced_hand_over"), judged_launches=2, reused_clearances=2)

    def test_the_heap_is_no_stray_memory(self):
        self.assert_screened(scenario("heap"), judged_launches=0)

    def test_a_load_whose_value_is_dropped_is_cleared(self):
        self.assert_screened(scenario("speculative_load"), judged_launches=1)

    def test_a_filter_leaves_launches_out(self):
        run = scenario("fenced_hand_over", "--launch-skip", "3")
        self.assert_screened(run, judged_launches=1, reused_clearances=0)
        self.assertEqual(run.report["unchecked_launches"], 3)

    def test_a_saved_report_keeps_its_verdict_and_counts(self):
        saved = self.scratch() / "saved.json"
        first = scenario("fenced_hand_over")
        saved.write_text(first.json_text)
        self.assertEqual(warpsan("report", saved).report, first.report)


class Findings(ScreeningTest):
    def test_the_finding_is_that_of_a_run_on_the_cpu(self):
        def summary(run):
            return [
                (each["message"], each["count"], [site["line"] for site in each["sites"]])
                for each in run.errors
            ]

        screened = scenario("unfenced_hand_over")
        self.assert_error_at(screened, "data-race", SCENARIOS, "// the hand-over")
        self.assertEqual(summary(screened), summary(warpsan_run(SCENARIOS, "--", "unfenced_hand_over")))

    def test_the_judge_gets_old_memory_and_the_program_new(self):
        run = scenario("race_on_old_memory")
        self.assert_error_at(run, "data-race", SCENARIOS, "// only at first")
        self.assertEqual(run.report["program"]["exit_code"], 0)

    def test_one_block_of_many(self):
        run = scenario("race_in_one_of_many_blocks")
        self.assert_error_at(run, "data-race", SCENARIOS, "// the store", "// the load")
        self.assertEqual(run.errors[0]["sites"][0]["thread"]["block"], [277, 0, 0])

    def test_shared_memory_with_no_room_for_its_cells(self):
        marks = ("// into the large tile", "// from the large tile")
        self.assert_error_at(scenario("race_in_a_large_tile"), "data-race", SCENARIOS, *marks)

    def test_an_overrun_towards_the_cells(self):
        run = scenario("overrun_of_dynamic_memory")
        self.assert_error_at(run, "invalid-access", SCENARIOS, "// past the dynamic memory")

    def test_blocks_that_communicate_are_not_cleared_alone(self):
        run = scenario("race_in_the_last_block_to_come")
        self.assert_error_at(run, "data-race", SCENARIOS, "// by the last comer")

    def test_overruns_into_other_valid_memory(self):
        run = scenario("store_into_the_next_allocation")
        self.assert_error_at(run, "invalid-access", SCENARIOS, "void store_at")
        self.assertEqual(run.report["program"]["exit_code"], 0)
        self.assert_error_at(scenario("local_overrun"), "invalid-access", SCENARIOS, "// the local load")

    def test_an_overrun_does_not_pass_for_a_use_of_the_heap(self):
        self.assert_incomplete(scenario("overrun_beside_the_heap"), "invalid access, unless")

    def test_memory_that_no_argument_points_to(self):
        run = scenario("race_behind_a_pointer")
        self.assertEqual([error["kind"] for error in run.errors], ["data-race"])

    def test_a_wild_store_is_dropped_and_the_program_goes_on(self):
        run = scenario("wild_store")
        self.assert_error_at(run, "invalid-access", SCENARIOS, "void store_at")
        self.assertEqual(run.report["program"]["exit_code"], 0)

    def test_a_saved_launch_gives_the_same_finding_with_no_gpu(self):
        saved = self.scratch() / "race.launch"
        screened = scenario("race_on_old_memory", "--save-launch", saved)
        rerun = warpsan("launch", saved, folder=SCENARIOS.parent)
        self.assertEqual(rerun.status, FOUND_ERRORS, rerun.stderr)
        self.assertEqual(
            [each["sites"] for each in rerun.errors], [each["sites"] for each in screened.errors]
        )

    def test_provoking_counts_its_reruns(self):
        run = scenario("race_on_old_memory", "--provoke")
        self.assertEqual(run.report["gpu"]["provoked_launches"], 100)
        self.assertRegex(" ".join(run.errors[0]["notes"]), r"changed its result in \d+ of 100 reruns")
        self.assertEqual(run.report["program"]["exit_code"], 0)


class Hangs(ScreeningTest):
    def test_an_endless_wait_is_ended_and_explained(self):
        run = scenario("endless_wait", "--gpu-timeout", "1")
        self.assert_error_at(run, "deadlock", SCENARIOS, "// the endless wait")
        if not IS_SANITIZED:  # where the simulator is so slow that the kernel passes for frozen
            self.assertEqual(run.report["program"]["exit_code"], 0)  # it got its sticky error

    def test_a_long_kernel_is_given_more_time(self):
        self.assert_screened(scenario("long_kernel", "--gpu-timeout", "1"))

    def test_a_long_wait_is_no_deadlock(self):
        run = scenario("bounded_wait", "--gpu-timeout", "1", "--judge-timeout", "1")
        self.assertEqual((run.status, run.errors), (COULD_NOT_CHECK, []))
        self.assertIn("too large to judge in 1 s", run.stderr)
        self.assertIn("no hang could be proved", run.stderr)

    def test_a_wait_that_the_program_might_have_ended_is_no_deadlock(self):
        for name in ("wait_for_the_host", "wait_for_another_stream"):
            with self.subTest(name):
                self.assert_incomplete(
                    scenario(name, "--gpu-timeout", "1"), "unless the host or another stream"
                )


class Refusals(ScreeningTest):
    def test_a_kernel_that_cannot_be_rewritten_still_runs(self):
        run = scenario("indirect_call")
        self.assert_incomplete(run, "`apply` was not checked in full: it calls a function through a pointer")
        self.assertEqual(run.report["program"]["exit_code"], 0)

    def test_a_failed_assertion_keeps_its_message_and_error(self):
        run = scenario("failed_assertion")
        self.assert_incomplete(run, "failed an assertion")
        self.assertEqual(run.stderr.count("Assertion `++*value == 2` failed"), 1)
        self.assertEqual(run.report["program"]["exit_code"], 0)

    def test_a_launch_that_the_driver_refuses(self):
        self.assert_incomplete(scenario("refused_launch"), "its launch was refused")

    @mock.patch.dict(os.environ, WARPSAN_TEST_DEVICE="--device-memory 8M")
    def test_too_little_memory_for_the_shadow(self):
        run = scenario("full_device")
        self.assert_incomplete(run, "too little device memory for the shadow")
        self.assertEqual(run.report["program"]["exit_code"], 0)

    @unittest.skipIf(HAS_GPU, "there is a driver")
    def test_no_driver(self):
        self.assert_incomplete(warpsan_run("--gpu", "true"), "`--gpu` needs (NVIDIA's driver|a GPU)")

    def test_options_that_do_not_go_together(self):
        for options in (["--gpu", "--model", "lockstep"], ["--gpu", "--schedules", "3"], ["--provoke"]):
            with self.subTest(options):
                run = warpsan_run(*options, "true")
                self.assertEqual(run.status, COULD_NOT_CHECK)
                self.assertIn("--gpu", run.stderr)
