// Dependent launches in one stream.
#include <cuda/barrier>

#include "launches.cuh"

// What orders a thread after the primary.

CASE(clean, wait_before_read) {
  launch(plain, x, y);
  overlap(waits, y, z);
}

CASE(no_wait, read_with_no_wait) {
  launch(plain, x, y);
  overlap(plain, y, z);
}

CASE(not_passed, read_before_wait) {
  launch(plain, x, y);
  overlap(reads_then_waits, y, z);
}

CASE(clean, read_of_older_data_before_wait) {
  launch(plain, x, z);
  launch(plain, x, y);
  overlap(reads_then_waits, z, y);
}

CASE(no_wait, write_over_what_the_primary_reads) {
  launch(plain, x, y);
  overlap(plain, z, x);
}

CASE(clean, write_over_what_the_primary_reads_after_wait) {
  launch(plain, x, y);
  overlap(waits, z, x);
}

CASE(no_wait, both_write) {
  launch(plain, x, z);
  launch(plain, x, y);
  overlap(plain, z, y);
}

CASE(note, both_write_one_value) {
  launch(plain, x, y);
  overlap(plain, x, y);
}

CASE(clean, attribute_of_zero) {
  launch(plain, x, y);
  launch(plain, y, z, {overlapping(0)});
}

CASE(no_wait, in_the_default_stream) {
  launch(plain, x, y, {}, nullptr);
  launch(plain, y, z, {overlapping()}, nullptr);
}

__global__ void one_waits_for_the_block(const int* in, int* out) {
  if (threadIdx.x == 0) wait_for_primary();
  __syncthreads();
  out[id()] = in[opposite()] + 1;
}

CASE(clean, barrier_after_one_threads_wait) {
  launch(plain, x, y);
  overlap(one_waits_for_the_block, y, z);
}

__global__ void one_waits_for_its_warp(const int* in, int* out) {
  if (threadIdx.x % 32 == 0) wait_for_primary();
  __syncwarp();
  out[id()] = in[opposite()] + 1;
}

CASE(clean, warp_barrier_after_one_lanes_wait) {
  launch(plain, x, y);
  overlap(one_waits_for_its_warp, y, z);
}

__global__ void one_waits_after_the_barrier(const int* in, int* out) {
  __syncthreads();
  if (threadIdx.x % 32 == 0) wait_for_primary();
  out[id()] = in[opposite()] + 1;
}

CASE(not_passed, no_barrier_after_one_lanes_wait) {
  launch(plain, x, y);
  overlap(one_waits_after_the_barrier, y, z);
}

__global__ void last_block_does_not_wait(const int* in, int* out) {
  if (blockIdx.x + 1 < gridDim.x) wait_for_primary();
  out[id()] = in[opposite()] + 1;
}

CASE(not_passed, one_block_with_no_wait) {
  launch(plain, x, y);
  overlap(last_block_does_not_wait, y, z);
}

// The arrival comes before the wait, so only the copy's end leads from the wait to the stores.
__global__ void copies_after_wait(const int* in, int* out) {
  __shared__ alignas(16) int tile[kThreads];
  __shared__ uint64_t barrier;
  namespace ptx = cuda::ptx;
  if (threadIdx.x == 0) ptx::mbarrier_init(&barrier, 1);
  __syncthreads();
  if (threadIdx.x == 0) {
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &barrier,
                                   sizeof tile);
    wait_for_primary();
    ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, tile, in + blockIdx.x * kThreads, sizeof tile,
                       &barrier);
  }
  while (!ptx::mbarrier_try_wait_parity(&barrier, 0)) continue;
  out[id()] = tile[threadIdx.x] + 1;
}

CASE(clean, bulk_copy_after_wait) {
  launch(plain, x, y);
  overlap(copies_after_wait, y, x);
}

__global__ void copies_before_wait(const int* in, int* out) {
  __shared__ int tile[kThreads];
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(
                   unsigned(__cvta_generic_to_shared(&tile[threadIdx.x]))),
               "l"(in + opposite())
               : "memory");
  wait_for_primary();
  asm volatile("cp.async.wait_all;" ::: "memory");
  out[id()] = tile[threadIdx.x] + 1;
}

CASE(not_passed, asynchronous_copy_before_wait) {
  launch(plain, x, y);
  overlap(copies_before_wait, y, z);
}

// Flags between the two. The primary's `in` and the dependent's `out` serve as those.

using Flag = cuda::atomic_ref<int, cuda::thread_scope_device>;

template <cuda::memory_order kOrder>
__global__ void signals(const int* flag, int* out) {
  trigger();
  out[id()] = 1;
  __syncthreads();
  if (threadIdx.x == 0) Flag(const_cast<int&>(flag[blockIdx.x])).store(1, kOrder);
}

__global__ void polls(const int* in, int* flag) {
  while (Flag(flag[blockIdx.x]).load(cuda::memory_order_acquire) == 0) continue;
  if (in[id()] != 1) __trap();
}

CASE(clean, release_and_acquire) {
  launch(signals<cuda::memory_order_release>, flags, y);
  overlap(polls, y, flags);
}

CASE(no_wait, acquire_with_no_release) {
  launch(signals<cuda::memory_order_relaxed>, flags, y);
  overlap(polls, y, flags);
}

// The read-only cache.

__global__ void loads_read_only(const int* in, int* out) {
  wait_for_primary();
  out[id()] = __ldg(&in[opposite()]) + 1;
}

CASE(read_only, read_only_load_after_wait) {
  launch(plain, x, y);
  overlap(loads_read_only, y, z);
}

CASE(clean, read_only_load_of_what_the_primary_reads) {
  launch(plain, x, y);
  overlap(loads_read_only, x, z);
}

