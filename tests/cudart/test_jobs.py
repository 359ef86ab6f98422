"""Runs the scenarios of many_blocks.cu with several numbers of jobs."""

from pathlib import Path

from harness import ProgramTest, Run, line_of, run_scenario

SOURCE = Path(__file__).resolve().with_name("many_blocks.cu")


class JobsTest(ProgramTest):
    def scenario(self, name: str) -> Run:
        """Returns the run, which has to be the same for any jobs."""
        first, *others = (run_scenario(SOURCE, name, "--jobs", jobs) for jobs in ("1", "2", "16"))
        for other in others:
            self.assertEqual(other, first)
        return first

    def test_correct_programs_are_clean(self) -> None:
        for name in ("tickets", "ordered_streams", "fenced_sum"):
            with self.subTest(name):
                self.assert_clean(self.scenario(name))

    def test_faults_are_found(self) -> None:
        for name, kind, mark in (
            ("late_race", "data-race", "// stray"),
            ("one_word_stored_twice", "data-race", "// fill"),
            ("unordered_streams", "data-race", "// copy"),
            ("unfenced_sum", "data-race", "// part"),
            ("dropped_turn", "deadlock", "// turn"),
            ("one_undefined_word", "uninitialized-read", "// undefined"),
        ):
            with self.subTest(name):
                run = self.scenario(name)
                self.assert_error(run, kind, SOURCE.name, line_of(SOURCE, mark))
                self.assertNotIn(": expected ", run.stderr)
