// Correct. A kernel waits for a pinned flag that a host thread sets after 7 s. With DEVICE the flag is in
// device memory, and that thread launches a kernel to set it. FIXED takes 1 s.
// CHECK: => clean
// CHECK: -DDEVICE => clean
// CHECK: -DFIXED => clean
#include <cuda_runtime.h>

#include <chrono>
#include <thread>

#define TRY(call)                        \
  do {                                   \
    if ((call) != cudaSuccess) return 1; \
  } while (0)

#ifdef FIXED
constexpr int SECONDS = 1;
#else
constexpr int SECONDS = 7;
#endif

__global__ void wait_for(volatile int* flag, int* out) {
  while (*flag == 0) {}  // SITE
  *out = 1;
}

__global__ void set(int* flag, int value) { atomicExch(flag, value); }

int main() {
  int got = 0, *flag, *out;
#ifdef DEVICE
  TRY(cudaMalloc(&flag, sizeof(int)));
#else
  TRY(cudaMallocHost(&flag, sizeof(int)));
#endif
  TRY(cudaMalloc(&out, sizeof got));
  cudaStream_t worker, control;
  TRY(cudaStreamCreateWithFlags(&worker, cudaStreamNonBlocking));
  TRY(cudaStreamCreateWithFlags(&control, cudaStreamNonBlocking));
  set<<<1, 1>>>(flag, 0);  // which also loads the kernel before the wait begins
  TRY(cudaDeviceSynchronize());
  wait_for<<<1, 1, 0, worker>>>(flag, out);
  std::thread slow([&] {
    std::this_thread::sleep_for(std::chrono::seconds(SECONDS));
#ifdef DEVICE
    set<<<1, 1, 0, control>>>(flag, 1);
#else
    *(volatile int*)flag = 1;
#endif
  });
  cudaError_t status = cudaStreamSynchronize(worker);
  slow.join();
  TRY(status);
  TRY(cudaMemcpy(&got, out, sizeof got, cudaMemcpyDeviceToHost));
  return got != 1;
}
