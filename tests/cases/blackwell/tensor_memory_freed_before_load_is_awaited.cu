// A warp starts a load from tensor memory and tells the owning warp that it is done, without waiting
// for the load. The owner frees the columns under it.
// CHECK: -arch=sm_100a => data-race|invalid-access
// CHECK: -arch=sm_100a -DFIXED => clean

#define PTX(text) asm volatile(text ::: "memory")

__device__ void hand_over() {
  PTX("tcgen05.fence::before_thread_sync;");
  __syncthreads();
  PTX("tcgen05.fence::after_thread_sync;");
}

__global__ void round_trip(unsigned* out) {
  __shared__ unsigned columns;
  const bool owner = threadIdx.x >= 32;
  if (owner) {
    asm volatile("tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%0], 32;" ::"r"(
                     unsigned(__cvta_generic_to_shared(&columns)))
                 : "memory");
    PTX("tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;");
  }
  hand_over();
  const unsigned address = columns;
  unsigned value = 0;
  if (!owner) {
    asm volatile("tcgen05.st.sync.aligned.32x32b.x1.b32 [%0], {%1};" ::"r"(address), "r"(threadIdx.x + 9)
                 : "memory");
    PTX("tcgen05.wait::st.sync.aligned;");
    asm volatile("tcgen05.ld.sync.aligned.32x32b.x1.b32 {%0}, [%1];"
                 : "=r"(value)
                 : "r"(address)
                 : "memory");  // SITE
#ifdef FIXED
    PTX("tcgen05.wait::ld.sync.aligned;");
#endif
  }
  hand_over();
  if (owner) {
    asm volatile("tcgen05.dealloc.cta_group::1.sync.aligned.b32 %0, 32;" ::"r"(address) : "memory");  // SITE
  } else {
    PTX("tcgen05.wait::ld.sync.aligned;");
    out[threadIdx.x] = value;
  }
}

int main() {
  unsigned out[32], *d_out;
  cudaMalloc(&d_out, sizeof out);
  round_trip<<<1, 64>>>(d_out);
  cudaMemcpy(out, d_out, sizeof out, cudaMemcpyDeviceToHost);
  if (cudaGetLastError() != cudaSuccess) return 1;
  for (unsigned i = 0; i < 32; ++i)
    if (out[i] != i + 9) return 1;
  return 0;
}
