// A persistent kernel polls a volatile flag, which a 4-byte copy on another stream sets. CUDA promises
// nothing here, but it is a usual way to stop one, so at most a note. FIXED sets the flag from a kernel.
// CHECK: => clean
// CHECK: -DFIXED => clean
#include <cuda_runtime.h>

#define TRY(call)                        \
  do {                                   \
    if ((call) != cudaSuccess) return 1; \
  } while (0)

__global__ void wait_for(volatile int* flag, int* out) {
  while (*flag == 0) {}  // SITE
  *out = 1;
}

__global__ void set(int* flag, int value) { atomicExch(flag, value); }

int main() {
  int got = 0, *flag, *out, *one;
  TRY(cudaMalloc(&flag, sizeof(int)));
  TRY(cudaMalloc(&out, sizeof got));
  TRY(cudaMallocHost(&one, sizeof(int)));
  *one = 1;
  cudaStream_t worker, control;
  TRY(cudaStreamCreateWithFlags(&worker, cudaStreamNonBlocking));
  TRY(cudaStreamCreateWithFlags(&control, cudaStreamNonBlocking));
  set<<<1, 1>>>(flag, 0);
  TRY(cudaDeviceSynchronize());
  wait_for<<<1, 1, 0, worker>>>(flag, out);
#ifdef FIXED
  set<<<1, 1, 0, control>>>(flag, 1);
#else
  TRY(cudaMemcpyAsync(flag, one, sizeof(int), cudaMemcpyHostToDevice, control));  // SITE
#endif
  TRY(cudaDeviceSynchronize());
  TRY(cudaMemcpy(&got, out, sizeof got, cudaMemcpyDeviceToHost));
  return got != 1;
}
