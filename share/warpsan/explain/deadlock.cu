#include <cstdio>
#include <cuda/atomic>

__device__ cuda::atomic<int, cuda::thread_scope_device> locked;
__device__ int seats = 2;

__global__ void book() {
  while (locked.exchange(1) == 1) {}
  if (seats == 0) {
#ifdef FIXED
    locked.store(0);
#endif
    return;
  }
  --seats;
  locked.store(0);
}

int main() {
  book<<<4, 1>>>();
  std::puts(cudaGetErrorString(cudaDeviceSynchronize()));
}
