__device__ int factor = 3;
static __device__ int offset = 7;

__device__ int shifted(int value) { return value + atomicAdd(&offset, 0); }

__device__ int mirrored(int value) {
  __shared__ int staged[64];
  staged[threadIdx.x] = value;
#if REPAIRED
  __syncthreads();
#endif
  return staged[blockDim.x - 1 - threadIdx.x];
}