CASE(clean, read_only_load_of_what_the_primary_waited_for) {
  launch(plain, x, y);
  overlap(waits_then_triggers, x, z);
  overlap(loads_read_only, y, x);
}

CASE(clean, read_only_load_in_an_ordinary_launch) {
  launch(plain, x, y);
  launch(loads_read_only, y, z);
}

// Chains. The third kernel reads `y`, which the first writes.

void chain(Kernel* second, Kernel* third) {
  launch(plain, x, y);
  overlap(second, x, z);
  overlap(third, y, flags);
}

CASE(clean, primary_waits_before_its_trigger) { chain(waits_then_triggers, plain); }

CASE(clean, primary_waits_and_never_triggers) { chain(waits, plain); }

__global__ void triggers_then_waits(const int* in, int* out) {
  trigger();
  wait_for_primary();
  out[id()] = in[opposite()] + 1;
}

CASE(behind_primary, primary_triggers_before_its_wait) { chain(triggers_then_waits, reads_then_waits); }

CASE(clean, both_wait_after_an_early_trigger) { chain(triggers_then_waits, waits); }

CASE(read_only, read_only_load_behind_an_early_trigger) { chain(triggers_then_waits, loads_read_only); }

CASE(behind_primary, one_block_of_the_primary_never_waits) { chain(last_block_does_not_wait, plain); }

__global__ void one_warp_waits_and_all_trigger(const int*, int*) {
  if (threadIdx.x < 32) wait_for_primary();
  trigger();
}

CASE(behind_primary, one_warp_triggers_with_no_wait) { chain(one_warp_waits_and_all_trigger, plain); }

__global__ void triggers_behind_a_barrier(const int*, int*) {
  if (threadIdx.x == 0) wait_for_primary();
  __syncthreads();
  if (threadIdx.x == 33) trigger();
}

CASE(clean, trigger_is_ordered_after_another_threads_wait) { chain(triggers_behind_a_barrier, plain); }

CASE(never_waits, primary_has_no_wait) { chain(plain, waits); }

__global__ void waits_at_its_end(const int* in, int* out) {
  trigger();
  out[id()] = in[opposite()] + 1;
  wait_for_primary();
}

CASE(clean, primary_waits_at_its_end) { chain(waits_at_its_end, waits); }

CASE(clean, wait_covers_a_primary_that_has_none) {
  launch(plain, x, y);
  overlap(plain, x, z);
  overlap(waits, z, flags);
}

__global__ void increments(const int*, int* out) {
  trigger();
  wait_for_primary();
  ++out[id()];
}

CASE(clean, long_chain) {
  constexpr int kLaunches = 2500;  // enough for the oldest to be compacted
  for (int pass = 0; pass < kLaunches; ++pass) overlap(increments, x, y);
  int count = 0;
  EXPECT_OK(cudaMemcpy(&count, y, sizeof count, cudaMemcpyDeviceToHost));
  EXPECT(count == kLaunches);
}

// The last kernel has to meet the one ahead of it, after the older ones have been compacted.
CASE(no_wait, race_at_the_end_of_a_long_chain) {
  for (int pass = 0; pass < 2500; ++pass) overlap(waits_then_triggers, x, z);
  overlap(waits_then_triggers, x, y);
  overlap(plain, y, z);
}

// A host function that holds the stream back until the whole chain has been issued.
void queue_chain(Kernel* second) {
  static cuda::std::atomic<bool> is_issued{false};
  EXPECT_OK(cudaLaunchHostFunc(
      stream,
      [](void*) {
        while (!is_issued) continue;
      },
      nullptr));
  chain(second, reads_then_waits);
  is_issued = true;
}

CASE(clean, queued_primary_waits_before_its_trigger) { queue_chain(waits_then_triggers); }

CASE(behind_primary, queued_primary_triggers_before_its_wait) { queue_chain(triggers_then_waits); }

// What comes between the two, and after them.

CASE(clean, ordinary_launch_follows_both) {
  launch(plain, x, y);
  overlap(plain, x, z);
  launch(plain, y, z);
}

CASE(clean, host_waits_for_both) {
  launch(plain, x, y);
  overlap(plain, x, z);
  EXPECT_OK(cudaStreamSynchronize(stream));
  launch(plain, y, z, {}, other_stream);
}

CASE(clean, host_waits_between) {
  launch(plain, x, y);
  EXPECT_OK(cudaStreamSynchronize(stream));
  overlap(plain, y, z);
}

CASE(clean, memset_between) {
  launch(plain, x, y);
  EXPECT_OK(cudaMemsetAsync(z, 1, buffer_bytes(), stream));
  overlap(plain, y, z);
}

CASE(clean, default_stream_between) {
  launch(plain, x, y);
  launch(plain, x, z, {}, nullptr);
  overlap(plain, y, z);
}

CASE(no_wait, event_record_between) {
  launch(plain, x, y);
  EXPECT_OK(cudaEventRecord(new_event(), stream));
  overlap(plain, y, z);
}

CASE(clean, ordinary_event_of_another_stream) {
  const cudaEvent_t done = new_event();
  launch(plain, x, y, {}, other_stream);
  EXPECT_OK(cudaEventRecord(done, other_stream));
  launch(plain, x, z);
  EXPECT_OK(cudaStreamWaitEvent(stream, done));
  overlap(reads_then_waits, y, z);
}

CASE(other_stream, wait_does_not_cover_another_stream) {
  launch(plain, x, y, {}, other_stream);
  launch(plain, x, z);
  overlap(waits, y, z);
}

CASE(clean, beside_an_unrelated_stream) {
  launch(plain, x, flags, {}, other_stream);
  launch(plain, x, y);
  for (int pass = 0; pass < 3; ++pass) {
    overlap(waits_then_triggers, y, z);
    overlap(one_waits_for_the_block, z, y);
  }
}
