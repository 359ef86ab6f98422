"""Runs the scenarios here, each of which checks its own results."""

from pathlib import Path

from harness import ProgramTest

HERE = Path(__file__).resolve().parent


class ResultTest(ProgramTest):
    def test_arithmetic(self) -> None:
        self.assert_scenarios_clean(HERE / "arithmetic.cu", "-arch=sm_100a")

    def test_transfers(self) -> None:
        self.assert_scenarios_clean(HERE / "transfers.cu", "-arch=sm_100a", "-lcuda")

    def test_products(self) -> None:
        self.assert_scenarios_clean(HERE / "products.cu", "-arch=sm_120a")

    def test_launch_control(self) -> None:
        source = HERE / "launch_control.cu"
        self.assert_scenarios_clean(source, "-arch=sm_100a", "--jobs", "3")
        self.assert_scenarios_clean(source, "-arch=sm_100a", "--dev-parallel-from", "1000")
        self.assert_scenarios_clean(source, "-arch=sm_100a", "--seed", "1", "--schedules", "3")
