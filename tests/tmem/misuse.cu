// Faults in how tensor memory is allocated, addressed and freed, each with its repair.
#include "faults.cuh"

__global__ void accumulator_never_written(bool repaired, u32*) {
  __shared__ Work work;
  work.prepare();
  if (is_first_warp()) allocate(work.columns, kAllocated);
  hand_over();
  if (is_issuer()) work.multiply(16, 0, repaired ? 0 : 1);  // SITE
  work.finish();
  if (read(work.columns + own_quarter()) == 1) keep(1);  // SITE
  work.end();
}

__global__ void column_past_result(bool repaired, u32*) {
  __shared__ Work work;
  work.prepare();
  if (is_first_warp()) allocate(work.columns, kAllocated);
  hand_over();
  if (is_issuer()) work.multiply(16, 0, 0);
  work.finish();
  const u32 value = read(work.columns + own_quarter() + (repaired ? 15 : 16));  // SITE
  if (value == 1) keep(1);                                                      // SITE
  work.end();
}

__global__ void columns_allocated_again(bool repaired, u32*) {
  __shared__ Work work;
  work.begin();
  work.end();
  __syncthreads();
  if (is_first_warp()) allocate(work.columns, kAllocated);
  hand_over();
  if (repaired) store(work.columns + own_quarter(), 0);
  wait_for_stores();
  const u32 value = read(work.columns + own_quarter());  // SITE
  if (value == 1) keep(1);                               // SITE
  work.end();
}

__global__ void factor_never_written(bool repaired, u32*) {
  __shared__ Work work;
  __shared__ __align__(128) u32 factors[kTileBytes / 4];
  mark_untouched(factors, repaired ? kTileBytes : kTileBytes - 4);
  const u32 own = work.begin();
  const u64 descriptor = matrix_descriptor(shared_address(factors), kTileBytes / 2, 128);
  if (is_issuer()) work.multiply_as(descriptor, shape_descriptor(kLanes, 16));  // SITE
  work.finish();
  if (read(own) == 1) keep(1);  // SITE
  work.end();
}

__global__ void quarter_left_out(bool repaired, u32*) {
  __shared__ Work work;
  const u32 own = work.begin();
  keep(read(repaired ? own : work.columns));  // SITE
  work.end();
}

__global__ void quarter_by_warp_of_role(bool repaired, u32*) {
  __shared__ u32 columns;
  if (is_first_warp()) allocate(columns, 32);
  hand_over();
  // Warps 1 to 4 are the epilogue.
  const u32 quarter = repaired ? own_quarter() : (threadIdx.x / 32 - 1) * 32 << 16;
  if (!is_first_warp()) store(columns + quarter, 1);  // SITE
  wait_for_stores();
  hand_over();
  if (is_first_warp()) deallocate(columns, 32);
}

__global__ void address_by_thread(bool repaired, u32*) {
  __shared__ Work work;
  const u32 own = work.begin();
  keep(read(repaired ? own : work.columns + (threadIdx.x << 16)));  // SITE
  work.end();
}

__global__ void load_past_allocation(bool repaired, u32*) {
  __shared__ Work work;
  const u32 own = work.begin();
  keep(read(own + kAllocated - (repaired ? 1 : 0)));  // SITE
  work.end();
}

__global__ void product_wider_than_allocation(bool repaired, u32*) {
  __shared__ Work work;
  const u32 own = work.begin();
  if (is_issuer()) work.multiply(repaired ? kAllocated : kAllocated + 16);  // SITE
  work.finish();
  keep(read(own));
  work.end();
}

__global__ void store_without_allocation(bool repaired, u32*) {
  __shared__ u32 columns;
  if (repaired) allocate(columns, 32);
  store(repaired ? columns : 0, 1);  // SITE
  wait_for_stores();
  if (repaired) deallocate(columns, 32);
}

__global__ void load_after_free(bool repaired, u32*) {
  __shared__ Work work;
  const u32 own = work.begin();
  if (!repaired) work.end();  // SITE
  hand_over();
  keep(read(own));  // SITE
  if (repaired) work.end();
}

__global__ void freed_by_every_warp(bool repaired, u32*) {
  __shared__ Work work;
  work.begin();
  if (!repaired || is_first_warp()) deallocate(work.columns, kAllocated);  // SITE
}

__global__ void freed_with_other_count(bool repaired, u32*) {
  __shared__ u32 columns;
  allocate(columns, 64);
  deallocate(columns, repaired ? 64 : 32);  // SITE
}

__global__ void leaked_on_early_exit(bool repaired, u32*) {
  __shared__ u32 columns;
  allocate(columns, 32);  // SITE
  if (!repaired && blockIdx.x == 9) return;
  deallocate(columns, 32);
}

__global__ void every_warp_allocates(bool repaired, u32*) {
  __shared__ u32 columns[4];
  const bool allocates = !repaired || is_first_warp();
  if (allocates) allocate(columns[threadIdx.x / 32], 256);  // SITE
  __syncthreads();                                          // SITE
  if (allocates) deallocate(columns[threadIdx.x / 32], 256);
}

