"""What `--schedules` finds, what it leaves alone, and what it says of races."""

from pathlib import Path

from harness import COULD_NOT_CHECK, ProgramTest, line_of, run_scenario, warpsan_run

ORDERS = Path(__file__).resolve().with_name("orders.cu")
CASES = ORDERS.parent.parent / "cases/explore"


def explore(name, *options, schedules=100):
    return run_scenario(ORDERS, name, "--schedules", str(schedules), *options)


class Consequences(ProgramTest):
    def race_in(self, run):
        (race,) = (error for error in run.errors if error["kind"] == "data-race")
        return race

    def test_a_different_output_names_its_first_bytes(self):
        run = explore("race_changes_output", schedules=1)
        self.assertRegex(
            self.race_in(run)["rerun"]["consequence"],
            "byte 20 of argument 1: the bytes there are 02 03 00 00 after this story, and 01 00 00 00",
        )
        self.assertEqual(run.stdout, "1\n")

    def test_faults_are_tied_to_their_race(self):
        for name, kind, text, words in (
            ("race_leads_out_of_bounds", "invalid-access", "== 32) out[index]", "an invalid access"),
            ("race_leads_to_hang", "deadlock", "int peek(", "a hang"),
        ):
            with self.subTest(name):
                run = explore(name, schedules=1)
                line = line_of(ORDERS, text)
                self.assert_error(run, kind, ORDERS.name, line)
                self.assertIn(f"leads to {words} on line", self.race_in(run)["rerun"]["consequence"])
                (fault,) = (error for error in run.errors if error["kind"] == kind)
                self.assertIn("follows from the race", fault["rerun"]["consequence"])
                self.assertEqual(fault["rerun"]["story"], self.race_in(run)["rerun"]["story"])

    def test_only_the_race_that_does_the_harm_is_blamed(self):
        run = explore("two_races_on_one_write")
        harmless = line_of(ORDERS, "harmless read")
        races = [error for error in run.errors if error["kind"] == "data-race"]
        blamed = {harmless in (site["line"] for site in race["sites"]): bool(race["rerun"]) for race in races}
        self.assertEqual(blamed, {True: False, False: True})

    def test_a_hidden_race_is_tied_to_its_fault_too(self):
        run = explore("hidden_race_leads_out_of_bounds")
        (fault,) = (error for error in run.errors if error["kind"] == "invalid-access")
        self.assertIn("follows from the race", fault["rerun"]["consequence"])
        self.assertIn("reads 0 from byte 4", " ".join(step["text"] for step in fault["rerun"]["story"]))

    def test_lanes_are_parted_to_reverse_their_race(self):
        race = self.race_in(explore("race_between_lanes", schedules=1))
        self.assertIn("changes the output", race["rerun"]["consequence"])

    def test_the_order_of_atomics_is_not_blamed_on_a_race(self):
        run = explore("race_beside_atomics")
        self.assertGreater(run.report["exploration"]["aimed_schedules"], 0)
        self.assertIsNone(self.race_in(run)["rerun"])

    def test_the_story_of_a_split_barrier_runs_from_the_race(self):
        source = CASES / "retry_flag_splits_work_loop.cu"
        for seed in range(10):
            with self.subTest(seed):
                run = warpsan_run("--schedules", "20", "--seed", str(seed), source.name, folder=CASES)
                rerun = run.errors[0]["rerun"]
                self.assertIn("a split barrier", rerun["consequence"])
                self.assertLessEqual(len(rerun["story"]), 10)
                racing = {step["place"]["line"] for step in rerun["story"] if step["key"] and step["place"]}
                self.assertEqual(racing, {line_of(source, "fits = true"), line_of(source, "while (!fits)")})
                self.assertEqual([step["kind"] for step in rerun["story"]][-2:], ["barrier", "fault"])


