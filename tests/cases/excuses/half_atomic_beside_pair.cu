// An atomic on a pair of halves counts as one on each half, so it does not race with an atomic on one of
// them.
// CHECK: --strict => clean
#include <cuda_fp16.h>

#define TRY(call)                        \
  do {                                   \
    if ((call) != cudaSuccess) return 1; \
  } while (0)

__global__ void add(__half* sums) {
  if (blockIdx.x == 0)
    atomicAdd(reinterpret_cast<__half2*>(sums), __floats2half2_rn(1, 1));
  else
    atomicAdd(sums, __float2half(1));
}

int main() {
  __half h[2], *sums;
  TRY(cudaMalloc(&sums, sizeof h));
  TRY(cudaMemset(sums, 0, sizeof h));
  add<<<2, 1>>>(sums);
  TRY(cudaMemcpy(h, sums, sizeof h, cudaMemcpyDeviceToHost));
  return __half2float(h[0]) != 2 || __half2float(h[1]) != 1;
}
