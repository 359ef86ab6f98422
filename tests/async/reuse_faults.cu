// Faults in using a buffer, an mbarrier or a barrier again, and in leaving a block or a loop.
#include "faults.cuh"

// Bulk loads over what threads have touched.

struct Stage {
  alignas(16) u32 words[kWords];
  Mbarrier full, empty;

  __device__ void set_up(u32 releases) {
    if (threadIdx.x == 0) full.init(1);
    ::set_up(empty, releases);
  }

  __device__ void refill(const u32* from, u32 pass) {
    if (pass > 0) empty.wait((pass - 1) % 2);
    full.arrive_expecting(kBytes);
    bulk_load(words, from + pass * kWords, full);
  }
};

constexpr u32 kPasses = 3;

__global__ void value_stored_before_release(bool repaired, u32* data) {
  __shared__ Stage stage;
  stage.set_up(kWords);
#pragma unroll 1
  for (u32 pass = 0; pass < kPasses; ++pass) {
    if (threadIdx.x == 32) stage.refill(data, pass);  // SITE
    if (threadIdx.x >= 32) continue;
    stage.full.wait(pass % 2);
    keep(3 * stage.words[threadIdx.x]);  // SITE
    if (repaired) fence_async();
    stage.empty.arrive();
  }
}

__global__ void value_stored_after_release(bool repaired, u32* data) {
  __shared__ Stage stage;
  stage.set_up(kWords);
#pragma unroll 1
  for (u32 pass = 0; pass < kPasses; ++pass) {
    if (threadIdx.x == 32) stage.refill(data, pass);  // SITE
    if (threadIdx.x >= 32) continue;
    stage.full.wait(pass % 2);
    const u32 value = stage.words[threadIdx.x];  // SITE
    if (repaired) fence_async();
    stage.empty.arrive();
    keep(value);
  }
}

__global__ void value_stored_in_next_pass(bool repaired, u32* data) {
  __shared__ Stage stage;
  stage.set_up(kWords);
  u32 earlier = 0;
#pragma unroll 1
  for (u32 pass = 0; pass < kPasses; ++pass) {
    if (threadIdx.x == 32) stage.refill(data, pass);  // SITE
    if (threadIdx.x >= 32) continue;
    stage.full.wait(pass % 2);
    const u32 value = stage.words[threadIdx.x];  // SITE
    keep(earlier);
    earlier = value;
    if (repaired) fence_async();
    stage.empty.arrive();
  }
}

