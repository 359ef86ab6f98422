// Blocks append their results in order: each waits for its turn, then hands the turn on. A block with
// nothing to append leaves early, so the next one waits for ever. Only some inputs hang.
//
//   ./dev run examples/hang.cu            a deadlock
//   ./dev run -DFIXED examples/hang.cu    clean
#include <cstdio>
#include <cuda/atomic>

__device__ int counts[4] = {5, 0, 7, 2};
__device__ int offsets[4], total;
__device__ cuda::atomic<unsigned, cuda::thread_scope_device> turn;

__global__ void reserve_output() {
  if (threadIdx.x != 0) return;
  const int count = counts[blockIdx.x];
#ifndef FIXED
  if (count == 0) return;  // the bug: this block never hands the turn on
#endif
  while (turn.load(cuda::memory_order_acquire) != blockIdx.x) {}
  offsets[blockIdx.x] = total;
  total += count;
  turn.store(blockIdx.x + 1, cuda::memory_order_release);
}

int main() {
  reserve_output<<<4, 32>>>();
  int result = 0;
  if (cudaMemcpyFromSymbol(&result, total, sizeof result) != cudaSuccess) return 1;
  std::printf("reserved %d slots\n", result);
  return result != 14;
}
