// Polls, steering, stop flags and volatile data.
#include "kernels.cuh"

// The last block writes, so that the others have to wait.
__device__ bool is_writer() { return blockIdx.x == gridDim.x - 1; }

KERNEL(nothing, spin, 2, 32) {
  if (is_writer()) as_volatile(data)[threadIdx.x] = 1;
  while (as_volatile(data)[threadIdx.x] == 0) {}
}

KERNEL(nothing, spin_keeps_value, 2, 32) {
  if (blockIdx.x == 0) as_volatile(data)[threadIdx.x] = in[threadIdx.x];
  int got = as_volatile(data)[threadIdx.x];
  while (got == 0) got = as_volatile(data)[threadIdx.x];
  out[id()] = got;
}

KERNEL(nothing, bounded_wait_with_back_off, 2, 1) {
  if (blockIdx.x == 0) *as_volatile(data) = 1;
  int tries = 0;
  for (unsigned delay = 8; tries < in[900] && *as_volatile(data) == 0; ++tries, delay *= 2)
    __nanosleep(delay);
  out[id()] = tries;
}

KERNEL(nothing, wait_for_all_flags, 4, 1) {
  as_volatile(data)[blockIdx.x] = 1;
  for (bool all = false; !all;) {
    all = true;
    for (int other = 0; other < gridDim.x; ++other) all &= as_volatile(data)[other] != 0;
  }
}

KERNEL(nothing, consumer_moves_on_when_slot_is_full, 2, 1) {
  int sum = 0;
  for (int slot = 0; slot < in[7];) {
    if (blockIdx.x == 0) as_volatile(data)[slot] = in[slot];
    const int got = as_volatile(data)[slot];
    if (got != 0) {
      sum += got;
      ++slot;
    }
  }
  out[id()] = sum;
}

KERNEL(nothing, consumer_follows_a_count, 2, 1) {
  for (int done = 0; done < in[7];) {
    if (blockIdx.x == 0) *as_volatile(data) = done + 1;
    if (*as_volatile(data) > done) out[id() * 8 + done++] = 1;
  }
}

KERNEL(nothing, lanes_vote_on_their_flags, 2, 32) {
  if (blockIdx.x == 0) as_volatile(data)[threadIdx.x] = 1;
  while (__any_sync(kAll, as_volatile(data)[threadIdx.x] == 0)) {}
}

KERNEL(nothing, leader_polls_for_its_block, 2, 64) {
  __shared__ int seen;
  if (id() == 0) *as_volatile(data) = 1;
  do {
    __syncthreads();
    if (threadIdx.x == 0) seen = *as_volatile(data);
    __syncthreads();
  } while (seen == 0);
}

KERNEL(nothing, block_votes_on_one_flag, 2, 64) {
  if (id() == 0) *as_volatile(data) = 1;
  while (!__syncthreads_or(*as_volatile(data))) {}
}

KERNEL(nothing, bounded_wait_in_a_loop_with_barriers, 2, 64) {
  for (int round = 1; round <= in[2]; ++round) {
    if (id() == 0) *as_volatile(data) = round;
    for (int tries = 0; *as_volatile(data) < round; ++tries) {
      if (tries > 100000) return;
    }
    __syncthreads();
  }
}

KERNEL(nothing, hand_made_barrier_in_shared_memory, 1, 64) {
  __shared__ volatile int arrived;
  if (threadIdx.x == 0) arrived = 0;
  __syncthreads();
  atomicAdd(const_cast<int*>(&arrived), 1);
  while (arrived < blockDim.x) {}
}

KERNEL(nothing, volatile_unlock, 1, 64) {
  __shared__ volatile int lock;
  if (threadIdx.x == 0) lock = 0;
  __syncthreads();
  if (threadIdx.x % 32 != 0) return;
  while (atomicCAS(const_cast<int*>(&lock), 0, 1) != 0) {}
  __threadfence_block();
  lock = 0;
}

// Each of the next kernels refills a table, and lacks the barrier after that.
__device__ volatile int* refilled_table(const int* in) {
  __shared__ volatile int table[64];
  table[threadIdx.x] = 0;
  __syncthreads();
  table[threadIdx.x] = in[threadIdx.x];
  return table;
}

KERNEL(error, linear_search, 1, 64) {
  volatile int* table = refilled_table(in);
  int at = 0;
  while (at < 63 && table[at] != 64 - threadIdx.x) ++at;
  out[id()] = at;
}

KERNEL(error, search_that_gives_up_on_all_keys, 1, 64) {
  volatile int* table = refilled_table(in);
  for (int key = 0; key < in[3]; ++key) {
    int at = 0;
    while (table[at] != key + 1) {
      if (++at == 64) return;
    }
    out[id()] += at;
  }
}

KERNEL(error, chase_of_links, 1, 64) {
  volatile int* table = refilled_table(in);
  int at = threadIdx.x, steps = 0;
  for (; at != 0 && at != 64; at = table[at]) ++steps;
  out[id()] = steps;
}

KERNEL(error, bound_of_a_loop, 1, 64) {
  volatile int* table = refilled_table(in);
  int sum = 0;
  for (int i = 0; i < table[63 - threadIdx.x]; ++i) sum += in[i];
  out[id()] = sum;
}

