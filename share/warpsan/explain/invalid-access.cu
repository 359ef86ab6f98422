#include <cstdio>

__global__ void fill(float* values, int size) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
#ifdef FIXED
  if (i >= size) return;
#endif
  values[i] = 1.0f / size;
}

int main() {
  const int size = 100;
  float* values = nullptr;
  cudaMalloc(&values, size * sizeof(float));
  fill<<<(size + 63) / 64, 64>>>(values, size);
  std::puts(cudaGetErrorString(cudaDeviceSynchronize()));
  cudaFree(values);
}
