// The last steps of a classic reduction: `volatile` and no barrier, on trust that a warp runs in step.
// From Volta on it need not.
//
//   ./dev run examples/warp_synchronous.cu                     a data race
//   ./dev run --model lockstep examples/warp_synchronous.cu    clean on the GPUs that it was written for
//   ./dev run -DFIXED examples/warp_synchronous.cu             clean
#include <cstdio>

__device__ int total;

__global__ void warp_sum() {
  __shared__ volatile int partial[32];
  const int lane = threadIdx.x;
  partial[lane] = lane;
  __syncwarp();
  for (int step = 16; step > 0; step /= 2) {
    if (lane < step) partial[lane] = partial[lane] + partial[lane + step];
#ifdef FIXED
    __syncwarp();
#endif
  }
  if (lane == 0) total = partial[0];
}

int main() {
  warp_sum<<<1, 32>>>();
  int result = 0;
  if (cudaMemcpyFromSymbol(&result, total, sizeof result) != cudaSuccess) return 1;
  std::printf("sum %d\n", result);
  return result != 32 * 31 / 2;
}
