// Threads add into a volatile shared sum, and thread 0 stores it as the result with no barrier between. With
// RESET the missing barrier is the one after the sum is zeroed. Without `volatile` both are errors.
// CHECK: => data-race
// CHECK: --strict => data-race
// CHECK: -DRESET => data-race
// CHECK: -DFIXED => clean
#include <cuda_runtime.h>

#define TRY(call)                        \
  do {                                   \
    if ((call) != cudaSuccess) return 1; \
  } while (0)

constexpr int N = 128;

__global__ void add_up(int* out) {
  __shared__ volatile int sum;
  if (threadIdx.x == 0) sum = 0;  // SITE
#if defined(FIXED) || !defined(RESET)
  __syncthreads();
#endif
  atomicAdd((int*)&sum, threadIdx.x);  // SITE
#if defined(FIXED) || defined(RESET)
  __syncthreads();
#endif
  if (threadIdx.x == 0) *out = sum;  // SITE
}

int main() {
  int got = 0, *out;
  TRY(cudaMalloc(&out, sizeof got));
  add_up<<<1, N>>>(out);
  TRY(cudaMemcpy(&got, out, sizeof got, cudaMemcpyDeviceToHost));
  return got != N * (N - 1) / 2;
}
