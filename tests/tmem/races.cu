// Races with `tcgen05` operations, each with its repair.
#include "faults.cuh"

__global__ void load_before_wait(bool repaired, u32*) {
  __shared__ Work work;
  const u32 own = work.begin();
  if (is_issuer()) {
    work.multiply();  // SITE
    commit(work.done);
  }
  hand_over();
  if (repaired) work.done.wait(0);
  keep(read(own));  // SITE
  work.done.wait(0);
  work.end();
}

__global__ void load_before_commit(bool repaired, u32*) {
  __shared__ Work work;
  const u32 own = work.begin();
  if (is_issuer()) work.multiply();  // SITE
  hand_over();
  if (repaired) work.finish();
  keep(read(own));  // SITE
  hand_over();
  if (!repaired) work.finish();
  work.end();
}

__global__ void commit_by_other_thread(bool repaired, u32*) {
  __shared__ Work work;
  const u32 own = work.begin();
  if (is_issuer()) work.multiply();  // SITE
  hand_over();
  if (threadIdx.x == (repaired ? 0 : 32)) commit(work.other);
  work.other.wait(0);
  keep(read(own));  // SITE
  hand_over();
  work.finish();
  work.end();
}

__global__ void commit_ahead_of_last_product(bool repaired, u32*) {
  __shared__ Work work;
  const u32 own = work.begin();
  if (is_issuer()) {
    work.multiply();
    if (!repaired) commit(work.other);
    work.multiply();  // SITE
    if (repaired) commit(work.other);
  }
  hand_over();
  work.other.wait(0);
  keep(read(own));  // SITE
  hand_over();
  work.finish();
  work.end();
}

__global__ void wait_with_wrong_parity(bool repaired, u32*) {
  __shared__ Work work;
  const u32 own = work.begin();
  work.finish();
  hand_over();
  if (!repaired) work.done.wait(0);  // the parity has not been flipped
  hand_over();
  if (is_issuer()) {
    work.multiply();  // SITE
    commit(work.done);
  }
  hand_over();
  if (repaired) work.done.wait(1);
  keep(read(own));  // SITE
  work.done.wait(1);
  work.end();
}

__global__ void accumulator_released_before_wait(bool repaired, u32*) {
  __shared__ Work work;
  const u32 own = work.begin();
  const u32 value = load(own);  // SITE
  if (repaired) wait_for_loads();
  hand_over();
  if (is_issuer()) work.multiply();  // SITE
  work.finish();
  wait_for_loads();
  keep(value);
  work.end();
}

__global__ void accumulator_not_released(bool repaired, u32*) {
  __shared__ Work work;
  const u32 own = work.begin();
  if (threadIdx.x / 32 == 1) {
    keep(read(own));  // SITE
    if (repaired && threadIdx.x == 32) work.other.arrive();
    if (!repaired) give_turn();
  }
  if (is_issuer()) {
    repaired ? work.other.wait(0) : await_turn();
    work.multiply();  // SITE
  }
  work.finish();
  work.end();
}

__global__ void only_some_loads_awaited(bool repaired, u32*) {
  __shared__ Work work;
  const u32 own = work.begin();
  const u32 first = read(own);
  const u32 second = load(own + 1);  // SITE
  if (repaired) wait_for_loads();
  keep(first);
  hand_over();
  if (is_issuer()) work.multiply();  // SITE
  work.finish();
  keep(second);
  work.end();
}

__global__ void load_used_but_not_awaited(bool repaired, u32*) {
  __shared__ Work work;
  const u32 own = work.begin();
  keep(load(own));  // SITE
  if (repaired) wait_for_loads();
  hand_over();
  if (is_issuer()) work.multiply();  // SITE
  work.finish();
  work.end();
}

__global__ void load_only_summed(bool repaired, u32* data) {
  __shared__ Work work;
  const u32 own = work.begin();
  const u32 sum = data[0] + load(own);  // SITE
  if (repaired) wait_for_loads();
  hand_over();
  if (is_issuer()) work.multiply();  // SITE
  work.finish();
  keep(sum);
  work.end();
}

__global__ void load_after_own_store(bool repaired, u32*) {
  __shared__ Work work;
  const u32 own = work.begin();
  store(own + 3, threadIdx.x);  // SITE
  if (repaired) wait_for_stores();
  keep(read(own + 3));  // SITE
  work.end();
}

__global__ void store_after_own_load(bool repaired, u32*) {
  __shared__ Work work;
  const u32 own = work.begin();
  const u32 value = load(own);  // SITE
  repaired ? wait_for_loads() : wait_for_stores();
  store(own, 1);  // SITE
  keep(value);
  work.end();
}

__global__ void warpgroups_share_columns(bool repaired, u32*) {
  __shared__ Work work;
  work.prepare();
  if (is_first_warp()) allocate(work.columns, kAllocated);
  hand_over();
  store(work.columns + own_quarter() + (repaired ? threadIdx.x / kLanes : 0), threadIdx.x);  // SITE
  work.end();
}

