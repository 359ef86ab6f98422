"""An option that bears on correctness is checked, or else the run is incomplete and names it."""

from pathlib import Path

from harness import ProgramTest, line_of, run_scenario

SOURCE = Path(__file__).resolve().parent / "options.cu"


class OptionTest(ProgramTest):
    def test_those_that_are_honoured(self) -> None:
        for name in (
            "read_of_read_only_memory",
            "cluster_above_its_bound",
            "allocation_during_capture",
            "store_in_remote_domain",
        ):
            with self.subTest(name):
                self.assert_clean(run_scenario(SOURCE, name, "--allow-no-kernels"))

    def test_store_to_read_only_memory(self) -> None:
        run = run_scenario(SOURCE, "store_to_read_only_memory")
        self.assert_error(run, "invalid-access", SOURCE.name, line_of(SOURCE, "through the pointer"))

    def test_those_that_are_named(self) -> None:
        for name, option in (
            ("copy_to_read_only_memory", "cudaHostRegisterReadOnly"),
            ("release_in_remote_domain", "cudaLaunchAttributeMemSyncDomain"),
            ("release_in_stream_with_own_domain", "cudaLaunchAttributeMemSyncDomain"),
            ("synchronous_copies", "cudaDeviceSyncMemops"),
            ("pool_with_maximum", "maxSize"),
            ("surface_without_flag", "cudaArraySurfaceLoadStore"),
            ("compiler_option", "CU_JIT_MAX_THREADS_PER_BLOCK"),
        ):
            with self.subTest(name):
                self.assert_incomplete(run_scenario(SOURCE, name), option)
