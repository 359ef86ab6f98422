// Faults with mbarriers and clusters.
#include "faults.cuh"

static __device__ void init_unfenced(Mbarrier& mbarrier, u32 count) {
  PTX("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(mbarrier.address()), "r"(count));
}

static __device__ void arrive_times(Mbarrier& mbarrier, u32 count) {
  PTX("mbarrier.arrive.shared::cta.b64 _, [%0], %1;" ::"r"(mbarrier.address()), "r"(count));
}

// The counts and the life of an mbarrier.

__global__ void used_after_invalidation(bool repaired, u32*) {
  __shared__ Mbarrier ready;
  ready.init(1);
  invalidate(ready);
  if (repaired) ready.init(1);
  ready.arrive();  // SITE
}

__global__ void count_of_zero(bool repaired, u32*) {
  __shared__ Mbarrier ready;
  ready.init(repaired ? 1 : 0);  // SITE
}

__global__ void too_many_arrivals(bool repaired, u32*) {
  __shared__ Mbarrier ready;
  ready.init(2);
  arrive_times(ready, repaired ? 2 : 3);  // SITE
}

__global__ void too_many_bytes(bool repaired, u32*) {
  __shared__ Mbarrier full;
  full.init(1);
  full.arrive_expecting((1 << 20) - (repaired ? 1 : 0));  // SITE
}

__global__ void no_complete_completes(bool repaired, u32*) {
  __shared__ Mbarrier ready;
  ready.init(repaired ? 2 : 1);
  PTX("mbarrier.arrive.noComplete.shared::cta.b64 _, [%0], 1;" ::"r"(ready.address()));  // SITE
}

__global__ void invalidated_in_use(bool repaired, u32*) {
  __shared__ Mbarrier ready;
  set_up(ready, 2);
  if (threadIdx.x == 32) {
    ready.arrive();  // SITE
    give_turn();
  }
  if (repaired) __syncthreads();
  if (threadIdx.x != 0) return;
  await_turn();
  invalidate(ready);  // SITE
}

__global__ void initialised_again_under_copy(bool repaired, u32* data) {
  __shared__ alignas(16) u32 tile[kWords];
  __shared__ Mbarrier full;
  full.init(1);
  full.arrive_expecting(kBytes);
  bulk_load(tile, data, full);  // SITE
  if (repaired) full.wait(0);
  invalidate(full);  // SITE
  full.init(1);
  full.arrive();
  full.wait(0);
  keep(tile[0]);
}

__global__ void init_fence_without_warp_barrier(bool repaired, u32*) {
  __shared__ Mbarrier ready;
  if (threadIdx.x == 0) init_unfenced(ready, blockDim.x);  // SITE
  PTX("fence.mbarrier_init.release.cluster;" ::);
  if (repaired) __syncwarp();
  ready.arrive();  // SITE
}

// Phases that come out right only by luck.

__global__ void arrival_may_join_earlier_phase(bool repaired, u32*) {
  __shared__ Mbarrier ready;
  set_up(ready, 1);
  if (threadIdx.x == 0) {
    ready.arrive();
    give_turn();
  } else if (threadIdx.x == 32) {
    await_turn();
    if (repaired) ready.wait(0);
    ready.arrive();  // SITE
  }
}

__global__ void wait_passes_on_later_phase(bool repaired, u32* data) {
  __shared__ u32 value;
  __shared__ Mbarrier ready;
  set_up(ready, 1);
  if (threadIdx.x == 0) {
    ready.arrive();
    ready.arrive();
  }
  if (repaired) __syncthreads();
  if (threadIdx.x == 0) {
    value = data[0];  // SITE
    ready.arrive();
    give_turn();
  } else if (threadIdx.x == 32) {
    await_turn();
    ready.wait(0);
    keep(value);  // SITE
  }
}

__global__ void either_copy_may_end_phase(bool repaired, u32* data) {
  __shared__ alignas(16) u32 tiles[2][kWords];
  __shared__ Mbarrier full;
  full.init(1);
  full.arrive_expecting(kBytes);
  bulk_load(tiles[0], data, full);
  if (repaired) full.wait(0);
  bulk_load(tiles[1], data + kWords, full);  // SITE
  full.wait(0);
  keep(tiles[0][0]);
  full.arrive_expecting(kBytes);
  full.wait(1);
}

__global__ void bytes_may_be_expected_too_late(bool repaired, u32* data) {
  __shared__ alignas(16) u32 tile[kWords];
  __shared__ Mbarrier full;
  set_up(full, 1);
  if (threadIdx.x == 0) {
    PTX("mbarrier.expect_tx.shared::cta.b64 [%0], %1;" ::"r"(full.address()), "n"(kBytes));  // SITE
    bulk_load(tile, data, full);
    give_turn();
  }
  if (repaired) __syncthreads();
  if (threadIdx.x != 32) return;
  await_turn();
  full.arrive();
  full.wait(0);
  keep(tile[0]);
}

// While a phase waits for its bytes, it has no room for another arrival.
__global__ void lane_expects_after_its_arrival(bool repaired, u32* data) {
  constexpr u32 kLanes = 8;
  __shared__ alignas(16) u32 tiles[kLanes][kWords];
  __shared__ Mbarrier full;
  set_up(full, kLanes);
  if (!repaired && threadIdx.x == 5) full.arrive();
  if (threadIdx.x < kLanes) {
    PTX("mbarrier.expect_tx.shared::cta.b64 [%0], %1;" ::"r"(full.address()), "n"(kBytes));  // SITE
    bulk_load(tiles[threadIdx.x], data, full);
    if (repaired || threadIdx.x != 5) full.arrive();
  }
  full.wait(0);
}

__global__ void producer_arrives_before_bytes_land(bool repaired, u32* data) {
  __shared__ alignas(16) u32 tile[kWords];
  __shared__ Mbarrier full;
  full.init(1);
  full.arrive_expecting(kBytes);
  bulk_load(tile, data, full);
  if (repaired) full.wait(0);
  full.arrive();  // SITE
}

// Relaxed operations.

__global__ void relaxed_arrival(bool repaired, u32* data) {
  __shared__ u32 value;
  __shared__ Mbarrier ready;
  set_up(ready, 1);
  if (threadIdx.x == 0) {
    value = data[0];  // SITE
    if (repaired) __threadfence_block();
    PTX("mbarrier.arrive.relaxed.cta.shared::cta.b64 _, [%0];" ::"r"(ready.address()));
  } else if (threadIdx.x == 32) {
    ready.wait(0);
    keep(value);  // SITE
  }
}

__global__ void relaxed_wait(bool repaired, u32* data) {
  __shared__ alignas(16) u32 tile[kWords];
  __shared__ Mbarrier full;
  full.init(1);
  full.arrive_expecting(kBytes);
  bulk_load(tile, data, full);  // SITE
  wait_relaxed(full);
  if (repaired) __threadfence_block();
  keep(tile[0]);  // SITE
}

__global__ void IN_PAIRS relaxed_cluster_arrival(bool repaired, u32* data) {
  if (cluster_rank() == 0) data[blockIdx.x / 2] = 1;  // SITE
  __threadfence_block();
  if (repaired) fence_cluster();
  relaxed_cluster_sync();
  if (cluster_rank() == 1) keep(data[blockIdx.x / 2]);  // SITE
}

__global__ void IN_PAIRS init_not_fenced(bool repaired, u32*) {
  __shared__ Mbarrier ready;
  init_unfenced(ready, 1);  // SITE
  if (repaired) PTX("fence.mbarrier_init.release.cluster;" ::);
  relaxed_cluster_sync();
  arrive_at_peer(ready, cluster_rank() ^ 1);  // SITE
  ready.wait_for_peers(0);
}

__global__ void IN_PAIRS init_fence_releases_no_data(bool repaired, u32* data) {
  if (cluster_rank() == 0) data[0] = 1;  // SITE
  PTX("fence.mbarrier_init.release.cluster;" ::);
  repaired ? cluster_sync() : relaxed_cluster_sync();
  if (cluster_rank() == 1) keep(data[0]);  // SITE
}

__global__ void IN_PAIRS block_fence_before_remote_arrival(bool repaired, u32* data) {
  __shared__ Mbarrier ready;
  set_up_in_cluster(ready);
  if (cluster_rank() == 0) {
    data[0] = 1;  // SITE
    repaired ? fence_cluster() : __threadfence_block();
    arrive_relaxed_at_peer(ready, 1);
  } else {
    ready.wait_for_peers(0);
    keep(data[0]);  // SITE
  }
}

__global__ void IN_PAIRS remote_arrival_of_block_scope(bool repaired, u32*) {
  __shared__ Mbarrier ready;
  set_up_in_cluster(ready);
  const u32 peer = peer_address(&ready, cluster_rank() ^ 1);
  if (repaired) arrive_at_peer(ready, cluster_rank() ^ 1);
  if (!repaired) PTX("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(peer));  // SITE
  ready.wait_for_peers(0);
}

// Even a relaxed wait shows that the arrival has landed.
__global__ void IN_PAIRS exit_before_relaxed_arrival(bool repaired, u32*) {
  __shared__ Mbarrier done;
  set_up_in_cluster(done);
  if (cluster_rank() == 0) arrive_relaxed_at_peer(done, 1);  // SITE
  if (cluster_rank() == 1 && repaired) wait_relaxed(done);
}

// The cluster's barrier.

__global__ void IN_PAIRS cluster_arrival_repeated(bool repaired, u32*) {
  PTX("barrier.cluster.arrive;" ::);
  if (repaired) PTX("barrier.cluster.wait;" ::);
  cluster_sync();  // SITE
}

__global__ void IN_PAIRS cluster_wait_without_arrival(bool repaired, u32*) {
  if (repaired) PTX("barrier.cluster.arrive;" ::);
  PTX("barrier.cluster.wait;" ::);  // SITE
}

__global__ void IN_PAIRS warp_skips_cluster_barrier(bool repaired, u32*) {
  if (repaired || threadIdx.x < 32) cluster_sync();  // SITE
  __syncthreads();                                   // SITE
}

// Cluster scope.

static __device__ void add_in_cluster(u32* counter) {
  PTX("red.relaxed.cluster.add.u32 [%0], 1;" ::"l"(counter));
}

static __device__ void release_in_cluster(u32* word) { PTX("st.release.cluster.u32 [%0], 1;" ::"l"(word)); }

static __device__ void acquire_in_cluster(u32* word) {
  WAIT_UNTIL(PREDICATE(".reg .u32 v; ld.acquire.cluster.u32 v, [%1]; setp.ne.u32 p, v, 0", "l"(word)));
}

__global__ void IN_PAIRS cluster_atomic_across_clusters(bool repaired, u32* data) {
  add_in_cluster(data + (repaired ? blockIdx.x / 2 : 0));  // SITE
}

__global__ void IN_PAIRS block_atomic_in_peer(bool repaired, u32*) {
  __shared__ u32 counter;
  counter = 0;
  cluster_sync();
  if (repaired) add_in_cluster(in_peer(&counter, 0));
  if (!repaired) atomicAdd_block(in_peer(&counter, 0), 1);  // SITE
  cluster_sync();
}

__global__ void IN_PAIRS cluster_fence_across_clusters(bool repaired, u32* data) {
  if (blockIdx.x == 0) {
    data[0] = 1;  // SITE
    fence_cluster();
    give_turn();
  } else if (blockIdx.x == (repaired ? 1 : 2)) {
    acquire_flag();
    keep(data[0]);  // SITE
  }
}

__global__ void IN_PAIRS cluster_acquire_across_clusters(bool repaired, u32* data) {
  if (blockIdx.x == 0) {
    data[0] = 1;  // SITE
    release_flag();
  } else if (blockIdx.x == (repaired ? 1 : 2)) {
    await_turn();
    fence_cluster();
    keep(data[0]);  // SITE
  }
}

__global__ void IN_PAIRS flag_in_peer_not_released(bool repaired, u32*) {
  __shared__ u32 value, ready;
  ready = 0;
  cluster_sync();
  if (cluster_rank() == 0) {
    *in_peer(&value, 1) = 1;  // SITE
    repaired ? release_in_cluster(in_peer(&ready, 1)) : add_in_cluster(in_peer(&ready, 1));
  } else {
    acquire_in_cluster(&ready);
    keep(value);  // SITE
  }
  cluster_sync();
}

__global__ void IN_PAIRS peer_releases_store_in_flight(bool repaired, u32* data) {
  __shared__ alignas(16) u32 tile[kWords];
  fill(tile);
  if (blockIdx.x == 0) bulk_store(data, tile);  // SITE
  if (repaired) finish_bulk_stores();
  cluster_sync();
  finish_bulk_stores();
  if (blockIdx.x == 1) release_flag();
  if (blockIdx.x != 2) return;
  acquire_flag();
  keep(data[0]);  // SITE
}

// Other blocks' shared memory.

__global__ void IN_PAIRS rank_outside_cluster(bool repaired, u32*) {
  __shared__ u32 value;
  value = 1;
  cluster_sync();
  keep(*in_peer(&value, repaired ? 1 : 2));  // SITE
  cluster_sync();
}

__global__ void IN_PAIRS peer_may_not_have_started(bool repaired, u32*) {
  __shared__ u32 value;
  if (repaired) relaxed_cluster_sync();
  *in_peer(&value, cluster_rank() ^ 1) = 1;  // SITE
  cluster_sync();
}

__global__ void IN_PAIRS wait_on_peers_mbarrier(bool repaired, u32*) {
  __shared__ Mbarrier ready;
  set_up_in_cluster(ready);
  const u32 address = peer_address(&ready, repaired ? cluster_rank() : cluster_rank() ^ 1);
  keep(PREDICATE("mbarrier.test_wait.parity.shared::cta.b64 p, [%1], 1", "r"(address)));  // SITE
  cluster_sync();
}

static __device__ void multicast(u32* tile, const u32* from, Mbarrier& full, u16 ranks) {
  if constexpr (kIsSm90a) {
    PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster "
        "[%0], [%1], %2, [%3], %4;" ::"r"(shared_address(tile)),
        "l"(from), "n"(kBytes), "r"(full.address()), "h"(ranks));
  }
}

__global__ void IN_PAIRS multicast_beyond_cluster(bool repaired, u32* data) {
  __shared__ alignas(16) u32 tile[kWords];
  __shared__ Mbarrier full;
  set_up_in_cluster(full);
  full.arrive_expecting(kBytes);
  if (cluster_rank() == 0) multicast(tile, data, full, repaired ? 0b11 : 0b111);  // SITE
  full.wait(0);
  cluster_sync();
}

__global__ void IN_PAIRS multicast_over_peers_reads(bool repaired, u32* data) {
  __shared__ alignas(16) u32 tile[kWords];
  __shared__ Mbarrier full, empty;
  fill(tile);
  full.init(1);
  set_up_in_cluster(empty);
  full.arrive_expecting(kBytes);
  keep(tile[3]);  // SITE
  fence_async();
  if (cluster_rank() == 1) {
    arrive_at_peer(empty, 0);
    give_turn();
  } else {
    repaired ? empty.wait_for_peers(0) : await_turn();
    multicast(tile, data, full, 0b11);  // SITE
  }
  full.wait(0);
  cluster_sync();
}

__global__ void IN_PAIRS sent_word_read_after_cluster_barrier(bool repaired, u32*) {
  __shared__ u32 value;
  __shared__ Mbarrier full;
  const u32 peer = cluster_rank() ^ 1;
  set_up_in_cluster(full);
  full.arrive_expecting(4);
  send(&value, peer, full, peer);  // SITE
  cluster_sync();
  if (repaired) full.wait_for_peers(0);
  keep(value);  // SITE
  full.wait_for_peers(0);
}

__global__ void IN_PAIRS sent_word_counted_in_other_block(bool repaired, u32*) {
  __shared__ u32 value;
  __shared__ Mbarrier full;
  const u32 peer = cluster_rank() ^ 1;
  set_up_in_cluster(full);
  full.arrive_expecting(4);
  send(&value, peer, full, repaired ? peer : cluster_rank());  // SITE
  full.wait_for_peers(0);
  cluster_sync();
}

__global__ void IN_PAIRS exit_before_sent_word_lands(bool repaired, u32*) {
  __shared__ u32 value;
  __shared__ Mbarrier full;
  const u32 peer = cluster_rank() ^ 1;
  set_up_in_cluster(full);
  full.arrive_expecting(4);
  send(&value, peer, full, peer);  // SITE
  cluster_sync();
  if (repaired) full.wait_for_peers(0);
}

__global__ void IN_PAIRS sum_cleared_under_reductions(bool repaired, u32*) {
  __shared__ u32 sum;
  __shared__ Mbarrier full;
  sum = 0;
  set_up_in_cluster(full);
  const u32 to = peer_address(&sum, 0);
  PTX("red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.add.u32 "  // SITE
      "[%0], 1, [%1];" ::"r"(to),
      "r"(peer_address(&full, 0)));
  cluster_sync();
  if (cluster_rank() != 0) return;
  full.arrive_expecting(8);
  if (repaired) full.wait_for_peers(0);
  *static_cast<volatile u32*>(&sum) = 0;  // SITE
  full.wait_for_peers(0);
}

__global__ void IN_PAIRS sender_exits_under_copy(bool repaired, u32*) {
  __shared__ alignas(16) u32 tile[kWords];
  __shared__ Mbarrier full;
  fill(tile);
  set_up_in_cluster(full);
  if (cluster_rank() == 0) {
    const u32 to = peer_address(tile, 1);
    PTX("cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes "  // SITE
        "[%0], [%1], %2, [%3];" ::"r"(to),
        "r"(shared_address(tile)), "n"(kBytes), "r"(peer_address(&full, 1)));
  } else {
    full.arrive_expecting(kBytes);
    full.wait_for_peers(0);
  }
  if (repaired) cluster_sync();
}

int main(int argc, char** argv) {
  return run_fault(argc, argv,
                   {
                       FAULT(used_after_invalidation, 1, 1),
                       FAULT(count_of_zero, 1, 1),
                       FAULT(too_many_arrivals, 1, 1),
                       FAULT(too_many_bytes, 1, 1),
                       FAULT(no_complete_completes, 1, 1),
                       FAULT(invalidated_in_use, 1, 64),
                       FAULT(initialised_again_under_copy, 1, 1),
                       FAULT(init_fence_without_warp_barrier, 1, 32),
                       FAULT(arrival_may_join_earlier_phase, 1, 64),
                       FAULT(wait_passes_on_later_phase, 1, 64),
                       FAULT(either_copy_may_end_phase, 1, 1),
                       FAULT(bytes_may_be_expected_too_late, 1, 64),
                       FAULT(lane_expects_after_its_arrival, 1, 8),
                       FAULT(producer_arrives_before_bytes_land, 1, 1),
                       FAULT(relaxed_arrival, 4, 64),
                       FAULT(relaxed_wait, 4, 1),
                       FAULT(relaxed_cluster_arrival, 8, 1),
                       FAULT(init_not_fenced, 8, 1),
                       FAULT(init_fence_releases_no_data, 2, 1),
                       FAULT(block_fence_before_remote_arrival, 2, 1),
                       FAULT(remote_arrival_of_block_scope, 8, 1),
                       FAULT(exit_before_relaxed_arrival, 2, 1),
                       FAULT(cluster_arrival_repeated, 2, 32),
                       FAULT(cluster_wait_without_arrival, 2, 32),
                       FAULT(warp_skips_cluster_barrier, 4, 64),
                       FAULT(cluster_atomic_across_clusters, 4, 1),
                       FAULT(block_atomic_in_peer, 8, 1),
                       FAULT(cluster_fence_across_clusters, 4, 1),
                       FAULT(cluster_acquire_across_clusters, 4, 1),
                       FAULT(flag_in_peer_not_released, 8, 1),
                       FAULT(peer_releases_store_in_flight, 4, 1),
                       FAULT(rank_outside_cluster, 2, 1),
                       FAULT(peer_may_not_have_started, 8, 1),
                       FAULT(wait_on_peers_mbarrier, 2, 1),
                       FAULT(multicast_beyond_cluster, 2, 1),
                       FAULT(multicast_over_peers_reads, 2, 1),
                       FAULT(sent_word_read_after_cluster_barrier, 8, 1),
                       FAULT(sent_word_counted_in_other_block, 2, 1),
                       FAULT(exit_before_sent_word_lands, 2, 1),
                       FAULT(sum_cleared_under_reductions, 8, 1),
                       FAULT(sender_exits_under_copy, 2, 1),
                   });
}
