"""What the default reruns find, what they leave alone, and what they say when they cannot afford a kernel."""

import re
from pathlib import Path

from harness import COULD_NOT_CHECK, ProgramTest, line_of, run_scenario, warpsan, warpsan_run

LUCK = Path(__file__).resolve().with_name("luck.cu")
ORDERS = LUCK.with_name("orders.cu")


def scenarios(prefix):
    names = re.findall(rf"SCENARIO\(({prefix}\w+)\)", LUCK.read_text())
    assert names
    return names


class Luck(ProgramTest):
    def test_a_race_that_was_ordered_by_luck_is_found(self):
        for name in scenarios("racy_"):
            with self.subTest(name):
                run = run_scenario(LUCK, name)
                self.assert_error(run, "data-race", LUCK.name, line_of(LUCK, "// under the lock"))
                self.assertTrue(all(error["rerun"]["needed"] for error in run.errors), run.stderr)

    def test_no_schedules_turns_it_off(self):
        run = run_scenario(LUCK, "racy_start_by_leaders", "--schedules", "0")
        self.assert_clean(run)
        self.assertIsNone(run.report["exploration"])

    def test_the_token_repeats_the_race(self):
        for name in ("racy_start_by_leaders", "racy_start_among_lanes", "racy_start_in_a_later_launch"):
            with self.subTest(name):
                token = run_scenario(LUCK, name).errors[0]["rerun"]["token"]
                replay = run_scenario(LUCK, name, "--replay", token)
                self.assertIn(token, [error["rerun"]["token"] for error in replay.errors if error["rerun"]])
                self.assertEqual(replay.report["reasons"], [])

    def test_the_report_is_the_same_for_any_jobs(self):
        runs = [run_scenario(LUCK, "racy_start_by_first_ticket", "--jobs", jobs) for jobs in ("1", "2", "16")]
        self.assertEqual(len({run.json_text for run in runs}), 1)

    def test_a_saved_launch_is_rerun_too(self):
        saved = self.scratch() / "count.launch"
        run_scenario(LUCK, "racy_start_in_a_later_launch", "--save-launch", str(saved))
        run = warpsan("launch", saved, folder=LUCK.parent)
        self.assert_error(run, "data-race", LUCK.name, line_of(LUCK, "// under the lock"))
        self.assert_clean(warpsan("launch", saved, "--schedules", "0"))


class BoundedWaits(ProgramTest):
    def test_none_is_starved(self):
        for name in scenarios("bounded_wait_"):
            with self.subTest(name):
                self.assertTrue(run_scenario(LUCK, name, "--schedules", "50").errors)
                run = run_scenario(LUCK, name)
                self.assert_clean(run)
                self.assertGreater(run.report["exploration"]["aimed_schedules"], 0)

    def test_one_that_does_not_run_out_hides_nothing(self):
        run = run_scenario(LUCK, "bounded_lock_hides_a_race")
        self.assert_error(run, "data-race", LUCK.name, line_of(LUCK, "state->copy += state->total"))


class Budget(ProgramTest):
    def test_a_kernel_that_is_too_large_is_named_and_passes(self):
        for name, kernel in (
            ("lock_in_a_large_grid", "count"),
            ("lock_in_a_huge_allocation", "count"),
            ("another_order_never_ends", "churn_if_overtaken"),
        ):
            with self.subTest(name):
                run = run_scenario(LUCK, name)
                self.assert_clean(run)
                self.assertEqual(run.report["exploration"]["over_budget"], [kernel])
                self.assertRegex(run.stderr, f"Too large for the default reruns.*\n  `{kernel}`")

    def test_other_clean_runs_say_nothing_of_reruns(self):
        for name, rerun in (("small_lock", 1), ("many_launches_of_one_shape", 1), ("nothing_contends", 0)):
            with self.subTest(name):
                run = run_scenario(LUCK, name)
                self.assertEqual(run.stderr, run_scenario(LUCK, name, "--schedules", "0").stderr)
                self.assertEqual(run.report["exploration"]["launches"], rerun)

    def test_a_limit_in_a_rerun_or_a_launch_that_cannot_be_rerun_leaves_the_status(self):
        self.assert_clean(run_scenario(LUCK, "another_order_never_ends", "--max-steps", "10000"))
        for name in ("waits_for_the_host", "waits_for_another_stream", "another_stream_ends_a_rare_wait"):
            with self.subTest(name):
                self.assert_clean(run_scenario(ORDERS, name))

    def test_bad_options_are_refused(self):
        for options, message in (
            (["--schedules", "auto", "--shard", "1/2"], "`--shard` divides a number of schedules"),
            (["--schedules", "many"], "neither `auto` nor a whole number"),
        ):
            with self.subTest(options):
                run = warpsan_run(*options, LUCK)
                self.assertEqual(run.status, COULD_NOT_CHECK)
                self.assertIn(message, run.stderr)
