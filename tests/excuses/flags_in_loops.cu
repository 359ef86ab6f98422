// Loops whose exits test a volatile word: waits, work that a flag cuts short, and updates that look like
// both.
#include "kernels.cuh"

#define FOR_EACH_ITEM(i) for (int i = id(); i < in[499]; i += gridDim.x * blockDim.x)

KERNEL(nothing, persistent_worker, 2, 1) {
  if (blockIdx.x == 0) *as_volatile(data) = 1;
  for (int i = 0; *as_volatile(data) == 0; ++i) out[i % 64] += in[i % 64];
}

KERNEL(nothing, bounded_wait_counts_in_memory, 2, 1) {
  if (blockIdx.x == 0) *as_volatile(data) = 1;
  for (int tries = 0; tries < in[900] && *as_volatile(data) == 0; ++tries) atomicAdd(out, 1);
}

KERNEL(nothing, bounded_wait_for_all_flags, 4, 1) {
  as_volatile(data)[blockIdx.x] = 1;
  int missing = 1;
  for (int tries = 0; tries < in[900] && missing != 0; ++tries) {
    missing = 0;
    for (int other = 0; other < gridDim.x; ++other) missing += as_volatile(data)[in[other] - 1] == 0;
  }
}

KERNEL(nothing, bounded_consumer, 2, 1) {
  if (blockIdx.x == 0) {
    for (int item = 1; item <= 4; ++item) *as_volatile(data) = item;
    return;
  }
  for (int tries = 0, done = 0; tries < in[900] && done < 4; ++tries) {
    if (*as_volatile(data) > done) out[done++] = 1;
  }
}

KERNEL(nothing, blocks_take_turns, 2, 1) {
  while (*as_volatile(data) < in[5]) {
    const int turn = *as_volatile(data);
    if (turn % 2 == blockIdx.x) *as_volatile(data) = turn + 1;
  }
}

KERNEL(nothing, lock_of_peterson, 2, 1) {
  volatile int* wants = data;
  volatile int& turn = data[2];
  const int other = 1 - id();
  wants[id()] = 1;
  turn = other;
  __threadfence();
  while (turn == other && wants[other] != 0) {}
  wants[id()] = 0;
}

KERNEL(nothing, lock_whose_owner_is_read_back, 2, 1) {
  while (*as_volatile(data) != id() + 1) atomicCAS(data, 0, id() + 1);
  *as_volatile(data) = 0;
}

KERNEL(nothing, lane_polls_for_its_warp, 2, 32) {
  if (id() == 0) *as_volatile(data) = 1;
  for (int seen = 0; seen == 0; seen = __shfl_sync(kAll, seen, 0)) {
    if (threadIdx.x == 0) seen = *as_volatile(data);
  }
}

KERNEL(nothing, wait_goes_round_pending_words, 4, 1) {
  if (id() < 3) {
    as_volatile(data)[id()] = 1;
    return;
  }
  for (int pending = 7, i = 0; pending != 0; i = (i + 1) % 3) {
    if ((pending >> i & 1) != 0 && as_volatile(data)[i] != 0) pending &= ~(1 << i);
  }
}

KERNEL(note, search_returns, 4, 32) {
  FOR_EACH_ITEM(i) {
    if (*as_volatile(data) != 0) return;
    if (in[i] == 300) *as_volatile(data) = 1;
  }
}

KERNEL(note, search_continues, 4, 32) {
  FOR_EACH_ITEM(i) {
    if (*as_volatile(data) != 0) continue;
    if (in[i] == 300) *as_volatile(data) = 1;
  }
}

KERNEL(note, search_then_reports, 4, 32) {
  int hits = 0;
  for (int i = id(); *as_volatile(data) == 0 && i < in[499]; i += 128) {
    if (in[i] == 300) *as_volatile(data) = ++hits > 0;
  }
  out[id()] = hits;
}

KERNEL(note, search_remembers_the_flag, 4, 32) {
  bool is_over = false;
  for (int i = id(); i < in[499] && !is_over; i += 128) {
    if (in[i] == 300) *as_volatile(data) = 1;
    is_over = *as_volatile(data) != 0;
  }
  out[id()] = 1;
}

__device__ bool is_raised(volatile int* flag) {
  if (*flag != 0) return true;
  return false;
}

KERNEL(note, search_asks_a_function, 4, 32) {
  FOR_EACH_ITEM(i) {
    if (is_raised(data)) break;
    if (in[i] == 300) *as_volatile(data) = 1;
  }
  out[id()] = 1;
}

KERNEL(note, search_for_each_query, 2, 32) {
  for (int query = 0; query < in[2]; ++query) {
    FOR_EACH_ITEM(i) {
      if (as_volatile(data)[query] != 0) break;
      if (in[i] == 100 + query) as_volatile(data)[query] = 1;
    }
  }
}

KERNEL(note, search_by_tiles, 2, 64) {
  __shared__ int is_over;
  for (int tile = blockIdx.x; tile < in[7]; tile += gridDim.x) {
    if (threadIdx.x == 0) is_over = *as_volatile(data);
    __syncthreads();
    if (is_over) break;
    if (in[tile * 64 + threadIdx.x] == 150) *as_volatile(data) = 1;
    __syncthreads();
  }
}

