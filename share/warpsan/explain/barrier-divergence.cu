#include <cstdio>

__device__ int squares[64];

__global__ void look_up() {
  __shared__ int table[32];
  int t = threadIdx.x;
  if (t < 32) {
    table[t] = t * t;
#ifndef FIXED
    __syncthreads();  // threads 32 to 63 never get here
#endif
  }
#ifdef FIXED
  __syncthreads();
#endif
  squares[t] = table[t / 2];
}

int main() {
  look_up<<<1, 64>>>();
  std::puts(cudaGetErrorString(cudaDeviceSynchronize()));
}
