// `cudaStreamQuery` is called once, only to flush the queue, and its answer is dropped. On a GPU it says "not
// ready", and nothing orders the two streams.
// CHECK: => data-race
// CHECK: --strict --schedules 200 => data-race
// CHECK: -DFIXED => clean
#include <cuda_runtime.h>

#define TRY(call)                        \
  do {                                   \
    if ((call) != cudaSuccess) return 1; \
  } while (0)

constexpr int N = 256;

__global__ void produce(int* data) { data[threadIdx.x] = threadIdx.x + 1; }                   // SITE
__global__ void consume(const int* data, int* out) { out[threadIdx.x] = data[threadIdx.x]; }  // SITE

int main() {
  int h[N], *data, *out;
  TRY(cudaMalloc(&data, sizeof h));
  TRY(cudaMemset(data, 0, sizeof h));
  TRY(cudaMalloc(&out, sizeof h));
  cudaStream_t first, second;
  TRY(cudaStreamCreate(&first));
  TRY(cudaStreamCreate(&second));
  produce<<<1, N, 0, first>>>(data);
#ifdef FIXED
  while (cudaStreamQuery(first) == cudaErrorNotReady) {}
#else
  cudaStreamQuery(first);
#endif
  consume<<<1, N, 0, second>>>(data, out);
  TRY(cudaMemcpy(h, out, sizeof h, cudaMemcpyDeviceToHost));
  for (int i = 0; i < N; ++i)
    if (h[i] != i + 1) return 1;
  return 0;
}
