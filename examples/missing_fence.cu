// The last block to finish adds up the results of all. With no fence, a block's ticket can become visible
// before its result does. The sum comes out right here, as it nearly always does on a GPU.
//
//   ./dev run examples/missing_fence.cu            a data race
//   ./dev run -DFIXED examples/missing_fence.cu    clean
#include <cstdio>

constexpr int kBlocks = 8;
__device__ int partial[kBlocks], total;
__device__ unsigned finished;

__global__ void grid_sum() {
  if (threadIdx.x != 0) return;
  partial[blockIdx.x] = blockIdx.x + 1;
#ifdef FIXED
  __threadfence();
#endif
  if (atomicAdd(&finished, 1) != gridDim.x - 1) return;
  __threadfence();
  int sum = 0;
  for (int block = 0; block < kBlocks; ++block) sum += partial[block];
  total = sum;
}

int main() {
  grid_sum<<<kBlocks, 32>>>();
  int result = 0;
  if (cudaMemcpyFromSymbol(&result, total, sizeof result) != cudaSuccess) return 1;
  std::printf("sum %d\n", result);
  return result != kBlocks * (kBlocks + 1) / 2;
}
