"""Files that warpsan 0.1.0 wrote still open whole, and mean what they did.

They were made in /tmp/example by these two commands, and are never written again:

    warpsan run --schedules 100 --seed 5 --json report.json --gen-suppressions known.supp \\
        --save-launch three_faults.launch faults.cu
    warpsan run --kernel-name sell --save-launch sell.launch faults.cu
"""

import json
from pathlib import Path

from harness import COULD_NOT_CHECK, FOUND_ERRORS, ProgramTest, warpsan

FILES = Path(__file__).resolve().with_name("0.1.0")
REPORT = json.loads((FILES / "report.json").read_text())
(ASSERTION,) = (finding for finding in REPORT["findings"] if finding["rerun"])
TOKEN = ASSERTION["rerun"]["token"]


def leaves(value, path=()):
    """Each number, string, null and empty list or object of some JSON, by its path."""
    if not isinstance(value, dict | list) or not value:
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {key: leaf for name, item in items for key, leaf in leaves(item, (*path, name)).items()}


def faults(findings):
    return sorted(
        (each["kind"], each["kernel"], [site["line"] for site in each["sites"]]) for each in findings
    )


def story(finding):
    return [(step["kind"], step["track"], step["text"]) for step in finding["rerun"]["story"]]


class Report(ProgramTest):
    def test_every_field_is_kept(self):
        run = warpsan("report", "report.json", folder=FILES)
        self.assertEqual(run.status, FOUND_ERRORS, run.stderr)
        old, new = leaves(REPORT), leaves(run.report)
        # A later release may add fields.
        self.assertEqual({path: new.get(path, "missing") for path in old}, old)
        self.assertEqual(len(run.errors), 5)

    def test_every_finding_is_shown(self):
        text = " ".join(warpsan("report", "report.json", folder=FILES).stderr.split())
        for finding in REPORT["findings"]:
            self.assertIn(f"error[{finding['kind']}]: {finding['message']}", text)
        self.assertIn(f"--replay {TOKEN}", text)


class Suppressions(ProgramTest):
    def test_each_rule_hides_its_finding_in_a_new_run(self):
        options = ("--schedules", "100", "--seed", "5", "faults.cu")
        self.assertEqual(faults(warpsan("run", *options, folder=FILES).errors), faults(REPORT["findings"]))
        run = warpsan("run", "--suppressions", "known.supp", *options, folder=FILES)
        self.assertEqual(run.errors, [])
        self.assertEqual([len(rule["matched"]) for rule in run.report["suppressions"]], [1] * 5)
        # A suppressed hang still ends its launch.
        self.assertEqual(run.status, COULD_NOT_CHECK, run.stderr)


class SavedLaunch(ProgramTest):
    def test_it_has_its_memory_settings_and_faults(self):
        run = warpsan("launch", "three_faults.launch", folder=FILES)
        self.assertEqual((run.status, run.stdout), (FOUND_ERRORS, "90 7 1\n"), run.stderr)
        self.assertEqual(run.report["seed"], 5)
        self.assertEqual(run.report["exploration"]["random_schedules"], 100)
        expected = [finding for finding in REPORT["findings"] if finding["kernel"] == "three_faults"]
        self.assertEqual(len(expected), 3)
        self.assertEqual(faults(run.errors), faults(expected))
        self.assertIn("it was freed at faults.cu:36", run.stderr.replace("/tmp/example/", ""))


class ReplayToken(ProgramTest):
    def assert_replayed(self, run):
        (error,) = (error for error in run.errors if error["kernel"] == "sell")
        self.assertEqual(faults([error]), faults([ASSERTION]))
        self.assertEqual(error["rerun"]["token"], TOKEN)
        self.assertEqual(story(error), story(ASSERTION))
        self.assertIn("Assertion `before > 0` failed", run.stderr)

    def test_it_steers_the_saved_launch(self):
        self.assert_clean(warpsan("launch", "sell.launch", folder=FILES))
        self.assert_replayed(warpsan("launch", "sell.launch", "--replay", TOKEN, folder=FILES))

    def test_it_steers_the_program(self):
        self.assert_replayed(warpsan("run", "--replay", TOKEN, "faults.cu", folder=FILES))
