"""Instrumented kernels: that they give the usual verdicts, assemble, and are kept on disk."""

import os
import re
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from harness import BUILD, NVCC
from screening import HAS_GPU, HERE, ScreeningTest, scenario

# One or two for each thing that the rewriter handles. `./dev cases --gpu` runs them all.
CASES = [
    "async/cluster_use_before_sync",
    "async/tma_store_source_reused",
    "atomics/block_scope",
    "barriers/bypassed",
    "barriers/named_bad_count",
    "barriers/two_sites",
    "block_races/packed_bits",
    "block_races/readonly_load",
    "block_races/retry_flag_reset_early",
    "grid_races/grid_sync",
    "hangs/spin_lock_in_a_warp",
    "invalid_access/global",
    "invalid_access/shared_overrun",
    "warp_races/half_sync",
]


class Instrumenting(ScreeningTest):
    def assert_all_assemble(self, cache):
        """The simulator's machine code is the PTX itself."""
        ptxas = Path(shutil.which(NVCC)).resolve().with_name("ptxas")
        cubins = list(cache.glob("twins/*/cubin"))
        self.assertGreater(len(cubins), 1)
        for cubin in cubins:
            text = cubin.read_text().rstrip("\0")
            target = re.search(r"^\.target (\w+)", text, re.MULTILINE)[1].replace("sm_70", "sm_75")
            (cache / "kernel.ptx").write_text(text)
            done = subprocess.run(
                [ptxas, "-arch", target, "kernel.ptx"], cwd=cache, capture_output=True, text=True
            )
            self.assertEqual(done.returncode, 0, done.stderr)

    def test_cases_get_their_usual_verdicts(self):
        cache = self.scratch()
        sources = [f"tests/cases/{name}.cu" for name in CASES]
        done = subprocess.run(
            [sys.executable, "-m", "tools.cases", "--build", BUILD, "--gpu", "--jobs", "1", *sources],
            cwd=HERE.parent.parent,
            env={**os.environ, "WARPSAN_CACHE_DIR": str(cache)},
            capture_output=True,
            text=True,
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        if not HAS_GPU:
            self.assert_all_assemble(cache)

    @unittest.skipIf(HAS_GPU, "the driver assembles them")
    def test_calls_variables_and_assertions_assemble(self):
        cache = self.scratch()
        for flags in ([], ["-G"]):
            for name in ("ordered_work", "failed_assertion", "heap"):
                scenario(name, *flags, cache=cache)
        self.assert_all_assemble(cache)

    def test_a_kernel_is_compiled_once_and_again_if_it_is_damaged(self):
        cache = self.scratch()

        def cubins_after_a_run():
            self.assert_screened(scenario("fenced_hand_over", cache=cache))
            return {cubin: cubin.stat().st_ino for cubin in cache.glob("twins/*/cubin")}

        first = cubins_after_a_run()
        self.assertEqual(len(first), 2)  # with the kernels that take writes back
        self.assertEqual(cubins_after_a_run(), first)
        contents = {cubin: cubin.read_bytes() for cubin in first}
        for cubin, code in contents.items():
            cubin.write_bytes(code[: len(code) // 2])
        self.assertEqual({cubin: cubin.read_bytes() for cubin in cubins_after_a_run()}, contents)
