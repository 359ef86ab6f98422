// Each block moves its tile down over the tile before, once that one's block has signalled with a relaxed
// flag. That is a note if the tile had reached shared memory by then. Kept in registers by all warps (DIRECT)
// or by one (PARTLY), it may still be on its way. It is an error too if the signal is ahead of the barrier
// (EARLY), the wait behind it (LATE), or the wait is for another block's flag (WRONG_FLAG).
//
// CHECK: => clean
// CHECK: --strict => data-race
// CHECK: --strict -DFIXED => clean
// CHECK: -DDIRECT => data-race
// CHECK: -DPARTLY => data-race
// CHECK: -DWRONG_FLAG => data-race
// CHECK: -DEARLY => data-race
// CHECK: -DLATE => data-race
#include <cuda_runtime.h>

#define TRY(call)                        \
  do {                                   \
    if ((call) != cudaSuccess) return 1; \
  } while (0)

constexpr int TILE = 64, BLOCKS = 3;
#if defined(DIRECT)
#define IS_STAGED false
#elif defined(PARTLY)
#define IS_STAGED (threadIdx.x < 32)
#else
#define IS_STAGED true
#endif

__device__ volatile int loaded[BLOCKS];

__device__ void signal() {
  if (threadIdx.x != 0) return;
#ifdef FIXED
  __threadfence();
#endif
  loaded[blockIdx.x] = 1;
}

__device__ void wait() {
  if (threadIdx.x != 0 || blockIdx.x == 0) return;
#ifdef WRONG_FLAG
  while (loaded[0] == 0) {}
#else
  while (loaded[blockIdx.x - 1] == 0) {}
#endif
#ifdef FIXED
  __threadfence();
#endif
}

__global__ void shift(int* data) {
  __shared__ int tile[TILE];
  int value = data[(blockIdx.x + 1) * TILE + threadIdx.x];  // SITE
#ifdef EARLY
  signal();
#endif
  if (IS_STAGED) tile[threadIdx.x] = value;
  __syncthreads();
#ifndef EARLY
  signal();
#endif
#ifndef LATE
  wait();
#endif
  __syncthreads();
#ifdef LATE
  wait();
#endif
  if (IS_STAGED) value = tile[threadIdx.x];
  data[blockIdx.x * TILE + threadIdx.x] = value;  // SITE
}

int main() {
  int values[(BLOCKS + 1) * TILE], *data;
  for (int i = 0; i < (BLOCKS + 1) * TILE; ++i) values[i] = i;
  TRY(cudaMalloc(&data, sizeof values));
  TRY(cudaMemcpy(data, values, sizeof values, cudaMemcpyHostToDevice));
  shift<<<BLOCKS, TILE>>>(data);
  TRY(cudaGetLastError());
  TRY(cudaMemcpy(values, data, sizeof values, cudaMemcpyDeviceToHost));
  for (int i = 0; i < BLOCKS * TILE; ++i)
    if (values[i] != i + TILE) return 1;
  return 0;
}
