"""`setmaxnreg`. See sharing.cu."""

import re
from pathlib import Path

from harness import ProgramTest, Run, warpsan, warpsan_run

HERE = Path(__file__).resolve().parent
SOURCE = HERE / "sharing.cu"


def run(name: str, *options: str | Path) -> Run:
    return warpsan_run("-arch=sm_90a", *options, SOURCE.name, "--", name, folder=HERE)


def findings_of(done: Run) -> list[str]:
    return ["{severity} {kind}: {message}".format(**finding) for finding in done.report["findings"]]


class SharingTest(ProgramTest):
    def test_findings(self) -> None:
        kernels = re.findall(r'^KERNEL\((\w+),\s+"(.*)"\)', SOURCE.read_text(), re.MULTILINE)
        self.assertTrue(kernels)
        for seed in "0", "1", "2":
            for name, expected in kernels:
                with self.subTest(name, seed=seed):
                    done = run(name, "--seed", seed)
                    self.assertEqual(done.status, 66 if expected.startswith("error") else 0, done.stderr)
                    self.assertEqual(len(findings_of(done)), 1 if expected else 0, done.stderr)
                    if expected:
                        self.assertRegex(findings_of(done)[0], expected.replace(": ", ": .*"))

    def test_has_no_effect_where_ptxas_leaves_it_out(self) -> None:
        self.assert_clean(run("left_out"))
        self.assert_clean(run("nobody_gives", "-G"))

    def test_saved_launch_hangs_too(self) -> None:
        saved = self.scratch() / "saved.launch"
        first = run("nobody_gives", "--save-launch", saved)
        self.assertEqual(findings_of(warpsan("launch", saved)), findings_of(first))
        self.assertEqual(len(first.errors), 1)
