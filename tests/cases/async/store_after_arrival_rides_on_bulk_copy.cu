// The producer notes the tile's number after its arrival. A copy's bytes publish only that copy.
// CHECK: => data-race
// CHECK: -DFIXED => clean
#include <cuda_runtime.h>

#define TRY(call)                        \
  do {                                   \
    if ((call) != cudaSuccess) return 1; \
  } while (0)

__global__ void pass_tile(const int* in, int* out, int number) {
  __shared__ alignas(16) int tile[32];
  __shared__ alignas(8) unsigned long long full;
  __shared__ int tile_number;
  const unsigned bar = __cvta_generic_to_shared(&full), to = __cvta_generic_to_shared(tile);
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(bar) : "memory");
    asm volatile("fence.proxy.async;" ::: "memory");
  }
  __syncthreads();
  if (threadIdx.x == 0) {
#ifdef FIXED
    tile_number = number;
#endif
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 128;" ::"r"(bar) : "memory");
#ifndef FIXED
    tile_number = number;  // SITE
#endif
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 128, [%2];" ::"r"(to),
        "l"(in), "r"(bar)
        : "memory");
  } else if (threadIdx.x >= 32) {
    for (int done = 0; !done;)
      asm volatile("{.reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.b32 %0, 1, 0, p;}"
                   : "=r"(done)
                   : "r"(bar)
                   : "memory");
    out[threadIdx.x - 32] = tile[threadIdx.x - 32] + tile_number;  // SITE
  }
}

int main() {
  int h[32], *in, *out;
  TRY(cudaMalloc(&in, sizeof h));
  TRY(cudaMemset(in, 0, sizeof h));
  TRY(cudaMalloc(&out, sizeof h));
  pass_tile<<<1, 64>>>(in, out, 7);
  TRY(cudaMemcpy(h, out, sizeof h, cudaMemcpyDeviceToHost));
  for (int value : h)
    if (value != 7) return 1;
  return 0;
}
