// Every lane of a warp takes one spin lock. Before Volta the lane that wins waits at the end of the loop for
// the lanes that lost, and they wait for it to unlock.
//
//   ./dev run --model lockstep examples/spin_lock.cu            a deadlock
//   ./dev run examples/spin_lock.cu                             clean on Volta and later, with a note
//   ./dev run --model lockstep -DFIXED examples/spin_lock.cu    clean
#include <cstdio>

__device__ int mutex, counter;

__device__ void increment() {
  while (atomicCAS(&mutex, 0, 1) != 0) {}
  __threadfence();
  ++counter;
  __threadfence();
  atomicExch(&mutex, 0);
}

__global__ void count_threads() {
#ifdef FIXED
  for (int lane = 0; lane < warpSize; ++lane) {
    if (threadIdx.x % warpSize == lane) increment();
    __syncwarp();
  }
#else
  increment();
#endif
}

int main() {
  count_threads<<<1, 32>>>();
  int result = 0;
  if (cudaMemcpyFromSymbol(&result, counter, sizeof result) != cudaSuccess) return 1;
  std::printf("counted %d threads\n", result);
  return result != 32;
}
