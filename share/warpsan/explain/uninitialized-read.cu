#include <cstdio>

__global__ void add_up(unsigned* total) { atomicAdd(total, threadIdx.x); }

int main() {
  unsigned* total = nullptr;
  cudaMalloc(&total, sizeof *total);
#ifdef FIXED
  cudaMemset(total, 0, sizeof *total);
#endif
  add_up<<<1, 64>>>(total);
  unsigned sum = 0;
  cudaMemcpy(&sum, total, sizeof sum, cudaMemcpyDeviceToHost);
  std::printf("the sum is %u\n", sum);
  cudaFree(total);
}
