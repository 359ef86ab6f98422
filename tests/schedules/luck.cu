// Races that a lock, a flag or a ticket orders by luck under the base schedule, and correct kernels that
// other schedules could be blamed on.
#include <cassert>
#include <cuda/atomic>

#include "../cudart/scenario.h"

struct State {
  int lock, ticket, flag, total, copy;
};

State* zeroed_state(size_t bytes = sizeof(State)) {
  State* state = nullptr;
  cudaMalloc(&state, bytes);
  cudaMemset(state, 0, bytes);
  return state;
}

__device__ void unlock(int* lock) {
  __threadfence();
  atomicExch(lock, 0);
}

__device__ void add_under_lock(State* state) {
  while (atomicCAS(&state->lock, 0, 1) != 0) {}
  __threadfence();
  state->total += 1;  // under the lock
  unlock(&state->lock);
}

__device__ int peek(int* word) {
  return cuda::atomic_ref<int, cuda::thread_scope_device>(*word).load(cuda::memory_order_acquire);
}

__device__ void raise_flag(int* word) {
  cuda::atomic_ref<int, cuda::thread_scope_device>(*word).store(1, cuda::memory_order_release);
}

__global__ void count(State* state, int lockers, bool starts) {
  if (starts && blockIdx.x == 0 && threadIdx.x == 0) state->total = 100;
  __syncthreads();
  if (threadIdx.x < lockers) add_under_lock(state);
}

void racy_start_by_leaders() { count<<<64, 256>>>(zeroed_state(), 1, true); }
void racy_start_in_a_large_grid() { count<<<192, 256>>>(zeroed_state(), 256, true); }
void racy_start_beside_megabytes() { count<<<4, 32>>>(zeroed_state(4 << 20), 1, true); }

void racy_start_in_a_later_launch() {
  State* state = zeroed_state();
  for (int launch = 0; launch < 5; ++launch) count<<<4, 32>>>(state, 1, launch == 4);
}

void racy_start_in_a_later_shape() {
  State* state = zeroed_state();
  for (int launch = 0; launch < 100; ++launch) count<<<1, 64>>>(state, 64, true);
  count<<<2, 64>>>(state, 64, true);
}

__global__ void count_in_shared_memory(int stride) {
  __shared__ State state;
  if (threadIdx.x == 0) state.lock = 0;
  __syncthreads();
  // The last warp to reach a barrier is the first to leave it.
  if (threadIdx.x == blockDim.x - 32) state.total = 100;
  if (threadIdx.x % stride == 0) add_under_lock(&state);
}

void racy_start_among_warps() { count_in_shared_memory<<<64, 256>>>(32); }
void racy_start_among_lanes() { count_in_shared_memory<<<1, 32>>>(1); }

__global__ void first_ticket_starts(State* state) {
  if (threadIdx.x != 0) return;
  if (atomicAdd(&state->ticket, 1) == 0) state->total = 100;
  add_under_lock(state);
}

void racy_start_by_first_ticket() { first_ticket_starts<<<64, 256>>>(zeroed_state()); }

__global__ void last_block_copies(State* state, int lockers) {
  if (threadIdx.x < lockers) add_under_lock(state);
  __syncthreads();
  if (blockIdx.x == gridDim.x - 1 && threadIdx.x == 0) state->copy = state->total;
}

void racy_end_by_leaders() { last_block_copies<<<512, 64>>>(zeroed_state(), 1); }
void racy_end_by_all_threads() { last_block_copies<<<64, 256>>>(zeroed_state(), 256); }

__global__ void middle_block_copies(State* state) {
  if (blockIdx.x == 2 || blockIdx.x == 5) add_under_lock(state);
  if (blockIdx.x == 0) add_under_lock(state + 1);
  if (blockIdx.x == 5) state->copy = state->total;
}

void racy_end_between_middle_blocks() { middle_block_copies<<<8, 1>>>(zeroed_state(2 * sizeof(State))); }

__global__ void look_once(State* state) {
  if (blockIdx.x == 0) {
    add_under_lock(state);
    raise_flag(&state->flag);
  } else {
    const int is_ready = peek(&state->flag);
    state->copy = state->total + is_ready;
  }
}

void racy_read_whatever_the_flag() { look_once<<<2, 1>>>(zeroed_state()); }

__device__ bool try_lock(int* lock, int tries) {
  while (atomicCAS(lock, 0, 1) != 0) {
    if (--tries == 0) return false;
  }
  __threadfence();
  return true;
}

__global__ void count_with_patience(State* state) {
  if (blockIdx.x == 0 && threadIdx.x == 0) state->total = 100;
  __syncthreads();
  if (!try_lock(&state->lock, 1 << 20)) __trap();
  state->copy += state->total;
  unlock(&state->lock);
}

