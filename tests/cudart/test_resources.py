"""Scenarios that check their own results, and pass on a GPU too."""

import shutil
import sys
from pathlib import Path

from harness import NVCC, ProgramTest, line_of, warpsan_run

HERE = Path(__file__).resolve().parent


class ResourceTest(ProgramTest):
    def test_graphs(self):
        self.assert_scenarios_clean(HERE / "graphs.cu")

    def test_endless_loop_in_a_graph(self):
        command = ("--max-steps=100000", "graphs.cu", "--", "endless")
        self.assert_incomplete(warpsan_run(*command, "alone", folder=HERE), "loop did not end in 101 passes")
        line = line_of(HERE / "graphs.cu", "void add(")
        self.assert_error(warpsan_run(*command, "racy", folder=HERE), "data-race", "graphs.cu", line)

    def test_memory(self):
        self.assert_scenarios_clean(HERE / "memory.cu")
        self.assert_scenarios_clean(HERE / "memory.cu", "-G")

    def test_textures(self):
        self.assert_scenarios_clean(HERE / "textures.cu", "--nvcc-flag=--extended-lambda")

    def test_driver(self):
        self.assert_scenarios_clean(HERE / "driver.cu", "-lcuda")
        self.assert_scenarios_clean(HERE / "driver.cu", "-lcuda", "--nvcc-flag=--default-stream=per-thread")

    def test_ptx_from_nvrtc(self):
        toolkit = Path(shutil.which(NVCC) or NVCC).resolve().parent.parent
        nvrtc = next(toolkit.glob("lib*/libnvrtc.so.*"), None)
        if nvrtc is None:
            self.skipTest("this toolkit has no NVRTC")
        command = (sys.executable, HERE / "compile_at_run_time.py", nvrtc, "-lineinfo")
        self.assert_clean(warpsan_run(*command, "-DFIXED"), f"{list(range(63, -1, -1))}\n")
        self.assert_error(warpsan_run(*command), "data-race", "reverse.cu", 7)