// The second buffer is read ahead, and so that load is still under way when the first is released.
__global__ void fragment_multiplied_before_release(bool repaired, u32* data) {
  __shared__ Stage stages[2];
  for (Stage& stage : stages) stage.set_up(kWords);
  if (threadIdx.x == 0) stages[0].refill(data, 0);
  u32 earlier = 0;
  float sums[4] = {};
#pragma unroll 1
  for (u32 step = 0; step < 2 * kPasses; ++step) {
    Stage& stage = stages[step % 2];
    Stage& other = stages[1 - step % 2];
    stage.full.wait(step / 2 % 2);
    u32 fragment;
    PTX("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];"  // SITE
        : "=r"(fragment)
        : "r"(shared_address(stage.words + threadIdx.x % 8 * 4)));
    PTX("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %4}, {%4}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(earlier));
    earlier = fragment;
    if (repaired) fence_async();
    if (step > 0) other.empty.arrive();
    if (threadIdx.x == 0 && step + 1 < 2 * kPasses) other.refill(data, (step + 1) / 2);  // SITE
  }
  keep(__float_as_uint(sums[0]));
}

__global__ void only_releasing_lane_fences(bool repaired, u32* data) {
  __shared__ Stage stage;
  stage.set_up(1);
  u32 sum = 0;
#pragma unroll 1
  for (u32 pass = 0; pass < kPasses; ++pass) {
    if (threadIdx.x == 32) stage.refill(data, pass);  // SITE
    if (threadIdx.x >= 32) continue;
    stage.full.wait(pass % 2);
    sum += stage.words[threadIdx.x];  // SITE
    if (repaired) __syncwarp();
    if (threadIdx.x == 0) fence_async();
    __syncwarp();
    if (threadIdx.x == 0) stage.empty.arrive();
  }
  keep(sum);
}

__global__ void scratch_read_before_block_barrier(bool repaired, u32* data) {
  __shared__ Stage stage;
  stage.set_up(1);
  fill(stage.words);
  const u32 value = stage.words[threadIdx.x];  // SITE
  if (repaired) fence_async();
  __syncthreads();
  if (threadIdx.x == 0) stage.refill(data, 0);  // SITE
  stage.full.wait(0);
  keep(value);
}

__global__ void scratch_cleared_before_block_barrier(bool repaired, u32* data) {
  __shared__ Stage stage;
  stage.set_up(1);
  stage.words[threadIdx.x] = 0;  // SITE
  if (repaired) fence_async();
  __syncthreads();
  if (threadIdx.x == 0) stage.refill(data, 0);  // SITE
  stage.full.wait(0);
}

// The bytes of a live mbarrier.

union Arena {
  alignas(16) u32 words[4];
  Mbarrier mbarriers[2];
};

__global__ void live_mbarrier_read(bool repaired, u32*) {
  __shared__ Arena arena;
  arena.words[1] = 1;
  arena.mbarriers[1].init(1);           // SITE
  keep(arena.words[repaired ? 1 : 3]);  // SITE
}

__global__ void live_mbarrier_copied_over(bool repaired, u32* data) {
  __shared__ Arena arena;
  arena.mbarriers[1].init(1);  // SITE
  if (repaired) invalidate(arena.mbarriers[1]);
  small_copy(arena.words, data);  // SITE
  finish_small_copies();
}

__global__ void IN_PAIRS live_mbarrier_overwritten_by_peer(bool repaired, u32*) {
  __shared__ Arena arena;
  set_up_in_cluster(arena.mbarriers[0]);                               // SITE
  *in_peer(arena.words + (repaired ? 2 : 1), cluster_rank() ^ 1) = 0;  // SITE
  cluster_sync();
}

__global__ void cleared_while_invalidated(bool repaired, u32*) {
  __shared__ Arena arena;
  set_up(arena.mbarriers[0], 1);
  if (threadIdx.x == 0) {
    invalidate(arena.mbarriers[0]);  // SITE
    give_turn();
  }
  if (repaired) __syncthreads();
  if (threadIdx.x != 32) return;
  await_turn();
  arena.words[0] = 0;  // SITE
}

// Arrivals that run ahead.

__global__ void arrival_takes_place_of_writers(bool repaired, u32* data) {
  __shared__ Mbarrier ready;
  set_up(ready, 2);
  if (threadIdx.x == 0) {
    data[0] = 1;
    ready.arrive();  // SITE
    give_turn();
  } else if (threadIdx.x == 32) {
    ready.arrive();
    await_turn();
    if (repaired) ready.wait(0);
    ready.arrive();  // SITE
  } else if (threadIdx.x == 64) {
    ready.wait(0);
    keep(data[0]);
  }
}

static __device__ void meet_at_barrier() { PTX("barrier.sync 1, 64;" ::); }

static __device__ void arrive_at_barrier() { PTX("barrier.arrive 1, 64;" ::); }

// One lane's knowledge is enough, since the warp arrives as a whole.
__global__ void named_barrier_reached_again_by_luck(bool repaired, u32*) {
  __shared__ Mbarrier passed;
  set_up(passed, 1);
  if (threadIdx.x < 32) {
    arrive_at_barrier();  // SITE
    if (threadIdx.x == 5) repaired ? passed.wait(0) : await_turn();
    meet_at_barrier();  // SITE
  } else {
    meet_at_barrier();
    if (threadIdx.x == 40) {
      passed.arrive();
      give_turn();
    }
    meet_at_barrier();
  }
}

// A cluster's barrier with `.aligned`.

__global__ void IN_PAIRS aligned_arrivals_on_two_sides(bool repaired, u32*) {
  if (threadIdx.x < (repaired ? 32 : 16)) {
    PTX("barrier.cluster.arrive.aligned;" ::);  // SITE
  } else {
    PTX("barrier.cluster.arrive.relaxed.aligned;" ::);  // SITE
  }
  PTX("barrier.cluster.wait.aligned;" ::);
}

__global__ void IN_PAIRS lanes_go_round_aligned_wait(bool repaired, u32* data) {
  PTX("barrier.cluster.arrive.aligned;" ::);
  if (threadIdx.x < (repaired ? 32 : 16)) PTX("barrier.cluster.wait.aligned;" ::);  // SITE
  keep(data[threadIdx.x]);                                                          // SITE
}

// Leaving a block.

__global__ void prefetch_in_flight_at_exit(bool repaired, u32* data) {
  __shared__ Stage stage;
  stage.set_up(1);
  if (threadIdx.x == 0) stage.refill(data, 0);  // SITE
  __syncthreads();
  if (repaired && threadIdx.x == 63) wait_relaxed(stage.full);
}

// Loops that arrive or copy on every pass. Each twin ends only after many passes.

constexpr u32 kManyPasses = 3000;

static __device__ u32 peek(const u32& word) { return *static_cast<const volatile u32*>(&word); }

static __device__ void wait_without_bound(Mbarrier& mbarrier, u32 parity) {
  while (!PREDICATE("mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2", "r"(mbarrier.address()),
                    "r"(parity))) {}
}

__global__ void warps_meet_until_flag(bool repaired, u32*) {
  __shared__ Mbarrier met;
  set_up(met, blockDim.x);
  for (u32 parity = 0; peek(flag) < kManyPasses; parity ^= 1) {  // SITE
    met.arrive();
    wait_without_bound(met, parity);
    if (repaired && threadIdx.x == 0) atomicAdd(&flag, 1);
    __syncthreads();
  }
}

__global__ void arrives_until_flag(bool repaired, u32*) {
  __shared__ Mbarrier counted;
  set_up(counted, kManyPasses);
  if (threadIdx.x == 0) {
    while (peek(flag) == 0) counted.arrive();  // SITE
  } else if (threadIdx.x == 32 && repaired) {
    wait_without_bound(counted, 0);
    give_turn();
  }
}

__global__ void arrives_until_phase_ends(bool repaired, u32*) {
  __shared__ Mbarrier counted, other;
  counted.init(kManyPasses);
  other.init(1);
  while (!PREDICATE("mbarrier.test_wait.parity.shared::cta.b64 p, [%1], 0", "r"(counted.address())))  // SITE
    (repaired ? counted : other).arrive();
}

__global__ void copies_until_word_is_zero(bool repaired, u32* data) {
  __shared__ Stage stage;
  stage.full.init(1);
  u32 parity = 0;
  u32 value = 0;
  do {
    stage.full.arrive_expecting(kBytes);
    bulk_load(stage.words, data, stage.full);
    wait_without_bound(stage.full, parity);
    parity ^= 1;
    value = stage.words[0];  // SITE
    if (repaired) data[0] = value % kManyPasses == 0 ? 0 : value - 1;
    fence_async();
  } while (value != 0);
}

// A sparse product's B is twice as deep: 4 groups of 128 bytes.
__global__ void end_of_sparse_factor_overwritten(bool repaired, u32*) {
  __shared__ alignas(128) u32 a[kFactorWords];
  __shared__ alignas(128) u32 b[kFactorWords];
  fill(a, sizeof a);
  fill(b, sizeof b);
  Product product;
  product.issue_sparse(a, b);  // SITE
  product.commit();
  if (threadIdx.x == 0) b[repaired ? 128 : 127] = 0;  // SITE
  product.wait();
}

int main(int argc, char** argv) {
  return run_fault(argc, argv,
                   {
                       FAULT(value_stored_before_release, 4, 64),
                       FAULT(value_stored_after_release, 4, 64),
                       FAULT(value_stored_in_next_pass, 4, 64),
                       FAULT(fragment_multiplied_before_release, 4, 32),
                       FAULT(only_releasing_lane_fences, 4, 64),
                       FAULT(scratch_read_before_block_barrier, 4, 32),
                       FAULT(scratch_cleared_before_block_barrier, 4, 32),
                       FAULT(live_mbarrier_read, 4, 1),
                       FAULT(live_mbarrier_copied_over, 4, 1),
                       FAULT(live_mbarrier_overwritten_by_peer, 2, 1),
                       FAULT(cleared_while_invalidated, 1, 64),
                       FAULT(arrival_takes_place_of_writers, 1, 96),
                       FAULT(named_barrier_reached_again_by_luck, 1, 64),
                       FAULT(aligned_arrivals_on_two_sides, 2, 64),
                       FAULT(lanes_go_round_aligned_wait, 2, 64),
                       FAULT(prefetch_in_flight_at_exit, 4, 64),
                       FAULT(warps_meet_until_flag, 1, 96),
                       FAULT(arrives_until_flag, 1, 64),
                       FAULT(arrives_until_phase_ends, 1, 1),
                       FAULT(copies_until_word_is_zero, 1, 1),
                       FAULT(end_of_sparse_factor_overwritten, 1, 128),
                   });
}
