// A buffer goes back to its pool on one stream while a kernel on another may still be writing it.
// CHECK: => data-race
// CHECK: -DON_THE_HOST => data-race
// CHECK: -DFIXED => clean
#include <cuda_runtime.h>

__global__ void fill(int* data) { data[threadIdx.x] = 1; }  // SITE

int main() {
  cudaStream_t worker, other;
  cudaStreamCreate(&worker);
  cudaStreamCreate(&other);
  int* data;
  cudaMallocAsync(&data, 32 * sizeof(int), worker);
  cudaStreamSynchronize(worker);
  fill<<<1, 32, 0, worker>>>(data);
#ifdef FIXED
  cudaFreeAsync(data, worker);
#elif defined(ON_THE_HOST)
  cudaFree(data);  // for a pool's memory, this waits for nothing
#else
  cudaFreeAsync(data, other);
#endif
  return cudaDeviceSynchronize() != cudaSuccess;
}