__global__ void allocated_on_every_pass(bool repaired, u32*) {
  __shared__ u32 columns;
  for (u32 pass = 0; pass < 5; ++pass) {
    allocate(columns, 128);  // SITE
    if (repaired) deallocate(columns, 128);
  }
}

__global__ void count_not_power_of_two(bool repaired, u32*) {
  __shared__ u32 columns;
  allocate(columns, repaired ? 128 : 96);  // SITE
  deallocate(columns, 128);
}

__global__ void allocated_after_relinquishing(bool repaired, u32*) {
  __shared__ u32 columns;
  if (!repaired) PTX("tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;" ::);  // SITE
  allocate(columns, 32);                                                                // SITE
  if (repaired) PTX("tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;" ::);
  deallocate(columns, 32);
}

__global__ void allocations_grow(bool repaired, u32*) {
  __shared__ u32 first, second;
  allocate(first, 64);                    // SITE
  allocate(second, repaired ? 32 : 128);  // SITE
  deallocate(first, 64);
  deallocate(second, repaired ? 32 : 128);
}

__global__ void lanes_exit_before_store(bool repaired, u32*) {
  __shared__ Work work;
  const u32 own = work.begin();
  if (is_first_warp()) {
    work.done.wait(0);
    return deallocate(work.columns, kAllocated);
  }
  if (!repaired && threadIdx.x >= 36) return;
  store(own, 1);  // SITE
  wait_for_stores();
  if (threadIdx.x == 32) work.done.arrive();
}

__global__ void descriptor_for_hopper(bool repaired, u32*) {
  __shared__ Work work;
  work.begin();
  const u64 descriptor = work.descriptor() & ~(repaired ? 0 : u64{7} << 46);
  if (is_issuer()) work.multiply_as(descriptor, shape_descriptor(kLanes, 16));  // SITE
  work.finish();
  work.end();
}

__global__ void shape_for_pair(bool repaired, u32*) {
  __shared__ Work work;
  work.begin();
  if (is_issuer()) work.multiply_as(work.descriptor(), shape_descriptor(repaired ? 128 : 256, 16));  // SITE
  work.finish();
  work.end();
}

// With the metadata in column 32.
__device__ void multiply_sparse(u32 columns, u64 factors, u32 shape) {
  PTX("tcgen05.mma.sp.cta_group::1.kind::f16 [%0], %1, %1, [%2], %3, 0;" ::"r"(columns), "l"(factors),
      "r"(columns + 32), "r"(shape));
}

__global__ void metadata_left_zero(bool repaired, u32*) {
  constexpr u32 kSparse = 1 << 2;
  __shared__ Work work;
  const u32 own = work.begin();
  if (repaired) store(own + 32, 0x44444444);
  wait_for_stores();
  __syncthreads();
  const u64 factors = matrix_descriptor(shared_address(work.tile), 256, 128);
  if (is_issuer()) multiply_sparse(work.columns, factors, shape_descriptor(kLanes, 16) | kSparse);  // SITE
  work.finish();
  work.end();
}

__global__ void factor_past_shared_memory(bool repaired, u32*) {
  __shared__ Work work;
  work.begin();
  const u64 descriptor = matrix_descriptor(shared_address(work.tile), kTileBytes / 2, repaired ? 128 : 256);
  if (is_issuer())
    work.multiply_as(descriptor + (repaired ? 0 : 1024), shape_descriptor(kLanes, 16));  // SITE
  work.finish();
  work.end();
}

__global__ void whole_warp_commits(bool repaired, u32*) {
  __shared__ Work work;
  work.begin();
  if (threadIdx.x < (repaired ? 1 : 2)) commit(work.done);  // SITE
  if (repaired) work.done.wait(0);
  work.end();
}

__global__ void arrival_overtakes_commit(bool repaired, u32*) {
  __shared__ Work work;
  work.begin();
  if (is_issuer()) {
    commit(work.done);  // SITE
    if (repaired) work.done.wait(0);
    work.done.arrive();  // SITE
  }
  work.end();
}

__global__ void invalidated_under_commit(bool repaired, u32*) {
  __shared__ Work work;
  work.begin();
  if (is_issuer()) {
    commit(work.done);  // SITE
    if (repaired) work.done.wait(0);
    invalidate(work.done);  // SITE
  }
  work.end();
}

__global__ void invalidated_under_later_commit(bool repaired, u32*) {
  __shared__ Work work;
  work.begin();
  if (is_issuer()) {
    if (!repaired) commit(work.done);
    commit(work.other);  // SITE
    if (repaired) commit(work.done);
    work.done.wait(0);
    invalidate(work.other);  // SITE
  }
  work.end();
}

__global__ void commit_left_out(bool repaired, u32*) {
  __shared__ Work work;
  work.begin();
  if (is_issuer()) work.multiply();
  if (is_issuer() && repaired) commit(work.done);
  wait_without_bound(work.done);  // SITE
  work.end();
}

