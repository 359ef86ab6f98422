"""The machine's work grows in step with the program's. This counts instructions, so it needs no clock."""

from pathlib import Path

from harness import ProgramTest, warpsan_run

GROWTH = Path(__file__).resolve().parents[2] / "bench/growth"


class Growth(ProgramTest):
    def instructions(self, name, scale):
        run = warpsan_run("--dev-no-checks", "-O2", f"{name}.cu", "--", str(scale), folder=GROWTH)
        self.assertIn(f"{name} ok ", run.stdout, run.stderr)
        return run.report["warp_instructions"]

    def test_ten_times_the_blocks_wait_no_longer_each(self):
        for name in ("block_turns", "device_barrier", "grid_sync"):
            with self.subTest(name):
                self.assertLessEqual(self.instructions(name, 10), 11 * self.instructions(name, 1))
