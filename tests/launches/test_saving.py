import shutil
from pathlib import Path

from harness import COULD_NOT_CHECK, FOUND_ERRORS, ProgramTest, warpsan, warpsan_run

HERE = Path(__file__).resolve().parent
CASES = HERE.parent / "cases"


def without_process(run):
    """A rerun has none of the program's host code, and so waits in a call of its own."""

    def notes_of(finding):
        return [note for note in finding["notes"] if not note.startswith("the host is blocked in")]

    return [{**finding, "process": None, "notes": notes_of(finding)} for finding in run.report["findings"]]


class SavingTest(ProgramTest):
    def setUp(self):
        self.file = self.scratch() / "a fault é.launch"

    def save(self, scenario, *options):
        return warpsan_run("--save-launch", self.file, *options, "faults.cu", "--", scenario, folder=HERE)

    def rerun(self, *options, folder=HERE):
        return warpsan("launch", self.file, *options, folder=folder)

    def test_a_rerun_gives_the_same_findings(self):
        for scenario, kind, which in [
            ("late_race", "data-race", "launch 3, of `scatter`"),
            ("unwritten_byte", "uninitialized-read", "launch 1, of `count_marks`"),
            ("after_free", "invalid-access", "launch 1, of `store`"),
            ("hang", "deadlock", "launch 2, of `await_ready`"),
        ]:
            with self.subTest(scenario):
                run = self.save(scenario)
                self.assertEqual([error["kind"] for error in run.errors], [kind], run.stderr)
                self.assertIn(f"saved {which}, the first with a fault", run.stderr)
                self.assertIn(f"`warpsan launch '{self.file}'`", run.stderr)
                again = self.rerun()
                self.assertEqual(again.status, FOUND_ERRORS, again.stderr)
                self.assertEqual(without_process(again), without_process(run))

    def test_saving_changes_no_report(self):
        plain = warpsan_run("faults.cu", "--", "late_race", folder=HERE)
        self.assertEqual(self.save("late_race").json_text, plain.json_text)

    def test_every_kind_of_memory_is_kept(self):
        run = self.save("every_memory", "--kernel-name", "show")
        self.assertRegex(run.stdout, r"^11 22 3.5 44 0x\w+ \d+\n$")
        self.assertIn("saved launch 2, of `show`, as no launch has a fault by itself", run.stderr)
        self.assert_clean(self.rerun(), run.stdout)

    def test_a_race_between_streams_is_not_said_to_be_saved(self):
        run = self.save("two_streams")
        self.assertEqual(run.status, FOUND_ERRORS)
        self.assertIn("as no launch has a fault by itself", run.stderr)

    def test_a_failed_assertion_is_a_fault(self):
        run = self.save("assertion")
        self.assertEqual(run.stderr.count("Assertion `value < 2` failed"), 1, run.stderr)
        self.assertIn("saved launch 3, of `insist`, the first with a fault", run.stderr)
        self.assertIn("Assertion `value < 2` failed", self.rerun().stderr)

    def test_options_are_kept_unless_others_are_given(self):
        self.save("late_race", "--seed", "7", "--sms", "3", "--strict", "--model", "lockstep")
        kept = self.rerun().report
        self.assertEqual([kept[name] for name in ("seed", "strict", "model")], [7, True, "lockstep"])
        changed = self.rerun("--seed", "2", "--model", "its").report
        self.assertEqual([changed[name] for name in ("seed", "strict", "model")], [2, True, "its"])

    def test_a_fault_of_another_schedule_is_kept_with_its_token(self):
        folder = CASES / "explore"
        run = warpsan_run(
            "--save-launch", self.file, "--schedules", "200", "lock_order_inversion.cu", folder=folder
        )
        token = run.errors[0]["rerun"]["token"]
        self.assertEqual(without_process(self.rerun(folder=folder)), without_process(run))
        self.assertEqual(self.rerun("--replay", token).errors[0]["kind"], "deadlock")
        self.assert_clean(self.rerun("--schedules", "0"))

    def test_it_needs_neither_the_program_nor_its_source(self):
        folder = self.scratch()
        shutil.copy(HERE / "faults.cu", folder)
        run = warpsan_run("--save-launch", self.file, "faults.cu", "--", "late_race", folder=folder)
        (folder / "faults.cu").unlink()
        again = self.rerun(folder=folder)
        self.assertEqual(without_process(again), without_process(run))

    def test_a_run_with_no_launch_leaves_the_file_alone(self):
        self.file.write_text("precious")
        run = self.save("nothing", "--allow-no-kernels")
        self.assertIn("no launch was checked, so none is saved", run.stderr)
        self.assertEqual(self.file.read_text(), "precious")

    def test_a_path_that_cannot_be_written_is_refused_before_the_run(self):
        self.file = self.file / "no folder" / "file"
        run = self.save("every_memory")
        self.assertEqual((run.status, run.stdout), (COULD_NOT_CHECK, ""))
        self.assertIn("cannot write", run.stderr)