KERNEL(error, sum_that_ends_early, 1, 64) {
  volatile int* table = refilled_table(in);
  int sum = 0;
  for (int i = 0; i < in[9]; ++i) {
    const int factor = table[63 - threadIdx.x];
    if (factor < 0) break;
    sum += factor * in[i];
  }
  out[id()] = sum;
}

KERNEL(error, choice_of_a_value, 1, 64) {
  volatile int* table = refilled_table(in);
  if (table[63 - threadIdx.x] != 0) out[id()] = 1;
}

KERNEL(error, exit_on_a_duplicate, 1, 64) {
  volatile int* table = refilled_table(in);
  if (table[40] == in[threadIdx.x]) return;
  out[id()] = 1;
}

KERNEL(error, operand_of_an_atomic, 1, 64) { atomicMax(data, refilled_table(in)[63 - threadIdx.x]); }

KERNEL(error, read_at_another_width, 1, 64) {
  out[id()] = reinterpret_cast<volatile short*>(refilled_table(in))[2 * (63 - threadIdx.x)];
}

KERNEL(nothing, unused_load, 1, 64) { static_cast<void>(+refilled_table(in)[63 - threadIdx.x]); }

KERNEL(note, stop_flag, 4, 32) {
  if (*as_volatile(data) != 0) return;
  out[id()] = 1;
  if (id() == 5) *as_volatile(data) = 1;
}

KERNEL(note, stop_flag_that_is_cleared, 4, 32) {
  if (id() >= in[99] || *as_volatile(in) == 0) return;
  out[id()] = 1;
  if (id() == 5) *as_volatile(in) = 0;
}

KERNEL(note, stop_flag_ahead_of_a_barrier, 4, 64) {
  if (id() == 0) *as_volatile(data) = 1;
  if (*as_volatile(data) != 0) return;
  __syncthreads();
  out[id()] = 1;
}

KERNEL(note, stop_flag_that_the_block_votes_on, 4, 64) {
  if (__syncthreads_or(*as_volatile(data))) return;
  if (id() == 5) *as_volatile(data) = 1;
}

KERNEL(note, shared_stop_flag_raised_by_atomics, 1, 128) {
  __shared__ volatile int found;
  if (threadIdx.x == 0) found = 0;
  __syncthreads();
  if (found) return;
  if (in[threadIdx.x] % 16 == 0) atomicExch(const_cast<int*>(&found), 1);
}

KERNEL(error, go_flag_read_too_early, 1, 64) {
  __shared__ volatile bool is_last;
  if (threadIdx.x == 0) is_last = false;
  __syncthreads();
  if (threadIdx.x == 0) is_last = true;
  if (!is_last) return;
  out[id()] = 1;
}

KERNEL(error, stop_flag_lowered_again, 2, 1) {
  if (blockIdx.x == 0) {
    *as_volatile(data) = 1;
    *as_volatile(data) = 0;
    *as_volatile(data) = 1;
    return;
  }
  if (*as_volatile(in) == 0 || *as_volatile(data) == 0) return;
  out[id()] = 1;
}

KERNEL(error, flag_skips_only_some_work, 4, 32) {
  if (*as_volatile(data) == 0) out[id()] = 1;
  if (id() == 5) *as_volatile(data) = 1;
}

KERNEL(error, flag_chooses_between_barriers, 1, 64) {
  __shared__ int tile[64];
  if (threadIdx.x == 0) atomicExch(data, 1);
  if (*as_volatile(data) > 1) {
    tile[threadIdx.x] = 1;
    __syncthreads();
    out[id()] = tile[0];
  }
  __syncthreads();
}

KERNEL(error, all_test_the_flag_of_a_loop_with_a_barrier, 1, 64) {
  for (int round = 0; *as_volatile(data) == 0; ++round) {
    __syncthreads();
    if (threadIdx.x == 0 && round == 2) atomicExch(data, 1);
  }
}

// The loop runs once, so only its first test races. The optimiser moves that one out of the loop.
KERNEL(error, first_test_of_a_loop_with_a_barrier, 1, 64) {
  __shared__ volatile bool done;
  if (threadIdx.x == 0) done = false;
  __syncthreads();
  while (!done) {
    if (threadIdx.x == 0) done = in[0] == 1;
    __syncthreads();
    out[id()] += 1;
  }
}

KERNEL(note, peek_at_a_global_counter, 2, 32) {
  out[id()] = *as_volatile(data);
  atomicAdd(data, 1);
}

KERNEL(note, stores_of_one_value, 2, 32) { *as_volatile(data) = 1; }

KERNEL(error, stores_of_different_values, 2, 1) { *as_volatile(data) = blockIdx.x + 1; }

KERNEL(error_in_a_rerun, reset_beside_a_cas_loop, 1, 64) {
  __shared__ volatile int product;
  int* word = const_cast<int*>(&product);
  if (threadIdx.x == 0) product = 2;
  __syncthreads();
  if (threadIdx.x == 63) product = 1;
  if (threadIdx.x >= 32) return;
  for (int old = 0, found; (found = atomicCAS(word, old, old * 3)) != old;) old = found;
}

KERNEL(note, poll_of_half_a_word, 2, 1) {
  if (blockIdx.x == 0) *as_volatile(data) = 1;
  while (*reinterpret_cast<volatile short*>(data) == 0) {}
}