class Reruns(ProgramTest):
    def test_the_program_runs_once_and_sees_only_the_base_schedule(self):
        for name in ("atomics_in_any_order", "each_rerun_starts_afresh"):
            with self.subTest(name):
                run = explore(name)
                self.assert_clean(run, explore(name, schedules=0).stdout)
                self.assertEqual(run.report["exploration"]["random_schedules"], 100)
                self.assertIn("a pass is no proof", run.stderr)

    def test_launches_with_nothing_to_reorder_are_not_rerun(self):
        run = explore("nothing_to_reorder", schedules=1000)
        self.assert_clean(run)
        tried = run.report["exploration"]
        self.assertEqual((tried["launches"], tried["fixed_launches"], tried["random_schedules"]), (0, 5, 0))

    def test_a_wait_for_the_outside_is_named_and_is_no_hang(self):
        for name, count in (("waits_for_the_host", 1), ("waits_for_another_stream", 2)):
            with self.subTest(name):
                run = explore(name)
                self.assert_clean(run)
                self.assertEqual(len(run.report["exploration"]["unexplored"]), count)
                self.assertIn("No random schedule was tried where a launch of `await`", run.stderr)

    def test_a_rare_wait_that_other_work_ends_is_only_a_note(self):
        for name in ("another_stream_ends_a_rare_wait", "the_host_ends_a_rare_wait"):
            with self.subTest(name):
                run = explore(name)
                self.assert_clean(run)
                self.assertIn("note[deadlock]: under some schedules a kernel waits for", run.stderr)

    def test_faults_that_the_base_schedule_does_not_report(self):
        for name, kind, text in (
            ("reruns_know_what_is_unwritten", "uninitialized-read", "*unwritten > 0"),
            ("lanes_lose_a_wake_up", "deadlock", "while (atomicOr(state + 2"),
            ("third_launch_traps", "failed-assertion", "< limit) __trap"),
            ("lanes_in_any_order", "failed-assertion", "threadIdx.x != 0) __trap"),
            ("base_order_traps", "failed-assertion", "blockIdx.x == 0) __trap"),
            ("nothing_ends_a_rare_wait", "deadlock", "atomicMax(flag, 0)"),
        ):
            with self.subTest(name):
                self.assert_clean(explore(name, schedules=0))
                self.assert_error(explore(name), kind, ORDERS.name, line_of(ORDERS, text))

    def test_a_story_names_a_block_that_is_still_held_at_its_end(self):
        (error,) = explore("third_launch_traps").errors
        held = [step["track"] for step in error["rerun"]["story"] if step["kind"] == "held"]
        self.assertEqual(held, ["block (0,0,0), warp 0"])

    def test_a_rerun_that_hits_a_limit_is_not_clean(self):
        runs = [explore("rerun_never_ends", "--max-steps", "1000000", "--jobs", jobs) for jobs in ("1", "4")]
        reason = self.assert_incomplete(runs[0], "no thread ended within")
        self.assertEqual(runs[0].json_text, runs[1].json_text)
        token = reason["help"][-1].split("--replay ")[1].rstrip("`")
        replay = run_scenario(ORDERS, "rerun_never_ends", "--max-steps", "1000000", "--replay", token)
        self.assertEqual(replay.status, COULD_NOT_CHECK)
        self.assertIn("no thread ended within", replay.stderr)

    def test_the_report_is_the_same_for_any_jobs(self):
        for name in ("race_leads_to_hang", "lanes_lose_a_wake_up", "third_launch_traps"):
            with self.subTest(name):
                self.assertEqual(
                    len({explore(name, "--jobs", jobs).json_text for jobs in ("1", "2", "16")}), 1
                )


class Strategy(ProgramTest):
    def test_it_finds_more_than_uniform_choice_does(self):
        def finds(*options):
            runs = [
                explore("one_long_stall", "--seed", str(seed), *options, schedules=50) for seed in range(20)
            ]
            return sum(bool(run.errors) for run in runs)

        self.assertEqual(finds("--dev-random-walks"), 0)
        self.assertGreaterEqual(finds(), 18)

    def test_uniform_choice_is_a_fair_rival(self):
        run = explore("lanes_lose_a_wake_up", "--dev-random-walks")
        self.assertEqual([error["kind"] for error in run.errors], ["deadlock"])
