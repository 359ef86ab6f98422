// Every thread of a cooperative grid meets six times at one device-scope `cuda::barrier`. `scale` multiplies
// the blocks, up to what the device holds.
#include <algorithm>
#include <cuda/barrier>

#include "../workloads/workload.h"

using Barrier = cuda::barrier<cuda::thread_scope_device>;
constexpr int kBlocksPerScale = 20, kThreads = 128, kSteps = 3, kReach = 200;

__global__ void prepare(Barrier* barrier, int threads) { new (barrier) Barrier(threads); }

__global__ void rotate(Barrier* barrier, int* cells) {
  const int i = blockIdx.x * kThreads + threadIdx.x, n = gridDim.x * kThreads;
  int value = i;
  for (int step = 0; step < kSteps; ++step) {
    cells[i] = value;
    barrier->arrive_and_wait();
    value = cells[(i + kReach) % n];
    barrier->arrive_and_wait();
  }
  cells[i] = value;
}

int main(int argc, char** argv) {
  int sms = 0, per_sm = 0;
  CUDA_CHECK(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
  CUDA_CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_sm, rotate, kThreads, 0));
  const int blocks = std::min(kBlocksPerScale * wl::parse_scale(argc, argv), sms * per_sm),
            n = blocks * kThreads;
  wl::DeviceArray<Barrier> d_barrier(1);
  wl::DeviceArray<int> d_cells(n);
  Barrier* barrier = d_barrier.get();
  int* cells = d_cells.get();
  void* arguments[] = {&barrier, &cells};

  wl::KernelTimer timer;
  prepare<<<1, 1>>>(barrier, n);
  CUDA_CHECK(cudaLaunchCooperativeKernel((void*)rotate, blocks, kThreads, arguments));
  const double ms = timer.stop_ms();

  const std::vector<int> out = wl::download(d_cells);
  bool ok = true;
  for (int i = 0; i < n; ++i) ok &= out[i] == (i + kSteps * kReach) % n;
  return wl::report("device_barrier", ok, wl::fnv1a(out), ms);
}
