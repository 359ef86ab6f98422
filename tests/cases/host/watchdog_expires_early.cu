// Correct. A kernel gives a host thread about 10 s, by `clock64`, to set a flag; it takes 0.2 s. FIXED has no
// limit.
// CHECK: => clean
// CHECK: -DFIXED => clean
#include <cuda_runtime.h>

#include <chrono>
#include <thread>

#define TRY(call)                        \
  do {                                   \
    if ((call) != cudaSuccess) return 1; \
  } while (0)

__global__ void wait_for(volatile int* flag, int* in_time) {
  long long start = clock64();
  while (*flag == 0) {
#ifndef FIXED
    if (clock64() - start > 20000000000) return;  // SITE
#endif
  }
  *in_time = 1;
}

int main() {
  int got = 0, *flag, *in_time;
  TRY(cudaMallocHost(&flag, sizeof(int)));
  *flag = 0;
  TRY(cudaMalloc(&in_time, sizeof got));
  TRY(cudaMemset(in_time, 0, sizeof got));
  wait_for<<<1, 1>>>(flag, in_time);
  std::thread setter([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    *(volatile int*)flag = 1;
  });
  cudaError_t status = cudaMemcpy(&got, in_time, sizeof got, cudaMemcpyDeviceToHost);
  setter.join();
  return status != cudaSuccess || got != 1;
}