void bounded_lock_hides_a_race() { count_with_patience<<<2, 2>>>(zeroed_state()); }

enum class Then { kAssert, kReadAnyway, kLeave };

template <int kTries>
__global__ void wait_a_while(State* state, Then then) {
  if (blockIdx.x == 0) {
    state->total = 1;
    raise_flag(&state->flag);
  } else if (blockIdx.x == 1) {
    int tries = 0;
    while (tries < kTries && peek(&state->flag) == 0) ++tries;
    if (tries == kTries && then == Then::kLeave) return;
    if (then == Then::kAssert) assert(tries < kTries);
    state->copy = state->total;
    raise_flag(&state->ticket);
  } else {
    while (peek(&state->ticket) == 0) {}
  }
}

template <Then kThen>
void wait_for_few_and_many_tries() {
  wait_a_while<4><<<3, 1>>>(zeroed_state(), kThen);
  wait_a_while<100><<<3, 1>>>(zeroed_state(), kThen);
}

void bounded_wait_asserts() { wait_for_few_and_many_tries<Then::kAssert>(); }
void bounded_wait_reads_anyway() { wait_for_few_and_many_tries<Then::kReadAnyway>(); }
void bounded_wait_leaves_another_waiting() { wait_for_few_and_many_tries<Then::kLeave>(); }

__global__ void force_lock(State* state) {
  if (threadIdx.x != 0) return;
  try_lock(&state->lock, 20);
  state->total += 1;
  unlock(&state->lock);
}

void bounded_wait_forces_a_lock() { force_lock<<<8, 64>>>(zeroed_state()); }

__global__ void wait_by_the_clock(State* state) {
  if (threadIdx.x == 0 && blockIdx.x == 0) {
    state->total = 1;
    raise_flag(&state->flag);
  }
  if (threadIdx.x == 0 && blockIdx.x == 1) {
    const long long start = clock64();
    while (peek(&state->flag) == 0 && clock64() - start < 2000) {}
  }
  __syncthreads();
  if (threadIdx.x == 32 && blockIdx.x == 1) state->copy = state->total;
}

void bounded_wait_times_out() { wait_by_the_clock<<<2, 64>>>(zeroed_state()); }

void small_lock() { count<<<4, 64>>>(zeroed_state(), 64, false); }
void lock_in_a_large_grid() { count<<<192, 256>>>(zeroed_state(), 256, false); }
void lock_in_a_huge_allocation() { count<<<4, 32>>>(zeroed_state(32 << 20), 1, false); }

void many_launches_of_one_shape() {
  State* state = zeroed_state();
  for (int launch = 0; launch < 1000; ++launch) count<<<2, 32>>>(state, 1, false);
}

__global__ void swap_own_word(int* words) { words[64 + threadIdx.x] = atomicExch(words + threadIdx.x, 1); }

void nothing_contends() { swap_own_word<<<1, 64>>>(&zeroed_state(128 * sizeof(int))->lock); }

__global__ void churn_if_overtaken(State* state) {
  if (atomicAdd(&state->ticket, 1) == blockIdx.x) return;
  for (long long pass = 0; pass < 1LL << 40; ++pass) atomicAdd(&state->total, 1);
}

void another_order_never_ends() { churn_if_overtaken<<<2, 1>>>(zeroed_state()); }

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(racy_start_by_leaders),

                       SCENARIO(racy_start_in_a_large_grid),
                       SCENARIO(racy_start_beside_megabytes),
                       SCENARIO(racy_start_in_a_later_launch),
                       SCENARIO(racy_start_in_a_later_shape),
                       SCENARIO(racy_start_among_warps),
                       SCENARIO(racy_start_among_lanes),
                       SCENARIO(racy_start_by_first_ticket),
                       SCENARIO(racy_end_by_leaders),
                       SCENARIO(racy_end_by_all_threads),
                       SCENARIO(racy_end_between_middle_blocks),
                       SCENARIO(racy_read_whatever_the_flag),
                       SCENARIO(bounded_lock_hides_a_race),
                       SCENARIO(bounded_wait_asserts),
                       SCENARIO(bounded_wait_reads_anyway),
                       SCENARIO(bounded_wait_leaves_another_waiting),
                       SCENARIO(bounded_wait_forces_a_lock),
                       SCENARIO(bounded_wait_times_out),
                       SCENARIO(small_lock),
                       SCENARIO(lock_in_a_large_grid),
                       SCENARIO(lock_in_a_huge_allocation),
                       SCENARIO(many_launches_of_one_shape),
                       SCENARIO(nothing_contends),
                       SCENARIO(another_order_never_ends)});
}