KERNEL(note, search_ahead_of_a_barrier, 1, 64) {
  __shared__ volatile int found;
  if (threadIdx.x == 0) found = 0;
  __syncthreads();
  if (!found) {
    if (in[id()] == 40) found = 1;
  }
  __syncthreads();
  out[id()] = found;
}

KERNEL(note, work_is_cancelled, 2, 32) {
  if (blockIdx.x == 0) {
    if (threadIdx.x == 0) *as_volatile(data) = 1;
    return;
  }
  int sum = 0;
  for (int i = 0; i < in[99] && *as_volatile(data) == 0; ++i) sum += in[i];
  out[id()] = sum;
}

KERNEL(note, unrolled_work_is_cancelled, 2, 32) {
  if (id() == 0) *as_volatile(data) = 1;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if (*as_volatile(data) != 0) break;
    out[id() * 4 + i] = in[i];
  }
  out[512 + id()] = 1;
}

KERNEL(note, warp_cancels_another, 1, 64) {
  __shared__ volatile int stop;
  if (threadIdx.x == 0) stop = 0;
  __syncthreads();
  if (threadIdx.x < 32) {
    for (int i = 0; i < in[9] && !stop; ++i) out[id() * 16 + i] = 1;
  } else if (threadIdx.x == 32) {
    stop = 1;
  }
}

KERNEL(error, count_up_to_a_limit, 4, 32) {
  FOR_EACH_ITEM(i) {
    if (*as_volatile(data) >= 500) break;
    if (in[i] % 3 == 0) *as_volatile(data) += 1;
  }
}

KERNEL(error, count_with_no_other_bound, 2, 1) {
  for (unsigned random = id(); *as_volatile(data) < 20; random = random * 1664525 + 1013904223) {
    if (random >> 31 != 0) *as_volatile(data) += 1;
  }
}

KERNEL(error, best_so_far, 2, 32) {
  FOR_EACH_ITEM(i) {
    if (*as_volatile(data) >= 5000) break;
    if (in[i] > *as_volatile(data)) *as_volatile(data) = in[i];
  }
}

KERNEL(error_in_a_rerun, flag_holds_one_of_several_finds, 4, 32) {
  FOR_EACH_ITEM(i) {
    if (*as_volatile(data) != 0) return;
    if (in[i] % 50 == 0) *as_volatile(data) = i;
  }
}

KERNEL(error_in_a_rerun, tickets_from_an_atomic, 2, 1) {
  for (int i; (i = atomicAdd(data + 1, 1)) < in[19] && *as_volatile(data) < 100;) {
    if (in[i] % 2 == 0) *as_volatile(data) = in[i];
    __nanosleep(100);
  }
}

// Each of the next kernels lacks a barrier between the write and the test.
__device__ volatile int& set_late(int value) {
  __shared__ volatile int word;
  if (threadIdx.x == 0) word = 0;
  __syncthreads();
  if (threadIdx.x == 40) word = value;
  return word;
}

KERNEL(error, go_flag_of_a_loop, 1, 64) {
  volatile int& go = set_late(1);
  for (int i = 0; i < in[9] && go; ++i) out[id()] += in[i];
}

KERNEL(error, mode_ends_a_computation, 1, 64) {
  volatile int& mode = set_late(1);
  int x = id();
  for (int i = 0; i < in[9] && !mode; ++i) x = x * x + 1;
  out[id()] = x;
}

KERNEL(error, mode_ends_nested_loops, 1, 64) {
  volatile int& mode = set_late(1);
  for (int round = 0; round < in[2]; ++round) {
    for (int i = 0; i < in[9]; ++i) {
      if (mode) return;
      out[id()] += in[i];
    }
  }
}

KERNEL(error, mode_guards_a_store_in_a_loop, 1, 64) {
  volatile int& mode = set_late(1);
  for (int i = 0; i < in[9]; ++i) {
    if (mode) out[id()] += 1;
  }
}

KERNEL(error, answer_is_read_early, 1, 64) {
  if (set_late(1)) return;
  out[id()] = 1;
}

KERNEL(error, maximum_by_stores, 2, 1) {
  while (*as_volatile(data) < 2 - id()) *as_volatile(data) = 2 - id();
}

KERNEL(error, maximum_is_stored_and_read_back, 2, 1) {
  const int own = in[1 - id()];
  do {
    if (*as_volatile(data) < own) *as_volatile(data) = own;
  } while (*as_volatile(data) < own);
}

KERNEL(error, queue_with_a_volatile_head, 2, 1) {
  for (int item; (item = *as_volatile(data)) < in[7];) {
    *as_volatile(data) = item + 1;
    atomicAdd(out + item, 1);
  }
}

KERNEL(error, stack_is_tested_before_the_pop, 1, 64) {
  __shared__ volatile int top;
  if (threadIdx.x == 0) top = 8;
  __syncthreads();
  if (threadIdx.x % 32 != 0) return;
  while (top > 0) atomicAdd(out + 8 + atomicSub(const_cast<int*>(&top), 1), 1);
}

KERNEL(error, relaxation_with_no_barrier, 1, 64) {
  __shared__ volatile int cost[65];
  cost[id() + 1] = 100;
  if (id() == 0) cost[0] = 0;
  __syncthreads();
  while (cost[id()] + 1 < cost[id() + 1]) cost[id() + 1] = cost[id()] + 1;
}
