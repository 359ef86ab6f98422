"""What only NVIDIA's driver and a real device can show."""

import importlib.util
import os
import sys
import unittest
from unittest import mock

from harness import nvcc, warpsan_run
from screening import HAS_GPU, HERE, ScreeningTest, screen

REAL = HERE / "real.cu"
CASES = HERE.parent / "cases"
RACE = ("// the store", "// the load")


def real(name, *flags):
    return screen(*flags, REAL.name, "--", name)


@unittest.skipUnless(HAS_GPU, "there is no GPU")
class RealGpu(ScreeningTest):
    def test_beside_cublas(self):
        flags = ["-DWITH_CUBLAS", "-lcublas"]
        run = real("library", *flags)
        self.assert_screened(run, launches_without_ptx=run.report["launches"] - 1)
        self.assertGreater(run.report["launches"], 1)
        self.assert_error_at(real("library", "-DRACY", *flags), "data-race", REAL, *RACE)

    def test_a_captured_graph_and_its_updates(self):
        run = real("graph")
        self.assert_screened(run)
        self.assertEqual(run.report["launches"], 3)
        self.assert_error_at(real("graph", "-DRACY"), "data-race", REAL, *RACE)

    def test_a_graph_that_cannot_be_followed_is_named(self):
        run = real("graph_that_allocates")
        self.assert_incomplete(run, "a graph was not checked")
        self.assertEqual(run.report["program"]["exit_code"], 0)

    def test_each_kind_of_memory_and_a_reset(self):
        for name in ("kinds_of_memory", "reset"):
            with self.subTest(name):
                self.assert_screened(real(name), judged_launches=0)

    def test_pageable_memory_is_an_error_only_where_the_gpu_cannot_reach_it(self):
        run = real("pageable_memory")
        self.assertEqual(run.report["program"]["exit_code"], 0, run.stderr)
        if run.stdout == "reachable\n":
            self.assert_incomplete(run, "ordinary memory of the host")
        else:
            self.assert_error_at(run, "invalid-access", REAL, "// the store")

    def test_other_ways_to_the_driver(self):
        for flags in (["--nvcc-flag=-cudart=shared"], ["--nvcc-flag=--default-stream=per-thread"]):
            with self.subTest(flags):
                self.assert_error_at(real("graph", "-DRACY", *flags), "data-race", REAL, *RACE)
                self.assert_screened(real("kinds_of_memory", *flags))

    def test_a_program_with_no_ptx_is_not_screened(self):
        folder = self.scratch()
        nvcc("-gencode=arch=compute_90,code=sm_90", REAL, "-o", "program", folder=folder)
        self.assert_incomplete(screen(folder / "program", "reset"), "has PTX for this GPU")

    @mock.patch.dict(os.environ, CUDA_VISIBLE_DEVICES="")
    def test_no_gpu(self):
        self.assert_incomplete(warpsan_run("--gpu", "true"), "needs a GPU")

    def test_provoking_shows_the_wrong_result(self):
        (source,) = CASES.glob("*/retry_flag_reset_early.cu")
        run = screen("--provoke", source)
        self.assertGreater(run.report["gpu"]["changed_results"], 0)
        self.assertEqual(run.report["program"]["exit_code"], 1)

    @unittest.skipUnless(importlib.util.find_spec("torch"), "there is no PyTorch")
    @mock.patch.dict(os.environ, TORCH_CUDA_ARCH_LIST="9.0+PTX")
    def test_an_extension_of_pytorch(self):
        folder = self.scratch()
        run = screen(sys.executable, "train.py", folder)
        self.assert_screened(run, launches_without_ptx=run.report["launches"] - 10)
        self.assertEqual(run.stdout, "centred\n")
        racy = screen(sys.executable, "train.py", folder, "-DRACY")
        self.assert_error_at(racy, "data-race", HERE / "extension.cu", *RACE)
