// Ten steps of a ring stencil with `grid.sync()` between them. `scale` multiplies the cells, and the blocks
// up to what the device holds.
#include <cooperative_groups.h>

#include <algorithm>

#include "../workloads/workload.h"

constexpr int kBlocksPerScale = 264, kThreads = 64, kSteps = 10, kReach = 131;

__global__ void __launch_bounds__(kThreads, 32) relax(unsigned* cells, unsigned* next, int n) {
  const auto grid = cooperative_groups::this_grid();
  const int first = blockIdx.x * kThreads + threadIdx.x, stride = gridDim.x * kThreads;
  for (int step = 0; step < kSteps; ++step) {
    for (int i = first; i < n; i += stride) next[i] = cells[i] * 3 + cells[(i + kReach) % n];
    grid.sync();
    for (int i = first; i < n; i += stride) cells[i] = next[(i + kReach) % n];
    grid.sync();
  }
}

int main(int argc, char** argv) {
  const int wanted = kBlocksPerScale * wl::parse_scale(argc, argv);
  int n = wanted * kThreads, sms = 0, per_sm = 0;
  CUDA_CHECK(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
  CUDA_CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_sm, relax, kThreads, 0));
  wl::Rng rng(2);
  std::vector<unsigned> expected(n), scratch(n);
  for (unsigned& cell : expected) cell = rng.next();
  wl::DeviceArray<unsigned> d_cells(expected), d_next(n);
  unsigned *cells = d_cells.get(), *next = d_next.get();
  void* arguments[] = {&cells, &next, &n};

  wl::KernelTimer timer;
  CUDA_CHECK(cudaLaunchCooperativeKernel((void*)relax, std::min(wanted, sms * per_sm), kThreads, arguments));
  const double ms = timer.stop_ms();

  for (int step = 0; step < kSteps; ++step) {
    for (int i = 0; i < n; ++i) scratch[i] = expected[i] * 3 + expected[(i + kReach) % n];
    for (int i = 0; i < n; ++i) expected[i] = scratch[(i + kReach) % n];
  }
  const std::vector<unsigned> out = wl::download(d_cells);
  return wl::report("grid_sync", out == expected, wl::fnv1a(out), ms);
}
