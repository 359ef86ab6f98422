"""The options that choose which launches are checked."""

from harness import COULD_NOT_CHECK, ProgramTest, perform


class Filters(ProgramTest):
    def kernels_at_fault(self, *options):
        run = perform("race fill wild=10 race", *options)
        self.assertEqual(run.report["reasons"], [], run.stderr)
        return sorted({error["kernel"] for error in run.errors}), run.report["unchecked_launches"]

    def test_names(self):
        for options, expected in (
            ("", (["increment", "rotate"], 0)),
            ("--kernel-name otat", (["rotate"], 2)),
            ("--kernel-name kns=incr", (["increment"], 3)),
            ("--kernel-name kne=_Z6rotatePi", (["rotate"], 2)),
            ("--kernel-name kne=rotate", (["rotate"], 2)),
            ("--kernel-name regex=^(fil{1,2}|increment)$", (["increment"], 2)),
            ("--kernel-name kernel_substring=t,regex=^r", (["rotate"], 2)),
            ("--kernel-name fill --kernel-name increment", (["increment"], 2)),
            ("--kernel-name-exclude rotate --kernel-name-exclude kns=incr", ([], 3)),
            ("--kernel-name-exclude absent", (["increment", "rotate"], 0)),
            ("--kernel-name kns=e --kernel-name-exclude rotate", (["increment"], 3)),
        ):
            with self.subTest(options):
                self.assertEqual(self.kernels_at_fault(*options.split()), expected)

    def test_skip_and_count_go_by_the_launches_that_match(self):
        for options, expected in (
            ("--launch-count 1", (["rotate"], 3)),
            ("--launch-skip 1 --launch-count 1", ([], 3)),
            ("--launch-skip 1 --launch-count 2", (["increment"], 2)),
            ("--launch-skip 1 --launch-count 1 --kernel-name-exclude fill", (["increment"], 3)),
            ("--launch-count 0", (["increment", "rotate"], 0)),
        ):
            with self.subTest(options):
                self.assertEqual(self.kernels_at_fault(*options.split()), expected)

    def test_excluded_launches_run_and_are_counted(self):
        run = perform("fill tickets", "--kernel-name", "fill")
        self.assert_clean(run, perform("fill tickets").stdout)
        self.assertIn("in 2 launches, 1 of them filtered out", run.stderr)

    def test_what_an_excluded_launch_writes_is_defined(self):
        self.assertEqual(
            [error["kind"] for error in perform("fill unwritten").errors], ["uninitialized-read"]
        )
        self.assert_clean(perform("fill unwritten", "--kernel-name", "fill"))

    def test_a_filter_that_matches_nothing_is_not_clean(self):
        for options, message in (
            ("--kernel-name fill --kernel-name flil", "`--kernel-name flil` matches no kernel"),
            ("--kernel-name kne=fil", "matches no kernel"),
            ("--kernel-name f\udcffll", "matches no kernel"),  # a byte that is not UTF-8
            ("--launch-skip 1", "leave no launch"),
            ("--kernel-name-exclude fill", "leave no launch"),
        ):
            with self.subTest(options):
                self.assert_incomplete(perform("fill", *options.split()), message)

    def test_a_malformed_filter_is_refused(self):
        for text, message in (
            ("regex=(", "not a regular expression"),
            ("knx=a", "no kind of filter"),
            ("kns=", "names no kernel"),
        ):
            with self.subTest(text):
                run = perform("fill", "--kernel-name", text)
                self.assertEqual(run.status, COULD_NOT_CHECK)
                self.assertIn(message, run.stderr)

    def test_a_compute_sanitizer_command_line_carries_over(self):
        options = "--tool racecheck --target-processes all --racecheck-report all --error-exitcode 1"
        self.assertEqual(perform("race", *options.split()).status, 1)
