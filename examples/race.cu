// Each round passes values along a ring in shared memory. A barrier follows the writes, but none follows the
// reads, so a fast warp overwrites a slot before its neighbour has read it.
//
//   ./dev run examples/race.cu            a data race
//   ./dev run -DFIXED examples/race.cu    clean
#include <cstdio>

constexpr int kThreads = 64, kRounds = 4;
__device__ int values[kThreads];

__global__ void rotate_left() {
  __shared__ int ring[kThreads];
  int value = threadIdx.x;
  for (int round = 0; round < kRounds; ++round) {
    ring[threadIdx.x] = value;
    __syncthreads();
    value = ring[(threadIdx.x + 1) % kThreads];
#ifdef FIXED
    __syncthreads();
#endif
  }
  values[threadIdx.x] = value;
}

int main() {
  rotate_left<<<1, kThreads>>>();
  int result[kThreads];
  if (cudaMemcpyFromSymbol(result, values, sizeof result) != cudaSuccess) return 1;
  int misplaced = 0;
  for (int t = 0; t < kThreads; ++t) misplaced += result[t] != (t + kRounds) % kThreads;
  std::printf("%d values misplaced\n", misplaced);
  return misplaced != 0;
}
