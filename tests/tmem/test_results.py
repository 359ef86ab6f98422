"""Runs the scenarios of moves.cu and products.cu, each of which checks its own results."""

from pathlib import Path

from harness import ProgramTest, run_scenario

HERE = Path(__file__).resolve().parent


class ResultTest(ProgramTest):
    def test_moves(self) -> None:
        self.assert_scenarios_clean(HERE / "moves.cu", "-arch=sm_100a", "-lcuda")

    def test_products(self) -> None:
        self.assert_scenarios_clean(HERE / "products.cu", "-arch=sm_100a")

    def test_products_without_vector_instructions(self) -> None:
        for name in ("types", "block_scaled_products"):
            with self.subTest(name):
                flags = ("-arch=sm_100a", "--vector-target", "portable")
                self.assert_clean(run_scenario(HERE / "products.cu", name, *flags))
