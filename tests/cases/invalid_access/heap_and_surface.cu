// Memory from `malloc` in a kernel has exact bounds and a life, and a surface has edges.
// CHECK: -DOVERRUN => invalid-access
// CHECK: -DSTALE => invalid-access
// CHECK: -DOFF_THE_EDGE => invalid-access
// CHECK: => clean
#include <cuda_runtime.h>

constexpr int WIDTH = 8;

__global__ void paint(cudaSurfaceObject_t surface, int count, int last_column, bool frees_early) {
  auto* colours = static_cast<volatile int*>(malloc(WIDTH * sizeof(int)));
  for (int i = 0; i < count; ++i) colours[i] = i;  // SITE
  if (frees_early) free(const_cast<int*>(colours));
  surf2Dwrite(static_cast<int>(colours[0]), surface, last_column * sizeof(int), 0);  // SITE
  if (!frees_early) free(const_cast<int*>(colours));
}

int main() {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
  cudaResourceDesc resource{};
  cudaMallocArray(&resource.res.array.array, &format, WIDTH, WIDTH, cudaArraySurfaceLoadStore);
  cudaSurfaceObject_t surface;
  cudaCreateSurfaceObject(&surface, &resource);
#if defined(OVERRUN)
  paint<<<1, 1>>>(surface, WIDTH + 1, WIDTH - 1, false);
#elif defined(STALE)
  paint<<<1, 1>>>(surface, WIDTH, WIDTH - 1, true);
#elif defined(OFF_THE_EDGE)
  paint<<<1, 1>>>(surface, WIDTH, WIDTH, false);
#else
  paint<<<1, 1>>>(surface, WIDTH, WIDTH - 1, false);
#endif
  return cudaDeviceSynchronize() != cudaSuccess;
}
