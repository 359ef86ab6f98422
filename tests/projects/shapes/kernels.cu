#include "shapes.h"

constexpr int kCount = 64;

extern __device__ int factor;
__device__ int shifted(int value);
__device__ int mirrored(int value);

static __device__ int offset = 100;  // steps.cu has one of its own

static __global__ void apply_kernel(Step step, int* out) {
  const int value = threadIdx.x;
  if (step == Step::kScale) out[value] = factor * value;
  if (step == Step::kShift) out[value] = shifted(value) + atomicAdd(&offset, 0);
  if (step == Step::kReverse) out[value] = mirrored(value);
}

std::vector<int> apply(Step step) {
  std::vector<int> values(kCount, -1);
  int* out = nullptr;
  cudaMalloc(&out, kCount * sizeof(int));
  apply_kernel<<<1, kCount>>>(step, out);
  cudaMemcpy(values.data(), out, kCount * sizeof(int), cudaMemcpyDeviceToHost);
  cudaFree(out);
  return values;
}
