#include <cstdio>

__device__ int slots[64], reversed[64];

__global__ void reverse() {
  int t = threadIdx.x;
  slots[t] = t + 1;
#ifdef FIXED
  __syncthreads();
#endif
  reversed[t] = slots[63 - t];  // another thread writes this slot
}

int main() {
  reverse<<<1, 64>>>();
  int first = 0;
  cudaMemcpyFromSymbol(&first, reversed, sizeof first);
  std::printf("the first is %d\n", first);
}
