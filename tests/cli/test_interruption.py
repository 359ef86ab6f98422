"""What is left when a run is interrupted or killed, or runs out of room."""

import contextlib
import json
import os
import resource
import signal
import subprocess
import time

from harness import (
    ACTIONS,
    BUILD,
    COULD_NOT_CHECK,
    FOUND_ERRORS,
    HERE,
    WARPSAN,
    ProgramTest,
    caps_memory,
    line_of,
    perform,
    warpsan,
)

ENVIRONMENT = {"WARPSAN_CACHE_DIR": str(BUILD / "programs"), **os.environ}
PATIENCE = 120


def command(actions, *options):
    return [WARPSAN, "run", *options, ACTIONS.name, "--", *actions.split()]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.05)


def cpu_ticks(process):
    """Of the program that the command has started."""
    with (
        open(f"/proc/{process.pid}/task/{process.pid}/children") as children,
        open(f"/proc/{children.read().strip()}/stat") as stat,
    ):
        return int(stat.read().rpartition(")")[2].split()[11])


class Interruption(ProgramTest):
    @contextlib.contextmanager
    def working(self, actions, *options):
        """Yields the command, once it is well inside a launch that never ends, and the path of its report."""
        report = self.scratch() / "report.json"
        with subprocess.Popen(
            command(actions, "--json", report, "--max-steps", str(2**60), *options),
            cwd=HERE,
            env=ENVIRONMENT,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            try:
                self.assertEqual(process.stdout.readline(), "working\n")
                before = cpu_ticks(process)
                wait_until(lambda: cpu_ticks(process) > before + 10)
                yield process, report
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def test_an_interruption_says_where_each_warp_was(self):
        for actions, sent in (
            ("race work=1", signal.SIGINT),
            ("race work=64", signal.SIGINT),
            ("race work=1", signal.SIGTERM),
            ("race handle work=1", signal.SIGINT),
        ):
            with self.subTest(actions, signal=sent.name), self.working(actions) as (process, report):
                os.killpg(process.pid, sent)
                text = process.communicate(timeout=PATIENCE)[1]
                self.assertEqual(process.returncode, FOUND_ERRORS, text)
                self.assertIn(f"interrupted by {sent.name}", text)
                self.assertRegex(text, f"on line {line_of(ACTIONS, 'long work')}: warp 0")
                self.assertRegex(
                    text, f"on line {line_of(ACTIONS, 'after the work')}: warp 1.*; warp 2.*; warp 3"
                )
                self.assertEqual(len(json.loads(report.read_text())["findings"]), 1)

    def test_one_signal_ends_a_rerun_and_keeps_the_findings(self):
        # The first is stopped in a rerun that is aimed at its race, and the second in its baseline.
        for actions, sent in (("overtake=3", signal.SIGTERM), ("overtake=2000000000", signal.SIGINT)):
            with self.subTest(actions), self.working(actions, "--schedules", "5") as (process, report):
                os.killpg(process.pid, sent)
                text = process.communicate(timeout=PATIENCE)[1]
                self.assertEqual(process.returncode, FOUND_ERRORS, text)
                self.assertIn(f"interrupted by {sent.name}", text)
                (race,) = json.loads(report.read_text())["findings"]
                self.assertIn(line_of(ACTIONS, "overtaking read"), [site["line"] for site in race["sites"]])

    def test_killing_warpsan_leaves_a_whole_report_that_is_not_clean(self):
        for actions, verdict in (("race work=1", "findings"), ("work=1", "incomplete")):
            with self.subTest(actions), self.working(actions) as (process, report):
                wait_until(
                    lambda report=report, verdict=verdict: (
                        json.loads(report.read_text())["verdict"] == verdict
                    )
                )
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
                self.assertIn("had not finished", json.loads(report.read_text())["reasons"][0]["message"])


class Room(ProgramTest):
    def run_limited(self, limit, amount, arguments):
        def restrict():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(limit, (amount, amount))

        perform("fill")  # so that nvcc need not run under the limit
        return subprocess.run(
            arguments,
            cwd=HERE,
            env=ENVIRONMENT,
            text=True,
            capture_output=True,
            preexec_fn=restrict,
            check=False,
        )

    def test_a_report_that_finds_no_room_leaves_the_old_one_whole(self):
        folder = self.scratch()
        page = folder / "page.html"
        page.write_text("old")
        done = self.run_limited(resource.RLIMIT_FSIZE, 12_000, command("fill", "--html", page))
        self.assertEqual(
            (done.returncode, page.read_text(), list(folder.iterdir())), (COULD_NOT_CHECK, "old", [page])
        )
        self.assertIn("cannot write", done.stderr)

    def test_a_full_device_is_not_clean(self):
        run = perform("fill", "--sarif", "/dev/full")
        self.assertEqual(run.status, COULD_NOT_CHECK)
        self.assertIn("No space left", run.stderr)

    @caps_memory
    def test_memory_beyond_the_cap_is_refused(self):
        done = self.run_limited(resource.RLIMIT_DATA, 4 << 30, command("fill allocate=2"))
        self.assertEqual(done.returncode, 0, done.stderr)
        done = self.run_limited(resource.RLIMIT_DATA, 4 << 30, command("fill allocate=8"))
        self.assertEqual(done.returncode, COULD_NOT_CHECK)
        self.assertIn("incomplete[limit]: warpsan ran out of host memory", done.stderr)

    def test_steps_are_limited(self):
        self.assert_incomplete(
            perform("work=1", "--max-steps", "100000"), "no thread ended within 100000 steps"
        )

    def test_findings_are_limited(self):
        folder = self.scratch()
        stores = "st.global.u32 [8], %r;\n" * 10_050
        (folder / "wild.ptx").write_text(
            ".version 8.0\n.target sm_90\n.address_size 64\n"
            f".entry wild() {{\n.reg .b32 %r;\nmov.u32 %r, 0;\n{stores}ret;\n}}\n"
        )
        run = warpsan("launch", "--block", "1", "wild.ptx", folder=folder)
        self.assertEqual((run.status, len(run.errors)), (FOUND_ERRORS, 10_001))
        self.assertIn("more than 10000 different findings", run.report["reasons"][0]["message"])
