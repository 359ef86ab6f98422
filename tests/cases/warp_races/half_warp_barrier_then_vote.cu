// The halves of a warp swap values through shared memory. Each half has a barrier of its own, and the
// vote that joins them orders no store.
// CHECK: => data-race
// CHECK: -DFIXED => clean
__global__ void swap_halves(int* out) {
  __shared__ int slot[32];
  const int lane = threadIdx.x;
  slot[lane] = lane;  // SITE
#ifdef FIXED
  __syncwarp();
#else
  __syncwarp(0xffffu << (lane & 16));
#endif
  const int odd_lanes = __popc(__ballot_sync(~0u, lane & 1));
  out[lane] = slot[lane ^ 16] + odd_lanes;  // SITE
}

int main() {
  int *device, first = 0;
  cudaMalloc(&device, 32 * sizeof(int));
  swap_halves<<<1, 32>>>(device);
  cudaMemcpy(&first, device, sizeof(int), cudaMemcpyDeviceToHost);
  return first == 32 ? 0 : 1;
}
