// Warp 1 reads a trip count that warp 0 is about to lower. The base schedule lowers it first and ends at
// once. In the other order the loop takes minutes. One SIGTERM during that rerun must still give the race:
//   timeout -k 10 5 warpsan run --schedules 5 other_order_takes_minutes.cu
// CHECK: --schedules auto => data-race
// CHECK: --schedules auto -DFIXED => clean
#include <cstdio>

__device__ unsigned trips = 4000000000u, churn;

__global__ void stir() {
#ifndef LONG_BASE
  if (threadIdx.x == 0) trips = 3;  // SITE
#else
  if (threadIdx.x < 2) churn = threadIdx.x;
#endif
#ifdef FIXED
  __syncthreads();
#endif
  if (threadIdx.x == 32) {
    unsigned n = trips;  // SITE
    for (unsigned i = 0; i < n; i++) atomicAdd(&churn, 1);
  }
}

int main() {
  stir<<<1, 64>>>();
  unsigned got = 0;
  cudaMemcpyFromSymbol(&got, churn, sizeof got);
  if (got != 3) printf("%u trips\n", got);
  return got != 3;
}
