"""NVIDIA's template libraries give right results and no error. For sm_90 they use asynchronous copies."""

from pathlib import Path

from harness import ProgramTest

HERE = Path(__file__).resolve().parent


class LibraryTest(ProgramTest):
    def test_cub_and_thrust(self):
        self.assert_scenarios_clean(HERE / "algorithms.cu", "-arch=sm_75", "--nvcc-flag=--extended-lambda")

    def test_cooperative_groups_and_libcudacxx(self):
        self.assert_scenarios_clean(HERE / "synchronisation.cu", "-arch=sm_75")