__global__ void operand_stored_without_wait(bool repaired, u32*) {
  __shared__ Work work;
  const u32 own = work.begin();
  store(own + 7, 0);  // SITE
  if (repaired) wait_for_stores();
  hand_over();
  if (is_issuer()) work.multiply_columns();  // SITE
  work.finish();
  work.end();
}

__global__ void operand_column_overwritten(bool repaired, u32*) {
  __shared__ Work work;
  const u32 own = work.begin();
  if (is_issuer()) work.multiply_columns();  // SITE
  hand_over();
  store(own + (repaired ? 8 : 7), 0);  // SITE
  work.finish();
  work.end();
}

__global__ void result_feeds_next_product(bool repaired, u32*) {
  __shared__ Work work;
  work.begin();
  if (is_issuer()) {
    work.multiply();  // SITE
    if (repaired) commit(work.other);
    if (repaired) work.other.wait(0);
    work.multiply_columns();  // SITE
    work.multiply();          // it may overwrite what the last one reads
  }
  work.finish();
  work.end();
}

__global__ void accumulators_overlap(bool repaired, u32*) {
  __shared__ Work work;
  work.begin();
  if (is_issuer()) {
    work.multiply(32);                      // SITE
    work.multiply(32, repaired ? 32 : 16);  // SITE
  }
  work.finish();
  work.end();
}

__global__ void two_threads_accumulate(bool repaired, u32*) {
  __shared__ Work work;
  work.begin();
  if (threadIdx.x == 32) work.multiply();  // SITE
  repaired ? hand_over() : __syncthreads();
  if (is_issuer()) work.multiply();  // SITE
  if (!repaired && threadIdx.x == 32) commit(work.other);
  if (!repaired) work.other.wait(0);
  work.finish();
  work.end();
}

__global__ void load_before_copy_ends(bool repaired, u32*) {
  __shared__ Work work;
  const u32 own = work.begin();
  if (is_issuer()) {
    work.copy();  // SITE
    work.multiply_columns();
    commit(work.done);
  }
  hand_over();
  if (repaired) work.done.wait(0);
  keep(read(own + 3));  // SITE
  work.done.wait(0);
  work.end();
}

__global__ void copies_overlap(bool repaired, u32*) {
  __shared__ Work work;
  work.begin();
  if (is_issuer()) {
    work.copy();  // SITE
    if (repaired) work.multiply_columns();
    work.copy();  // SITE
  }
  work.finish();
  work.end();
}

__global__ void flag_without_fences(bool repaired, u32*) {
  __shared__ Work work;
  const u32 own = work.begin();
  if (threadIdx.x / 32 == 1) {
    keep(read(own));  // SITE
    if (repaired) fence_before_sync();
    give_turn();
  }
  if (is_issuer()) {
    await_turn();
    fence_after_sync();
    work.multiply();  // SITE
  }
  work.finish();
  work.end();
}

__global__ void freed_under_product(bool repaired, u32*) {
  __shared__ Work work;
  work.begin();
  if (is_issuer()) work.multiply();  // SITE
  if (repaired) work.finish();
  work.end();  // SITE
}

__global__ void freed_under_store(bool repaired, u32*) {
  __shared__ Work work;
  const u32 own = work.begin();
  store(own, 1);  // SITE
  if (repaired) wait_for_stores();
  hand_over();
  if (is_first_warp()) deallocate(work.columns, kAllocated);  // SITE
}

__global__ void address_assumed(bool repaired, u32*) {
  __shared__ u32 columns;
  if (is_first_warp()) {
    allocate(columns, kColumns);  // SITE
    give_turn();
  }
  repaired ? __syncthreads() : await_turn();
  store(own_quarter(), 1);  // SITE
  wait_for_stores();
  __syncthreads();
  if (is_first_warp()) deallocate(columns, kColumns);
}

__global__ void address_read_without_barrier(bool repaired, u32*) {
  __shared__ u32 columns;
  if (is_first_warp()) {
    allocate(columns, 32);  // SITE
    give_turn();
  }
  repaired ? __syncthreads() : await_turn();
  keep(columns);  // SITE
  __syncthreads();
  if (is_first_warp()) deallocate(columns, 32);
}

__global__ void stage_refilled_early(bool repaired, u32* data) {
  __shared__ Work work;
  work.begin();
  if (is_issuer()) {
    work.multiply();  // SITE
    commit(work.done);
    if (repaired) work.done.wait(0);
    work.other.arrive_expecting(kBytes);
    bulk_load(work.tile, data, work.other);  // SITE
    work.other.wait(0);
  }
  work.done.wait(0);
  work.end();
}

__global__ void stage_used_early(bool repaired, u32* data) {
  __shared__ Work work;
  work.begin();
  if (is_issuer()) {
    work.other.arrive_expecting(kBytes);
    bulk_load(work.tile, data, work.other);  // SITE
    if (repaired) work.other.wait(0);
    work.multiply();  // SITE
    work.other.wait(0);
  }
  work.finish();
  work.end();
}

