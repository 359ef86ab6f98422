// Correct. A host function tells the main thread that the producer has ended, and only then is the consumer
// launched on another stream. With MAPPED a second kernel says so through pinned memory. FIXED adds a wait
// that a GPU does not need.
// CHECK: => clean
// CHECK: -DFIXED => clean
#include <cuda_runtime.h>

#include <future>

#define TRY(call)                        \
  do {                                   \
    if ((call) != cudaSuccess) return 1; \
  } while (0)

constexpr int N = 256;

__global__ void produce(int* data) { data[threadIdx.x] = threadIdx.x + 1; }                   // SITE
__global__ void consume(const int* data, int* out) { out[threadIdx.x] = data[threadIdx.x]; }  // SITE
__global__ void announce(volatile int* done) {
  __threadfence_system();
  *done = 1;
}

int main() {
  int h[N], *data, *out;
  TRY(cudaMalloc(&data, sizeof h));
  TRY(cudaMemset(data, 0, sizeof h));
  TRY(cudaMalloc(&out, sizeof h));
  cudaStream_t first, second;
  TRY(cudaStreamCreate(&first));
  TRY(cudaStreamCreate(&second));
#ifdef MAPPED
  int* done;
  TRY(cudaMallocHost(&done, sizeof(int)));
  *done = 0;
  produce<<<1, N, 0, first>>>(data);
  announce<<<1, 1, 0, first>>>(done);
  while (__atomic_load_n(done, __ATOMIC_ACQUIRE) == 0) {}
#else
  static std::promise<void> done;
  produce<<<1, N, 0, first>>>(data);
  TRY(cudaLaunchHostFunc(
      first, [](void*) { done.set_value(); }, nullptr));
  done.get_future().wait();
#endif
#ifdef FIXED
  TRY(cudaStreamSynchronize(first));
#endif
  consume<<<1, N, 0, second>>>(data, out);
  TRY(cudaMemcpy(h, out, sizeof h, cudaMemcpyDeviceToHost));
  for (int i = 0; i < N; ++i)
    if (h[i] != i + 1) return 1;
  return 0;
}
