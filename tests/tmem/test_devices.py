"""Which device is modelled for Blackwell's code."""

from harness import ProgramTest, nvcc, warpsan, warpsan_run

PROGRAM = """
#include <cstdio>
__global__ void nothing() {}
int main() {
  cudaDeviceProp device;
  cudaGetDeviceProperties(&device, 0);
  nothing<<<1, 1>>>();
  std::printf("%d.%d", device.major, device.minor);
}
"""

FENCE = ".version 8.8\n.target {}\n.address_size 64\n.entry k() {{\ntcgen05.fence::after_thread_sync;\n}}\n"


class DeviceTest(ProgramTest):
    def setUp(self) -> None:
        self.folder = self.scratch()
        (self.folder / "query.cu").write_text(PROGRAM)

    def build(self, *targets: str) -> None:
        flags = [f"-gencode=arch=compute_{target},code=compute_{target}" for target in targets]
        nvcc(*flags, "-cudart=shared", "query.cu", "-o", "query", folder=self.folder)

    def test_device_follows_arch(self) -> None:
        self.assert_clean(warpsan_run("-arch=sm_120", "query.cu", folder=self.folder), "12.0")

    def test_device_follows_program(self) -> None:
        self.build("100f", "120")
        run = warpsan_run("./query", folder=self.folder)
        self.assert_clean(run, "10.0")
        self.assertEqual(run.report["settings"]["device"], "sm_100")
        self.assert_clean(warpsan_run("--device", "sm_120", "./query", folder=self.folder), "12.0")

    def test_usual_device_is_kept_if_it_can_run_program(self) -> None:
        self.build("80", "100a")
        self.assert_clean(warpsan_run("./query", folder=self.folder), "9.0")

    def test_chosen_device_that_cannot_run_program(self) -> None:
        self.build("100f")
        run = warpsan_run("--device", "sm_90", "./query", folder=self.folder)
        self.assert_incomplete(run, "pass `--device sm_100`")
        run = warpsan_run("--device", "sm_120", "./query", folder=self.folder)
        self.assert_incomplete(run, "none that an sm_120 device can run")

    def test_tensor_memory_needs_its_target(self) -> None:
        (self.folder / "family.ptx").write_text(FENCE.format("sm_100f"))
        (self.folder / "other.ptx").write_text(FENCE.format("sm_120a"))
        run = warpsan("launch", "family.ptx", "--block", "1", folder=self.folder)
        self.assert_clean(run)
        self.assertEqual(run.report["settings"]["device"], "sm_100")
        run = warpsan("launch", "other.ptx", "--block", "1", folder=self.folder)
        self.assertEqual(run.status, 125, run.stderr)
        self.assertIn("needs a target with tensor memory", run.stderr)
