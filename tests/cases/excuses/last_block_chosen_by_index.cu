// A last-block reduction takes the block with the last index for the last to finish, and ignores its ticket.
// An atomic whose result is unused must acquire nothing.
// CHECK: => data-race
// CHECK: --schedules 200 => data-race
// CHECK: -DFIXED => clean
#include <cuda_runtime.h>

#define TRY(call)                        \
  do {                                   \
    if ((call) != cudaSuccess) return 1; \
  } while (0)

constexpr int BLOCKS = 4;

__global__ void total(int* partial, unsigned* tickets, int* out) {
  __shared__ bool is_last;
  if (threadIdx.x == 0) {
    partial[blockIdx.x] = blockIdx.x + 1;  // SITE
    __threadfence();
#ifdef FIXED
    is_last = atomicAdd(tickets, 1) == gridDim.x - 1;
    __threadfence();
#else
    atomicAdd(tickets, 1);
    is_last = blockIdx.x == gridDim.x - 1;
#endif
  }
  __syncthreads();
  if (is_last && threadIdx.x < BLOCKS) atomicAdd(out, partial[threadIdx.x]);  // SITE
}

int main() {
  int got = 0, *memory;
  TRY(cudaMalloc(&memory, (BLOCKS + 2) * sizeof(int)));
  TRY(cudaMemset(memory, 0, (BLOCKS + 2) * sizeof(int)));
  total<<<BLOCKS, 32>>>(memory + 2, (unsigned*)memory + 1, memory);
  TRY(cudaMemcpy(&got, memory, sizeof got, cudaMemcpyDeviceToHost));
  return got != BLOCKS * (BLOCKS + 1) / 2;
}
