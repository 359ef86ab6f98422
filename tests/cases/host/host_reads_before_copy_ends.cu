// The host reads a pinned buffer straight after `cudaMemcpyAsync`, with no wait.
// CHECK: => data-race
// CHECK: -DFIXED => clean
#include <cuda_runtime.h>

#define TRY(call)                        \
  do {                                   \
    if ((call) != cudaSuccess) return 1; \
  } while (0)

constexpr int N = 256;

__global__ void produce(int* data) { data[threadIdx.x] = threadIdx.x + 1; }

int main() {
  int *data, *pinned;
  TRY(cudaMalloc(&data, N * sizeof(int)));
  TRY(cudaMallocHost(&pinned, N * sizeof(int)));
  pinned[N - 1] = 0;
  produce<<<1, N>>>(data);
  TRY(cudaMemcpyAsync(pinned, data, N * sizeof(int), cudaMemcpyDeviceToHost));  // SITE
#ifdef FIXED
  TRY(cudaDeviceSynchronize());
#endif
  return pinned[N - 1] != N;  // SITE
}
