"""Where the count of registers comes from, and what it limits."""

import re
import subprocess
from pathlib import Path

from harness import COULD_NOT_CHECK, NVCC, ProgramTest, Run, nvcc, warpsan, warpsan_run

HERE = Path(__file__).resolve().parent
SOURCE = HERE / "limits.cu"
PTX_ONLY = "-gencode=arch=compute_90,code=compute_90"


def run(scenario: str, *options: str | Path) -> Run:
    return warpsan_run("--sms", "2", "--allow-no-kernels", *options, SOURCE.name, "--", scenario, folder=HERE)


class LimitTest(ProgramTest):
    def build(self, *flags: str) -> Path:
        folder = self.scratch()
        nvcc(*flags, "-cudart=shared", SOURCE, "-o", "program", folder=folder)
        return folder / "program"

    def count_from_ptxas(self, *flags: str) -> str:
        command = [NVCC, "-arch=sm_90", "-lineinfo", *flags, "-cubin", "-Xptxas=-v", str(SOURCE)]
        said = subprocess.run(command, cwd=self.scratch(), capture_output=True, text=True, check=True).stderr
        return str(re.findall(r"entry function '\w*meetILi100E.*?Used (\d+) registers", said, re.DOTALL)[0])

    def failing_toolkit(self) -> list[str | Path]:
        folder = self.scratch()
        for tool in "nvcc", "ptxas":
            (folder / tool).write_text("#!/bin/sh\necho out of order\nexit 1\n")
            (folder / tool).chmod(0o755)
        return ["--allow-no-kernels", "--nvcc", folder / "nvcc"]

    def test_limits(self) -> None:
        for scenario in (
            "occupancy",
            "block_too_large",
            "cooperative",
            "grid_that_fits",
            "beside_another_kernel",
        ):
            with self.subTest(scenario):
                self.assert_clean(run(scenario))

    def test_occupancy_of_other_devices(self) -> None:
        for device in "sm_75", "sm_86":
            with self.subTest(device):
                self.assert_clean(run("occupancy", "--device", device, "-arch=sm_75"))

    def test_grid_that_does_not_fit_hangs_and_so_does_its_saved_launch(self) -> None:
        saved = self.scratch() / "saved.launch"
        first = run("one_block_too_many", "--save-launch", saved)
        self.assertEqual([error["kind"] for error in first.errors], ["deadlock"])
        self.assertIn("registers for each thread are what limits it", " ".join(first.errors[0]["notes"]))
        again = warpsan("launch", saved, cache=self.scratch())
        # The last note says what the host is doing.
        self.assertEqual([error["notes"][:-1] for error in again.errors], [first.errors[0]["notes"][:-1]])

    def test_count_is_that_of_ptxas(self) -> None:
        self.assert_clean(run("print_count"), self.count_from_ptxas() + "\n")

    def test_options_for_ptxas_are_heeded(self) -> None:
        program = self.build(PTX_ONLY, "-w", "-maxrregcount=48")
        self.assert_clean(warpsan_run("--allow-no-kernels", program, "print_count"), "48\n")

    def test_separately_compiled_program(self) -> None:
        self.assert_clean(run("block_too_large", "-rdc=true"))

    def test_cubin_needs_no_ptxas(self) -> None:
        program = self.build("-arch=sm_90", "-lineinfo")
        options = self.failing_toolkit()
        self.assert_clean(warpsan_run(*options, program, "print_count"), self.count_from_ptxas() + "\n")
        self.assert_clean(warpsan_run(*options, program, "block_too_large"))

    def test_without_a_count_only_launches_that_depend_on_it_are_incomplete(self) -> None:
        program = self.build(PTX_ONLY)
        options = self.failing_toolkit()
        for scenario in "ordinary_launches", "only_asks":
            self.assert_clean(warpsan_run(*options, program, scenario))
        doubtful = warpsan_run(*options, "--sms", "2", program, "grid_that_fits")
        self.assertEqual(doubtful.status, COULD_NOT_CHECK)
        self.assertIn("cannot be counted: ptxas failed: out of order", " ".join(doubtful.stderr.split()))

    def test_count_is_cached(self) -> None:
        program = self.build(PTX_ONLY)
        cache = self.scratch()
        self.assert_clean(warpsan_run(program, "ordinary_launches", cache=cache))
        self.assertEqual(list(cache.iterdir()), [])
        self.assert_clean(warpsan_run("--allow-no-kernels", program, "print_count", cache=cache))
        (entry,) = (cache / "registers").iterdir()
        entry.write_text("77 0\n")
        self.assert_clean(warpsan_run("--allow-no-kernels", program, "print_count", cache=cache), "77\n")
