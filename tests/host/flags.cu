// Flags between the host and kernels.
#include <atomic>
#include <cuda/atomic>
#include <thread>

#include "scenarios.cuh"

__global__ void produce_and_signal(int* data, volatile int* flag, bool fences) {
  data[threadIdx.x] = threadIdx.x + 1;
  __syncthreads();
  if (threadIdx.x != 0) return;
  if (fences) __threadfence_system();
  *flag = 1;
}

SCENARIO(clean, host_polls_a_flag) {
  int* data = pinned(2 * kBytes);
  volatile int* flag = data + kCount;
  produce_and_signal<<<1, kCount, 0, stream>>>(data, flag, true);
  while (*flag == 0) {}
  for (int i = 0; i < kCount; ++i) CHECK(data[i] == i + 1);
}

SCENARIO(clean, poll_orders_later_work) {
  auto* flag = pinned<std::atomic<int>>();
  produce_and_signal<<<1, kCount, 0, stream>>>(scratch, reinterpret_cast<int*>(flag), true);
  while (flag->load() == 0) std::this_thread::yield();
  count_up<<<1, kCount, 0, another_stream()>>>(scratch);
  copy_ints<<<1, kCount, 0, another_stream()>>>(managed(), counting);
}

SCENARIO(race, flag_with_no_fence) {
  int* data = pinned();
  auto* flag = pinned<volatile int>();
  produce_and_signal<<<1, kCount, 0, stream>>>(data, flag, false);
  while (*flag == 0) {}
  sink = data[9];  // BLAMED
}

SCENARIO(race, flag_is_read_once_and_ignored) {
  int* data = pinned();
  auto* flag = pinned<volatile int>();
  produce_and_signal<<<1, kCount, 0, stream>>>(data, flag, true);
  sink = *flag;
  sink = data[9];  // BLAMED
}

__global__ void add_up(int* total) { atomicAdd(total, 1); }

SCENARIO(race, sum_is_read_without_a_wait) {
  int* total = managed();
  add_up<<<1, 32, 0, stream>>>(total);
  sink = *total;  // BLAMED
}

SCENARIO(race, sum_of_a_large_grid_is_read_twice) {
  volatile int* total = managed();
  add_up<<<256, 256, 0, stream>>>(const_cast<int*>(total));
  sink = *total;  // BLAMED
  sink = *total + 1;
}

SCENARIO(race, sum_is_read_early_in_each_round) {
  volatile int* total = managed();
  for (int round = 0; round < sink + 3; ++round) {
    *total = 0;
    add_up<<<1, 32, 0, stream>>>(const_cast<int*>(total));
    [[maybe_unused]] const int early = *total;  // BLAMED
    wait();
  }
}

SCENARIO(race, sum_is_reset_without_a_wait) {
  int* total = managed();
  add_up<<<1, 32, 0, stream>>>(total);
  *total = 0;  // BLAMED
}

SCENARIO(clean, host_polls_a_counter_of_a_large_grid) {
  volatile int* total = managed();
  add_up<<<256, 256, 0, stream>>>(const_cast<int*>(total));
  while (*total != 256 * 256) {}
}

SCENARIO(clean, host_adds_too_and_then_polls) {
  int* total = managed();
  add_up<<<1, 32, 0, stream>>>(total);
  __atomic_fetch_add(total, 100, __ATOMIC_RELAXED);
  for (int seen = 0; seen != 132;) {
    seen = __atomic_load_n(total, __ATOMIC_RELAXED);
    CHECK(seen >= 100);
  }
}

SCENARIO(clean, host_multiplies_in_a_cas_loop) {
  int* total = managed();
  add_up<<<1, 32, 0, stream>>>(total);
  for (int old = *total; !__atomic_compare_exchange_n(total, &old, 2 * old, false, __ATOMIC_RELAXED, 0);) {}
}

SCENARIO(race, host_adds_too_and_does_not_wait) {
  int* total = managed();
  add_up<<<1, 32, 0, stream>>>(total);
  __atomic_fetch_add(total, 100, __ATOMIC_RELAXED);
  sink = *total;  // BLAMED
}

SCENARIO(clean, host_polls_each_blocks_flag) {
  int* data = pinned(4 * kBytes);
  auto* flags = pinned<volatile int>();
  for (int part = 0; part < 4; ++part)
    produce_and_signal<<<1, kCount, 0, another_stream()>>>(data + part * kCount, flags + part, true);
  for (int part = 0; part < 4; ++part) {
    while (flags[part] == 0) {}
    CHECK(data[part * kCount + 5] == 6);
  }
}

struct Mailbox {
  int request;
  int reply;
  int argument;
  int result;
};

__global__ void serve(Mailbox* box, int rounds) {
  using Flag = cuda::atomic_ref<int, cuda::thread_scope_system>;
  for (int round = 1; round <= rounds; ++round) {
    while (Flag(box->request).load(cuda::memory_order_acquire) != round) {}
    box->result = 2 * box->argument;
    Flag(box->reply).store(round, cuda::memory_order_release);
  }
}

void exchange_messages(Mailbox* box) {
  constexpr int kRounds = 20;
  serve<<<1, 1, 0, stream>>>(box, kRounds);
  for (int round = 1; round <= kRounds; ++round) {
    box->argument = round;
    __atomic_store_n(&box->request, round, __ATOMIC_RELEASE);
    while (__atomic_load_n(&box->reply, __ATOMIC_ACQUIRE) != round) {}
    CHECK(box->result == 2 * round);
  }
  wait();
}

