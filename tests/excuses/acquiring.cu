// Acquiring without a fence.
#include "kernels.cuh"

constexpr int kFlag = 512, kRequest = 544;

// Returns whether it was this block's turn to send.
__device__ bool send(int* data) {
  if (blockIdx.x != 0) return false;
  while (atomicAdd(data + kRequest, 0) == 0) {}
  data[1] = data[2] = 7;
  __threadfence();
  atomicExch(data + kFlag, 1);
  return true;
}

__device__ void request_and_wait(int* data, int size) {
  atomicExch(data + kRequest, size + 1);
  while (as_volatile(data)[kFlag] == 0) {}
}

KERNEL(nothing, line_is_first_loaded_after_the_flag, 2, 1) {
  if (send(data)) return;
  request_and_wait(data, data[32]);
  out[0] = data[1];
  __nanosleep(out[0]);
  out[1] = data[2];
}

KERNEL(error, line_was_loaded_before_the_flag, 2, 1) {
  if (send(data)) return;
  request_and_wait(data, data[31]);
  out[0] = data[1];
}

KERNEL(error, line_was_loaded_by_another_thread, 2, 64) {
  if (threadIdx.x == 32) out[id()] = data[31];
  __syncthreads();
  if (threadIdx.x != 0 || send(data)) return;
  request_and_wait(data, 0);
  out[0] = data[1];
}

KERNEL(nothing, line_was_dropped_by_an_earlier_fence, 2, 1) {
  if (send(data)) return;
  const int size = data[31];
  __threadfence();
  request_and_wait(data, size);
  out[0] = data[1];
}

KERNEL(error, fence_of_a_block_drops_no_line, 2, 1) {
  if (send(data)) return;
  request_and_wait(data, data[31]);
  __threadfence_block();
  out[0] = data[1];
}

KERNEL(nothing, payload_is_loaded_past_the_cache, 2, 1) {
  if (send(data)) return;
  request_and_wait(data, data[31]);
  out[0] = __ldcg(data + 1) + as_volatile(data)[2];
}

KERNEL(nothing, line_was_loaded_past_the_cache, 2, 1) {
  if (send(data)) return;
  request_and_wait(data, __ldcv(data + 31));
  out[0] = data[1];
}

// Enough blocks to be tried in parallel. Each loads from the line of the sums after its fence.
KERNEL(error, last_block_has_loaded_the_line_of_sums, 16, 1) {
  in[blockIdx.x] = 100;
  __threadfence();
  if (atomicAdd(data, in[31] - 31) == gridDim.x - 1) out[0] = in[0] + in[1];
}

KERNEL(error, ticket_is_ignored_ahead_of_a_fence, 2, 1) {
  if (blockIdx.x == 0) data[1] = 7;
  __threadfence();
  atomicAdd(data + kFlag, 1);
  __threadfence();
  if (blockIdx.x == 1) out[0] = data[1];
}
