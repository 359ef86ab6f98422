// A kernel reads through a texture what it has just written. The texture cache may hold the old value,
// whatever barrier lies between, so the second step needs a launch of its own.
// CHECK: => data-race
// CHECK: -DFIXED => clean
#include <cuda_runtime.h>

constexpr int COUNT = 64;

__global__ void mirror(int* data, cudaTextureObject_t same_data, int* out, bool writes, bool reads) {
  if (writes) data[threadIdx.x] = threadIdx.x;  // SITE
  __syncthreads();
  if (reads) out[threadIdx.x] = tex1Dfetch<int>(same_data, COUNT - 1 - threadIdx.x);  // SITE
}

int main() {
  int *data, *out, first = 0;
  cudaMalloc(&data, COUNT * sizeof(int));
  cudaMalloc(&out, COUNT * sizeof(int));
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear = {data, cudaCreateChannelDesc<int>(), COUNT * sizeof(int)};
  const cudaTextureDesc sampling{};
  cudaTextureObject_t texture;
  cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
#ifdef FIXED
  mirror<<<1, COUNT>>>(data, texture, out, true, false);
  mirror<<<1, COUNT>>>(data, texture, out, false, true);
#else
  mirror<<<1, COUNT>>>(data, texture, out, true, true);
#endif
  cudaMemcpy(&first, out, sizeof first, cudaMemcpyDeviceToHost);
  return first != COUNT - 1;
}
