"""Projects as their users build them. WARPSAN_TEST_NVCC may name nvcc 12 too."""

import subprocess
import sys
from pathlib import Path

from harness import FOUND_ERRORS, NVCC, ProgramTest, line_of, nvcc, warpsan_run

HERE = Path(__file__).resolve().parent
PLUGIN = HERE / "plugin.cu"
LOAD_PLUGIN = (sys.executable, "-c", "import ctypes; print(ctypes.CDLL('./libplugin.so').run_plugin())")


class ProjectTest(ProgramTest):
    def test_ctest_names_the_faulty_test(self):
        build = self.scratch()

        def check(option):
            configure = ["-S", HERE / "shapes", "-B", build, "-GNinja", f"-DCMAKE_CUDA_COMPILER={NVCC}"]
            for arguments in ([*configure, option], ["--build", build]):
                subprocess.run(["cmake", *arguments], check=True, stdout=subprocess.DEVNULL)
            return warpsan_run("ctest", "-j4", folder=build)

        faulty = check("-DREPAIRED=OFF")
        self.assertEqual(faulty.status, FOUND_ERRORS, faulty.stderr)
        self.assertEqual(faulty.report["launches"], 3)
        self.assertIn("data-race", [error["kind"] for error in faulty.errors])
        for error in faulty.errors:
            self.assertIn("--gtest_filter=Shapes.Reverse", error["process"])
        repaired = check("-DREPAIRED=ON")
        self.assert_clean(repaired)
        self.assertIn("100% tests passed", repaired.stdout)

    def test_separable_sources(self):
        folder = self.scratch()
        (folder / "main.cpp").write_text(
            '#include "shapes.h"\nint main() { return apply(Step::kReverse)[63]; }\n'
        )
        sources = ("-rdc=true", "-I.", "kernels.cu", "steps.cu", folder / "main.cpp")
        run = warpsan_run(*sources, folder=HERE / "shapes", cache=folder)
        self.assert_error(run, "data-race", "steps.cu", line_of(HERE / "shapes/steps.cu", "return staged"))
        self.assertEqual({error["kernel"] for error in run.errors}, {"apply_kernel"})

    def test_all_that_a_careless_program_does_is_reported(self):
        folder = self.scratch()
        nvcc("-arch=sm_80", HERE / "careless.cu", "-o", "app", folder=folder)
        run = warpsan_run("./app", folder=folder)
        self.assertEqual([error["kind"] for error in run.errors], ["data-race"])
        self.assertEqual(run.report["program"], {"exit_code": 0, "signal": None})
        self.assertEqual(len(run.report["reasons"]), 2, run.stderr)
        self.assertIn("allocates its memory again", run.stderr)
        self.assertIn("a launch was refused", run.stderr)

    def test_shared_object_with_a_static_runtime(self):
        folder = self.scratch()
        flags = ("-arch=sm_80", "-lineinfo", "-shared", "-Xcompiler=-fPIC")
        nvcc(*flags, PLUGIN, "-o", "libplugin.so", folder=folder)
        racing_line = line_of(PLUGIN, "racing write")
        with self.subTest("loaded later"):
            run = warpsan_run(*LOAD_PLUGIN, folder=folder)
            self.assert_error(run, "data-race", str(PLUGIN), racing_line)
            self.assertEqual(run.stdout, "32\n")
        with self.subTest("another device"):
            self.assertEqual(warpsan_run("--device", "sm_86", *LOAD_PLUGIN, folder=folder).stdout, "16\n")
            self.assert_incomplete(
                warpsan_run("--device", "sm_75", *LOAD_PLUGIN, folder=folder), "compute_75"
            )
        with self.subTest("linked"):
            (folder / "main.c").write_text("int run_plugin(void);\nint main(void) { run_plugin(); }\n")
            subprocess.run(["cc", "main.c", "./libplugin.so", "-o", "app"], cwd=folder, check=True)
            self.assert_error(warpsan_run("./app", folder=folder), "data-race", str(PLUGIN), racing_line)
        with self.subTest("stripped"):
            subprocess.run(["strip", "libplugin.so"], cwd=folder, check=True)
            run = warpsan_run(*LOAD_PLUGIN, folder=folder)
            self.assert_incomplete(run, "`libplugin.so` needs NVIDIA's private driver interface")
            self.assertIn("-cudart shared", run.stderr)
