// A warp reads a stage with ordinary loads and releases it with no proxy fence. The bulk load that
// refills the stage is in another proxy, and can overtake those loads.
// CHECK: => data-race
// CHECK: -DFIXED => clean
#include <cuda/ptx>
namespace ptx = cuda::ptx;

constexpr int kChunks = 4, kWidth = 32;

__global__ void combine(const int* in, int* out) {
  __shared__ alignas(16) int stage[kWidth];
  __shared__ uint64_t full, empty;
  if (threadIdx.x == 0) {
    ptx::mbarrier_init(&full, 1);
    ptx::mbarrier_init(&empty, 1);
    ptx::fence_proxy_async();
  }
  __syncthreads();
  if (threadIdx.x == 32) {
    for (int c = 0; c < kChunks; ++c) {
      if (c > 0)
        while (!ptx::mbarrier_try_wait_parity(&empty, (c - 1) % 2)) {}
      ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &full,
                                     sizeof stage);
      const int* const chunk = in + c * kWidth;
      ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, stage, chunk, sizeof stage, &full);  // SITE
    }
  } else if (threadIdx.x < 32) {
    int sum = 0;
    for (int c = 0; c < kChunks; ++c) {
      while (!ptx::mbarrier_try_wait_parity(&full, c % 2)) {}
      sum += stage[threadIdx.x];  // SITE
#ifdef FIXED
      ptx::fence_proxy_async(ptx::space_shared);
#endif
      __syncwarp();
      if (threadIdx.x == 0) ptx::mbarrier_arrive(&empty);
    }
    out[threadIdx.x] = sum;
  }
}

int main() {
  int in[kChunks * kWidth], out[kWidth], *d_in, *d_out;
  for (int i = 0; i < kChunks * kWidth; ++i) in[i] = i;
  cudaMalloc(&d_in, sizeof in);
  cudaMalloc(&d_out, sizeof out);
  cudaMemcpy(d_in, in, sizeof in, cudaMemcpyHostToDevice);
  combine<<<1, 64>>>(d_in, d_out);
  cudaMemcpy(out, d_out, sizeof out, cudaMemcpyDeviceToHost);
  if (cudaGetLastError() != cudaSuccess) return 1;
  for (int i = 0; i < kWidth; ++i)
    if (out[i] != kChunks * i + kWidth * kChunks * (kChunks - 1) / 2) return 1;
  return 0;
}