// The third block of each cluster has no peer.
__global__ void __cluster_dims__(3, 1, 1) pair_in_odd_cluster(bool repaired, u32*) {
  __shared__ u32 columns;
  cluster_sync();
  if (repaired && cluster_rank() == 2) return;
  allocate<2>(columns, 32);  // SITE
  if (cluster_rank() != 2) deallocate<2>(columns, 32);
}

__global__ void IN_PAIRS pair_allocates_before_start(bool repaired, u32*) {
  __shared__ u32 columns;
  if (repaired) relaxed_cluster_sync();
  allocate<2>(columns, 32);  // SITE
  cluster_sync();
  deallocate<2>(columns, 32);
}

__device__ void arrive_in_first_block(Mbarrier& mbarrier) {
  PTX("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];" ::"r"(peer_address(&mbarrier, 0)));
}

__global__ void IN_PAIRS peer_arrives_before_allocation(bool repaired, u32*) {
  __shared__ Mbarrier ready;
  __shared__ u32 columns;
  if (is_issuer()) PTX("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(ready.address()));  // SITE
  relaxed_cluster_sync();
  if (repaired) allocate<2>(columns, 32);
  if (threadIdx.x == 0 && cluster_rank() == 1) arrive_in_first_block(ready);  // SITE
  if (!repaired) allocate<2>(columns, 32);
  cluster_sync();
  deallocate<2>(columns, 32);
}

__global__ void IN_PAIRS pair_asks_for_different_counts(bool repaired, u32*) {
  __shared__ u32 columns;
  const u32 count = repaired || cluster_rank() == 0 ? 64 : 32;
  cluster_sync();
  allocate<2>(columns, count);    // SITE
  deallocate<2>(columns, count);  // SITE
}

__global__ void IN_PAIRS only_leader_allocates(bool repaired, u32*) {
  __shared__ u32 columns;
  const bool allocates = repaired || cluster_rank() == 0;
  cluster_sync();
  if (allocates) allocate<2>(columns, 32);  // SITE
  cluster_sync();                           // SITE
  if (allocates) deallocate<2>(columns, 32);
}

// The PTX ISA's example of a hang that depends on whether a deallocation blocks.
__global__ void IN_PAIRS pair_frees_out_of_step(bool repaired, u32*) {
  __shared__ u32 columns;
  cluster_sync();
  allocate<2>(columns, 32);
  const bool frees_first = !repaired && cluster_rank() == 1;
  if (frees_first) deallocate<2>(columns, 32);  // SITE
  cluster_sync();                               // SITE
  if (!frees_first) deallocate<2>(columns, 32);
}

__global__ void IN_PAIRS commit_to_exited_peer(bool repaired, u32*) {
  __shared__ PairWork work;
  work.prepare();
  if (is_issuer()) commit<2>(work.done);  // SITE
  if (repaired || cluster_rank() == 0) work.done.wait(0);
}

int main(int argc, char** argv) {
  return run_fault(argc, argv,
                   {
                       FAULT(accumulator_never_written, 1, 128),
                       FAULT(column_past_result, 1, 128),
                       FAULT(columns_allocated_again, 1, 128),
                       FAULT(factor_never_written, 1, 128),
                       FAULT(quarter_left_out, 1, 128),
                       FAULT(quarter_by_warp_of_role, 1, 160),
                       FAULT(address_by_thread, 1, 128),
                       FAULT(load_past_allocation, 1, 128),
                       FAULT(product_wider_than_allocation, 1, 128),
                       FAULT(store_without_allocation, 1, 32),
                       FAULT(load_after_free, 1, 128),
                       FAULT(freed_by_every_warp, 1, 128),
                       FAULT(freed_with_other_count, 1, 32),
                       FAULT(leaked_on_early_exit, 12, 32),
                       FAULT(every_warp_allocates, 1, 128),
                       FAULT(allocated_on_every_pass, 1, 32),
                       FAULT(count_not_power_of_two, 1, 32),
                       FAULT(allocated_after_relinquishing, 1, 32),
                       FAULT(allocations_grow, 1, 32),
                       FAULT(lanes_exit_before_store, 1, 64),
                       FAULT(descriptor_for_hopper, 1, 128),
                       FAULT(shape_for_pair, 1, 128),
                       FAULT(metadata_left_zero, 1, 128),
                       FAULT(factor_past_shared_memory, 1, 128),
                       FAULT(whole_warp_commits, 1, 128),
                       FAULT(arrival_overtakes_commit, 1, 128),
                       FAULT(invalidated_under_commit, 1, 128),
                       FAULT(invalidated_under_later_commit, 1, 128),
                       FAULT(commit_left_out, 1, 128),
                       FAULT(pair_in_odd_cluster, 3, 32),
                       FAULT(pair_allocates_before_start, 2, 32),
                       FAULT(peer_arrives_before_allocation, 2, 32),
                       FAULT(pair_asks_for_different_counts, 2, 32),
                       FAULT(only_leader_allocates, 2, 32),
                       FAULT(pair_frees_out_of_step, 2, 32),
                       FAULT(commit_to_exited_peer, 2, 128),
                   });
}