SCENARIO(clean, persistent_kernel) { exchange_messages(pinned<Mailbox>()); }

SCENARIO(clean, persistent_kernel_on_registered_memory) {
  auto* box = new Mailbox{};
  cudaHostRegister(box, sizeof *box, cudaHostRegisterMapped);
  exchange_messages(box);
}

__global__ void consume_when_told(volatile int* flag, const int* data, int* out) {
  while (*flag == 0) {}
  __threadfence_system();
  *out = *data;
}

SCENARIO(clean, host_releases_its_data) {
  volatile int* words = pinned();
  consume_when_told<<<1, 1, 0, stream>>>(words, const_cast<int*>(words) + 1, scratch);
  words[1] = 7;
  words[0] = 1;
  wait();
}

SCENARIO(race, host_sets_the_flag_before_the_data) {
  volatile int* words = pinned();
  consume_when_told<<<1, 1, 0, stream>>>(words, const_cast<int*>(words) + 1, scratch);
  words[0] = 1;
  words[1] = 7;  // BLAMED
  wait();
}

__global__ void work_until_cancelled(volatile int* is_cancelled, int* out, int count) {
  for (int i = 0; i < count; ++i) {
    if (*is_cancelled != 0) return;
    out[i] = i;
  }
}

SCENARIO(note, host_cancels_a_loop) {
  int* flag = pinned();
  work_until_cancelled<<<1, 1, 0, stream>>>(flag, scratch, kCount);
  *flag = 1;
}

SCENARIO(note, copy_cancels_a_loop) {
  int* flag = managed();
  work_until_cancelled<<<1, 1, 0, stream>>>(flag, scratch, kCount);
  cudaMemcpyAsync(flag, counting, sizeof(int), cudaMemcpyDeviceToDevice, another_stream());
}

SCENARIO(clean, host_releases_what_it_has_waited_for) {
  volatile int* flag = pinned();
  int* out = managed();
  consume_when_told<<<1, 1, 0, another_stream()>>>(flag, scratch, out);
  count_up<<<1, 1, 0, stream>>>(scratch);
  wait();
  *flag = 1;
}

SCENARIO(race, flag_is_not_reset_after_a_wait) {
  int* data = pinned();
  auto* flag = pinned<volatile int>();
  *flag = 1;
  produce_and_signal<<<1, kCount, 0, stream>>>(data, flag, true);
  while (*flag == 0) {}
  sink = data[9];  // BLAMED
}

void produce_in_rounds(bool resets) {
  auto* flag = pinned<volatile int>();
  for (int round = 0; round < sink + 3; ++round) {
    volatile int* data = pinned();
    if (resets) *flag = 0;
    produce_and_signal<<<1, kCount, 0, stream>>>(const_cast<int*>(data), flag, true);
    while (*flag == 0) {}
    CHECK(data[9] == 10);  // BLAMED
  }
}

SCENARIO(race, flag_is_not_reset_between_polls) { produce_in_rounds(false); }
SCENARIO(clean, flag_is_reset_between_polls) { produce_in_rounds(true); }

__global__ void raise_own_byte(int* data, volatile char* flags) {
  data[blockIdx.x] = 1;
  __threadfence_system();
  flags[blockIdx.x] = 1;
}

SCENARIO(clean, flags_are_bytes) {
  int* data = pinned();
  auto* flags = pinned<volatile char>();
  raise_own_byte<<<8, 1, 0, stream>>>(data, flags);
  for (int block = 0; block < 8; ++block) {
    while (flags[block] == 0) {}
    CHECK(data[block] == 1);
  }
}

SCENARIO(race, sum_was_polled_in_an_earlier_round) {
  volatile int* total = managed();
  add_up<<<1, 32, 0, stream>>>(const_cast<int*>(total));
  while (*total != 32) {}
  wait();
  add_up<<<1, 32, 0, stream>>>(const_cast<int*>(total));
  sink = *total;  // BLAMED
}

SCENARIO(race, sum_is_polled_in_a_later_round) {
  volatile int* total = managed();
  add_up<<<1, 32, 0, stream>>>(const_cast<int*>(total));
  sink = *total;  // BLAMED
  wait();
  add_up<<<1, 32, 0, stream>>>(const_cast<int*>(total));
  while (*total != 64) {}
}

SCENARIO(clean, progress_is_read_between_queries) {
  volatile int* progress = managed();
  for (int round = 0; round < 3; ++round) {
    add_up<<<4, 32, 0, stream>>>(const_cast<int*>(progress));
    while (cudaStreamQuery(stream) == cudaErrorNotReady) sink = *progress;
  }
}

SCENARIO(race, long_fill_does_not_start_a_host_function) {
  constexpr int kMany = 60'000;
  int* result = pinned();
  auto* next = pinned<volatile int>(kMany * sizeof(int));
  download(result);
  cudaLaunchHostFunc(
      stream, [](void*) {}, nullptr);
  count_up<<<1, kCount, 0, stream>>>(scratch);
  for (int i = 0; i < kMany; ++i) next[i] = i;
  sink = result[1];  // BLAMED
}
