"""Scenarios that check their own results, and pass on a GPU too."""

from pathlib import Path

from harness import ProgramTest

HERE = Path(__file__).resolve().parent


class ResourceTest(ProgramTest):
    def test_graphs(self):
        self.assert_scenarios_clean(HERE / "graphs.cu")

    def test_memory(self):
        self.assert_scenarios_clean(HERE / "memory.cu")
        self.assert_scenarios_clean(HERE / "memory.cu", "-G")

    def test_textures(self):
        self.assert_scenarios_clean(HERE / "textures.cu", "--nvcc-flag=--extended-lambda")

    def test_driver(self):
        self.assert_scenarios_clean(HERE / "driver.cu", "-lcuda")
        self.assert_scenarios_clean(HERE / "driver.cu", "-lcuda", "--nvcc-flag=--default-stream=per-thread")
