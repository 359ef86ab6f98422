// The quickest program to compile that has a race. It prints VALUE, as a kernel computed it.
#include <cstdio>

#if __has_include("value.h")
#include "value.h"
#endif
#ifndef VALUE
#define VALUE 7
#endif

__device__ int result, last_thread;

__global__ void collide(int value) {
  last_thread = threadIdx.x;  // racing write
  if (threadIdx.x == 0) result = value;
}

int main() {
  int value = 0;
  collide<<<1, 64>>>(VALUE);
  cudaMemcpyFromSymbol(&value, result, sizeof value);
  std::printf("%d\n", value);
}
