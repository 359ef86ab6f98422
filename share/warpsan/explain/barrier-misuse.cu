#include <cstdio>

__global__ void announce() {
  __shared__ int message;
  if (threadIdx.x == 0) message = 42;
#ifdef FIXED
  int count = (blockDim.x + 31) / 32 * 32;
#else
  int count = blockDim.x;
#endif
  asm volatile("bar.sync 1, %0;" : : "r"(count) : "memory");
  if (threadIdx.x == 47) printf("the message is %d\n", message);
}

int main() {
  announce<<<1, 48>>>();
  std::puts(cudaGetErrorString(cudaDeviceSynchronize()));
}
