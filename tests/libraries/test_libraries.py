"""NVIDIA's template libraries give right results, and one error. For sm_90 they use asynchronous copies."""

from pathlib import Path

from harness import FOUND_ERRORS, ProgramTest, Run, run_scenario

HERE = Path(__file__).resolve().parent
WARNINGS = ("--nvcc-flag=-Werror=all-warnings", "--nvcc-flag=-Xcompiler=-Wall,-Wextra,-Werror")
ARCHITECTURES = ("-arch=sm_75", "-arch=sm_90", "-arch=sm_120")
ALGORITHMS = HERE / "algorithms.cu"
ALGORITHM_FLAGS = ("--nvcc-flag=--extended-lambda", *WARNINGS)


def merge_sort(*flags: str) -> Run:
    return run_scenario(ALGORITHMS, "thrust_merge_sort", *flags, *ALGORITHM_FLAGS)


class LibraryTest(ProgramTest):
    def test_cub_and_thrust(self):
        for target in ARCHITECTURES:
            self.assert_scenarios_clean(ALGORITHMS, target, *ALGORITHM_FLAGS, but_for="thrust_merge_sort")

    def test_merge_sort_loads_before_its_wait(self):
        """The CUB of CUDA 13.0 has this fault, which NVIDIA has since repaired."""
        run = merge_sort("-arch=sm_90")
        self.assertEqual(run.status, FOUND_ERRORS, run.stderr)
        (error,) = run.errors
        load = error["sites"][0]["stack"][0]
        self.assertEqual((load["file"], load["line"]), ("cub/agent/agent_merge_sort.cuh", 511))
        self.assertIn(
            "`cudaGridDependencySynchronize()` on agent_merge_sort.cuh:552", " ".join(error["notes"])
        )
        self.assertEqual(
            error["help"], ["call `cudaGridDependencySynchronize()` before agent_merge_sort.cuh:511"]
        )

    def test_merge_sort_for_an_older_gpu(self):
        """It asks for the overlap even where its wait is compiled out, and a newer device grants that."""
        self.assert_clean(merge_sort("-arch=sm_75", "--device", "sm_75"))
        run = merge_sort("-arch=sm_75", "--device", "sm_90")
        self.assertEqual(run.status, FOUND_ERRORS, run.stderr)
        self.assertIn("code for older GPUs has no", " ".join(run.errors[0]["notes"]))

    def test_cooperative_groups_and_libcudacxx(self):
        for target in ARCHITECTURES:
            self.assert_scenarios_clean(HERE / "synchronisation.cu", target, *WARNINGS)
