"""`warpsan report` on one file: what it keeps, and what it refuses."""

import os

from harness import COULD_NOT_CHECK, FOUND_ERRORS
from samples import (
    SavedReportTest,
    as_saved,
    exploration,
    hang,
    race,
    reason,
    report,
    rerun,
    settings,
    site,
    waiter,
)

FULL = report(
    race(rerun=rerun(7, needed=False)),
    hang(rerun=rerun(9), sites=[site(7), site(9)]),
    hang(),
    race(
        severity="note",
        kernel="größe",
        other_kernels=["a"],
        conflict="same-value",
        within="warp",
        advisory=True,
    ),
    reasons=[reason(site=site(3), help=["do without"], process="ring.cu")],
    program={"exit_code": 134, "signal": "SIGABRT"},
    seed=2**64 - 1,
    model="lockstep",
    settings=settings(device="sm_75", sms=2, device_memory=1 << 33, model_chosen=True),
    exploration=exploration(replay="token-7", unexplored=["`rotate` prints"], over_budget=["rotate"]),
)


class ReadingTest(SavedReportTest):
    def test_every_field_is_kept(self):
        self.assertEqual(self.merge(FULL).json_text, as_saved(FULL))

    def test_file_as_windows_saves_it(self):
        self.assertEqual(self.merge("\ufeff" + as_saved(FULL).replace("\n", "\r\n")), self.merge(FULL))

    def test_text_has_deadlocks_reasons_and_source(self):
        text = self.merge(FULL).stderr
        self.assertRegex(text, r"(?s)^error\[deadlock\].*incomplete\[unsupported\].*error\[data-race\]")
        self.assertEqual(text.count("error[deadlock]"), 2)
        self.assertIn("ring[threadIdx.x] = next;", text)
        self.assertIn("the program was killed by SIGABRT", text)

    def test_exit_statuses(self):
        failed = {"program": {"exit_code": 3, "signal": None}}
        for document, options, status in (
            (report(), (), 0),
            (report(race(severity="note"), **failed), (), 3),
            (report(race(), **failed), (), FOUND_ERRORS),
            (report(race(), **failed), ("--error-exitcode", "9"), 9),
            (report(race(), **failed), ("--error-exitcode", "0"), 3),
            (report(reasons=[reason()], **failed), (), COULD_NOT_CHECK),
        ):
            with self.subTest(status=status, options=options):
                self.assertEqual(self.show(*self.save(document), *options).status, status)

    def test_bad_files_are_named(self):
        lacking = {key: value for key, value in report().items() if key != "launches"}
        for document, message in (
            ("", "is empty"),
            (as_saved(report())[:-10], "is truncated"),
            ("warpsan: clean", "is not JSON"),
            (as_saved(report()) * 2, "is not JSON"),
            ("[" * 100_000 + "]" * 100_000, "is JSON, but not a report"),
            ({"name": "a package"}, "is JSON, but not a report"),
            ('{"format": 1e999}', "holds a number that is too large"),
            (report(format=2), "has format 2"),
            (lacking, "`launches` is missing"),
            (report(launches=-1), "`launches` is not in range"),
            (report(seed="1"), "`seed` is not a whole number"),
            (report(verdict="incomplete"), "`verdict` is not what"),
            (report(race(), verdict="clean"), "`verdict` is not what"),
            (report(race(kind="unknown")), r"`findings\[0\].kind` is not a name"),
            (report(hang(waiters=[waiter(0, 1, 2, "", [])])), r"waiters\[0\].site` is not in range"),
            (report(hang(waiters=[waiter(0, 1, 0, "", [1])])), r"waits_for\[0\]` is not in range"),
            (report(exploration=exploration(shard=2)), "`exploration.shard` is not from 1"),
            (report(exploration=exploration(fingerprint="0x1")), "is not 16 hexadecimal digits"),
        ):
            with self.subTest(message):
                self.assert_incomplete(self.merge(document), f"`1.json` .*{message}")

    def test_unreadable_files_are_named(self):
        self.assert_incomplete(self.show("absent.json"), "cannot read `absent.json`")
        self.assert_incomplete(self.show("."), "`.` is a folder")

    def test_truncated_report_keeps_its_whole_findings(self):
        text = as_saved(report(race(), hang()))
        run = self.merge(text[: text.index("threads wait for")])
        self.assertEqual((run.status, run.report["findings"]), (FOUND_ERRORS, [race()]))
        self.assertIn("`1.json` is truncated", run.stderr)

    def test_no_cut_is_clean(self):
        text = as_saved(report(race(severity="note", timeline=[]))).rstrip()
        for length in (*range(0, len(text), 97), *range(len(text) - 8, len(text))):
            with self.subTest(length):
                self.assert_incomplete(self.merge(text[:length]), "`1.json` is (empty|truncated)")

    def test_input_is_never_overwritten(self):
        (name,) = self.save(FULL)
        os.link(self.folder / name, self.folder / "linked")
        (self.folder / "old.txt").write_text("kept")
        for option in ("--json", "--html", "--log-file"):
            for path in (name, "linked"):
                with self.subTest(option=option, path=path):
                    run = self.show(name, "--log-file", "old.txt", option, path)
                    self.assertEqual(run.status, COULD_NOT_CHECK)
                    self.assertIn("would overwrite the input `1.json`", run.stderr)
                    self.assertEqual((self.folder / name).read_text(), as_saved(FULL))
                    self.assertEqual((self.folder / "old.txt").read_text(), "kept")

    def test_wrong_usage(self):
        (name,) = self.save(report())
        for arguments, message in (
            ((), "name the JSON reports"),
            ((name, "--seed=1"), "--seed"),
            ((name, "--html", "out", "--log-file", "./out"), "name the same file"),
            ((name, "--html", "absent/page.html"), "cannot write `absent/page.html`"),
        ):
            with self.subTest(message):
                run = self.show(*arguments)
                self.assertEqual(run.status, COULD_NOT_CHECK)
                self.assertIn(message, run.stderr)
