// An increment written as a plain load and an `atomicExch`. Updates are lost; this is no first guess.
// CHECK: => data-race
// CHECK: -DFIXED => clean
#include <cuda_runtime.h>

#define TRY(call)                        \
  do {                                   \
    if ((call) != cudaSuccess) return 1; \
  } while (0)

constexpr int BLOCKS = 4, THREADS = 64;

__global__ void count(int* total) {
#ifdef FIXED
  atomicAdd(total, 1);
#else
  atomicExch(total, *total + 1);  // SITE
#endif
}

int main() {
  int got = 0, *total;
  TRY(cudaMalloc(&total, sizeof got));
  TRY(cudaMemset(total, 0, sizeof got));
  count<<<BLOCKS, THREADS>>>(total);
  TRY(cudaMemcpy(&got, total, sizeof got, cudaMemcpyDeviceToHost));
  return got != BLOCKS * THREADS;
}
