// The epilogue uses the shared memory of an mbarrier as plain scratch, and the mbarrier was never
// invalidated.
// CHECK: => barrier-misuse
// CHECK: -DFIXED => clean
#include <cuda/ptx>
namespace ptx = cuda::ptx;

constexpr int kWidth = 32;

__global__ void reverse(const int* in, int* out) {
  __shared__ alignas(16) int arena[kWidth + 4];  // An mbarrier and a stage; later, scratch.
  uint64_t* loaded = reinterpret_cast<uint64_t*>(arena);
  int* stage = arena + 4;
  if (threadIdx.x == 0) {
    ptx::mbarrier_init(loaded, 1);  // SITE
    ptx::fence_proxy_async();
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, loaded,
                                   kWidth * sizeof(int));
    ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, stage, in, kWidth * sizeof(int), loaded);
  }
  __syncthreads();
  while (!ptx::mbarrier_try_wait_parity(loaded, 0)) {}
  const int value = stage[threadIdx.x];
  __syncthreads();
#ifdef FIXED
  if (threadIdx.x == 0)
    asm volatile("mbarrier.inval.shared.b64 [%0];" ::"r"(unsigned(__cvta_generic_to_shared(loaded)))
                 : "memory");
  __syncthreads();
#endif
  arena[threadIdx.x] = value;  // SITE
  __syncthreads();
  out[threadIdx.x] = arena[kWidth - 1 - threadIdx.x];
}

int main() {
  int values[kWidth], *d_in, *d_out;
  for (int i = 0; i < kWidth; ++i) values[i] = i + 1;
  cudaMalloc(&d_in, sizeof values);
  cudaMalloc(&d_out, sizeof values);
  cudaMemcpy(d_in, values, sizeof values, cudaMemcpyHostToDevice);
  reverse<<<1, kWidth>>>(d_in, d_out);
  cudaMemcpy(values, d_out, sizeof values, cudaMemcpyDeviceToHost);
  if (cudaGetLastError() != cudaSuccess) return 1;
  for (int i = 0; i < kWidth; ++i)
    if (values[i] != kWidth - i) return 1;
  return 0;
}