__global__ void stage_overwritten_by_threads(bool repaired, u32* data) {
  __shared__ Work work;
  work.begin();
  if (is_issuer()) work.copy();  // SITE
  hand_over();
  // The copy reads only the first half of the tile.
  work.tile[kTileBytes / 8 - (repaired ? 0 : 1) + threadIdx.x] = data[threadIdx.x];  // SITE
  work.finish();
  work.end();
}

__global__ void stage_written_without_proxy_fence(bool repaired, u32* data) {
  __shared__ Work work;
  work.begin();
  work.tile[threadIdx.x] = data[threadIdx.x];  // SITE
  if (repaired) fence_async();
  hand_over();
  if (is_issuer()) work.multiply();  // SITE
  work.finish();
  work.end();
}

__global__ void commit_publishes_no_global_store(bool repaired, u32* data) {
  __shared__ Work work;
  work.begin();
  if (is_issuer()) {
    data[0] = 1;  // SITE
    if (repaired) __threadfence_block();
  }
  work.finish();
  keep(data[0]);  // SITE
  work.end();
}

__global__ void IN_PAIRS peer_not_told_of_result(bool repaired, u32*) {
  __shared__ PairWork work;
  const u32 own = work.begin();
  if (is_issuer()) {
    work.multiply();  // SITE
    commit<2>(work.other, repaired ? 3 : 1);
  }
  cluster_sync();
  if (repaired || cluster_rank() == 0) work.other.wait(0);
  keep(read(own));  // SITE
  cluster_sync();
  work.finish();
  work.end();
}

__global__ void IN_PAIRS peer_still_loading(bool repaired, u32*) {
  __shared__ PairWork work;
  const u32 own = work.begin();
  const u32 value = load(own);  // SITE
  if (repaired || cluster_rank() == 0) wait_for_loads();
  cluster_sync();
  if (is_issuer()) work.multiply();  // SITE
  work.finish();
  keep(value);
  work.end();
}

__global__ void IN_PAIRS peer_stage_used_early(bool repaired, u32* data) {
  __shared__ PairWork work;
  work.begin();
  const bool is_loader = threadIdx.x == 0 && cluster_rank() == 1;
  if (is_loader) {
    work.other.arrive_expecting(kBytes);
    bulk_load(work.tile, data, work.other);  // SITE
    if (repaired) work.other.wait(0);
  }
  cluster_sync();
  if (is_issuer()) work.multiply();  // SITE
  work.finish();
  if (is_loader) work.other.wait(0);
  work.end();
}

__global__ void IN_PAIRS peer_frees_under_product(bool repaired, u32*) {
  __shared__ PairWork work;
  work.begin();
  if (is_issuer()) {
    work.multiply();  // SITE
    commit<2>(work.done, repaired ? 3 : 1);
  }
  cluster_sync();
  if (repaired || cluster_rank() == 0) work.done.wait(0);
  if (is_first_warp()) deallocate<2>(work.columns, kAllocated);  // SITE
}

int main(int argc, char** argv) {
  return run_fault(argc, argv,
                   {
                       FAULT(load_before_wait, 1, 128),
                       FAULT(load_before_commit, 1, 128),
                       FAULT(commit_by_other_thread, 1, 128),
                       FAULT(commit_ahead_of_last_product, 1, 128),
                       FAULT(wait_with_wrong_parity, 1, 128),
                       FAULT(accumulator_released_before_wait, 1, 128),
                       FAULT(accumulator_not_released, 1, 128),
                       FAULT(only_some_loads_awaited, 1, 128),
                       FAULT(load_used_but_not_awaited, 1, 128),
                       FAULT(load_only_summed, 1, 128),
                       FAULT(load_after_own_store, 1, 128),
                       FAULT(store_after_own_load, 1, 128),
                       FAULT(warpgroups_share_columns, 1, 256),
                       FAULT(operand_stored_without_wait, 1, 128),
                       FAULT(operand_column_overwritten, 1, 128),
                       FAULT(result_feeds_next_product, 1, 128),
                       FAULT(accumulators_overlap, 1, 128),
                       FAULT(two_threads_accumulate, 1, 128),
                       FAULT(load_before_copy_ends, 1, 128),
                       FAULT(copies_overlap, 1, 128),
                       FAULT(flag_without_fences, 1, 128),
                       FAULT(freed_under_product, 1, 128),
                       FAULT(freed_under_store, 1, 128),
                       FAULT(address_assumed, 1, 128),
                       FAULT(address_read_without_barrier, 1, 128),
                       FAULT(stage_refilled_early, 1, 128),
                       FAULT(stage_used_early, 1, 128),
                       FAULT(stage_overwritten_by_threads, 1, 128),
                       FAULT(stage_written_without_proxy_fence, 1, 128),
                       FAULT(commit_publishes_no_global_store, 1, 128),
                       FAULT(peer_not_told_of_result, 2, 128),
                       FAULT(peer_still_loading, 2, 128),
                       FAULT(peer_stage_used_early, 2, 128),
                       FAULT(peer_frees_under_product, 2, 128),
                   });
}
