// Where a thread is in its launch, and who is with it.
#pragma once

#include "support/integers.h"

namespace warpsan::screen {

__device__ inline u32 block_threads() { return blockDim.x * blockDim.y * blockDim.z; }
__device__ inline u32 block_index() { return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x; }
__device__ inline u32 thread_index() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

__device__ inline bool is_first_of(u32 lanes) { return __ffs(lanes) - 1 == thread_index() % 32; }

// Unlike `__syncthreads()` this is defined wherever the threads come from.
__device__ inline u32 count_arrivals() {
  u32 count = 0;
  asm volatile("{ .reg .pred yes; setp.eq.u32 yes, 0, 0; barrier.red.popc.u32 %0, 0, yes; }"
               : "=r"(count)
               :
               : "memory");
  return count;
}

}  // namespace warpsan::screen
