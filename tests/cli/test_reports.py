"""Where reports go, what the JSON holds, and that input and seed fix both."""

from harness import COULD_NOT_CHECK, HERE, ProgramTest, Run, line_of, warpsan_run

ACTIONS = HERE / "actions.cu"


def busy_run(*options: str) -> Run:
    return warpsan_run(*options, ACTIONS.name, "--", "tickets", "race", "note", "wild=1000", "hang")


class ReportTest(ProgramTest):
    def test_json_describes_a_race(self) -> None:
        report = warpsan_run("--seed", "5", ACTIONS.name, "--", "fill", "race").report
        self.assertEqual(
            [report[key] for key in ("format", "verdict", "seed", "launches")], [1, "findings", 5, 2]
        )
        (race,) = report["findings"]
        self.assertEqual(
            [race[key] for key in ("kind", "severity", "kernel")], ["data-race", "error", "rotate"]
        )
        self.assertGreater(race["count"], 0)
        self.assertCountEqual(
            [(site["file"], site["line"], site["access"]["space"]) for site in race["sites"]],
            [(ACTIONS.name, line_of(ACTIONS, f"racing {access}"), "shared") for access in ("read", "write")],
        )
        self.assertNotEqual(*(site["thread"]["warp"] for site in race["sites"]))

    def test_repeated_launches_share_a_finding(self) -> None:
        (once,) = warpsan_run(ACTIONS.name, "--", "race").errors
        (twice,) = warpsan_run(ACTIONS.name, "--", "race", "race").errors
        self.assertGreater(twice["count"], once["count"])

    def test_only_other_processes_are_named(self) -> None:
        run = warpsan_run(ACTIONS.name, "--", "race", "say=two words")
        self.assertEqual([error["process"] for error in run.errors], [run.report["command"]])
        self.assertNotIn("in the process", run.stderr)

    def test_log_file_takes_the_text(self) -> None:
        log = self.scratch() / "log.txt"
        log.write_text("left by an earlier run\n" * 1000)
        self.assertEqual(busy_run("--log-file", str(log)).stderr, "")
        self.assertEqual(log.read_text(), busy_run().stderr)

    def test_process_id_in_report_paths(self) -> None:
        folder = self.scratch()
        warpsan_run("--log-file", folder / "%p.txt", "--json", folder / "%p.json", ACTIONS.name, "--", "fill")
        self.assertRegex(" ".join(sorted(path.name for path in folder.iterdir())), r"^(\d+)\.json \1\.txt$")

    def test_unwritable_report_stops_the_run(self) -> None:
        path = self.scratch() / "absent/report"
        for option in ("--json", "--log-file"):
            with self.subTest(option):
                run = warpsan_run(option, path, ACTIONS.name, "--", "fill", "say=ran")
                self.assertEqual((run.status, run.stdout), (COULD_NOT_CHECK, ""))
                self.assertIn(str(path), run.stderr)

    def test_no_colour_in_a_pipe(self) -> None:
        text = busy_run().stderr
        self.assertIn("error[data-race]", text)
        self.assertNotIn("\x1b", text)

    def test_seed_fixes_the_run(self) -> None:
        runs = [busy_run("--seed", str(seed)) for seed in range(4)]
        for seed, run in enumerate(runs):
            self.assertEqual(
                {error["kind"] for error in run.errors}, {"data-race", "invalid-access", "deadlock"}
            )
            self.assertEqual(busy_run("--seed", str(seed)), run)
        self.assertGreater(len({run.stdout for run in runs}), 1, "every seed gave the same schedule")

    def test_vector_target_changes_nothing(self) -> None:
        portable = busy_run("--vector-target", "portable")
        self.assertEqual(len(portable.errors), 3)
        for target in ("avx2", "avx512"):
            with self.subTest(target):
                run = busy_run("--vector-target", target)
                if "not a vector target that this processor runs" in run.stderr:
                    self.skipTest(f"this processor lacks {target}")
                self.assertEqual(run, portable)
