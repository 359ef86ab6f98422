"""Pools that a program declares. See scenarios.cu."""

import re
import shutil
import subprocess
import unittest
from pathlib import Path

from harness import BUILD, FOUND_ERRORS, NVCC, ProgramTest, nvcc, warpsan, warpsan_run

HERE = Path(__file__).resolve().parent
SOURCE = HERE / "scenarios.cu"
HAS_NVTX = any(Path(shutil.which(NVCC) or NVCC).resolve().parent.parent.glob("include/nvtx3/nvToolsExtMem.h"))


class PoolTest(ProgramTest):
    def assert_verdicts(self, *flags: str) -> None:
        scenarios = re.findall(r'^SCENARIO\((\w+),\s+"(.*)"\)', SOURCE.read_text(), re.MULTILINE)
        self.assertTrue(scenarios)
        for name, error in scenarios:
            with self.subTest(name):
                run = warpsan_run("--allow-no-kernels", *flags, SOURCE.name, "--", name, folder=HERE)
                if not error:
                    self.assert_clean(run, "")
                    continue
                self.assertEqual(run.status, FOUND_ERRORS, run.stderr)
                self.assertTrue(all(error in each["message"] for each in run.errors), run.stderr)

    def test_header(self) -> None:
        self.assert_verdicts()

    @unittest.skipUnless(HAS_NVTX, "the toolkit has no NVTX")
    def test_nvtx(self) -> None:
        self.assert_verdicts("-DNVTX")

    def test_saved_launch_keeps_the_pieces(self) -> None:
        saved = self.scratch() / "saved.launch"
        for name in "past_the_end", "after_retiring":
            first = warpsan_run("--save-launch", saved, SOURCE.name, "--", name, folder=HERE)
            again = warpsan("launch", saved)
            self.assertEqual(again.status, FOUND_ERRORS)
            for field in "message", "notes":
                self.assertEqual(again.errors[0][field], first.errors[0][field])

    def test_header_does_nothing_outside_warpsan(self) -> None:
        folder = self.scratch()
        (folder / "main.cpp").write_text(
            "#include <warpsan/pool.h>\n"
            "int main() {\n"
            "  static char bytes[64];\n"
            "  warpsan::declare_pool(bytes, 64);\n"
            "  warpsan::declare_piece(bytes, 8);\n"
            "  return warpsan::red_zone_bytes() != 0;\n"
            "}\n"
        )
        nvcc("-std=c++11", "-cudart=none", "-I", BUILD / "include", "main.cpp", "-ldl", folder=folder)
        self.assertEqual(subprocess.run([folder / "a.out"], check=False).returncode, 0)
        self.assertEqual(warpsan_run(folder / "a.out").report["program"]["exit_code"], 1)
