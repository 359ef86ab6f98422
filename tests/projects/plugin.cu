// A shared object with a race, and a runtime of its own.
__global__ void collide(int* cell) { *cell = threadIdx.x; }  // racing write

extern "C" int run_plugin() {
  cudaDeviceProp properties;
  int* cell = nullptr;
  if (cudaGetDeviceProperties(&properties, 0) != cudaSuccess || cudaMalloc(&cell, sizeof(int)) != cudaSuccess)
    return -1;
  collide<<<1, 2>>>(cell);
  return properties.maxBlocksPerMultiProcessor;
}
