// Faults with the edges that order only some accesses.
#include "faults.cuh"

// The end of a copy.

static __device__ void arrive_for_copies(Mbarrier& mbarrier) {
  PTX("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(mbarrier.address()));
}

__global__ void store_rides_on_small_copies(bool repaired, u32* data) {
  __shared__ alignas(16) u32 arena[8];
  __shared__ Mbarrier full;
  set_up(full, repaired ? 2 : 1);
  if (threadIdx.x == 0) {
    arena[4] = 1;  // SITE
    small_copy(arena, data);
    arrive_for_copies(full);
    if (repaired) full.arrive();
  } else if (threadIdx.x == 32) {
    full.wait(0);
    keep(arena[0]);
    keep(arena[4]);  // SITE
  }
}

// The twin's store is one that the copy replaces.
__global__ void store_beside_bytes_of_copy(bool repaired, u32* data) {
  __shared__ alignas(16) u32 arena[8];
  __shared__ Mbarrier full;
  const u32 index = repaired ? 3 : 4;
  set_up(full, 1);
  if (threadIdx.x == 0) {
    arena[index] = 1;  // SITE
    small_copy(arena, data);
    return arrive_for_copies(full);
  }
  full.wait(0);
  keep(arena[index]);  // SITE
}

__global__ void acquired_store_rides_on_bulk_copy(bool repaired, u32* data) {
  __shared__ alignas(16) u32 tile[kWords];
  __shared__ Mbarrier written, full;
  set_up(written, 1);
  set_up(full, 1);
  if (threadIdx.x == 0) {
    data[512] = 1;  // SITE
    written.arrive();
  } else if (threadIdx.x == 32) {
    if (repaired) written.wait(0);
    full.arrive_expecting(kBytes);
    written.wait(0);
    bulk_load(tile, data, full);
  } else if (threadIdx.x == 64) {
    full.wait(0);
    keep(data[512]);  // SITE
  }
}

// The load before the `st.async` is ordered even without the fence.
__global__ void IN_PAIRS store_rides_on_sent_word(bool repaired, u32* data) {
  __shared__ u32 value;
  __shared__ Mbarrier full;
  set_up_in_cluster(full);
  if (cluster_rank() == 0) {
    data[0] = 1;  // SITE
    if (repaired) fence_cluster();
    keep(data[1]);
    send(&value, 1, full, 1);
  } else {
    full.arrive_expecting(4);
    full.wait_for_peers(0);
    data[1] = value;
    keep(data[0]);  // SITE
  }
}

// Fences with `.sync_restrict`.

static __device__ void release_own_shared() { PTX("fence.release.sync_restrict::shared::cta.cluster;" ::); }

static __device__ void acquire_shared() { PTX("fence.acquire.sync_restrict::shared::cluster.cluster;" ::); }

__global__ void IN_PAIRS restricted_acquire_guards_global(bool repaired, u32* data) {
  __shared__ u32 value;
  __shared__ Mbarrier ready;
  set_up_in_cluster(ready);
  if (cluster_rank() == 0) {
    *in_peer(&value, 1) = 1;
    data[0] = 1;  // SITE
    arrive_at_peer(ready, 1);
  } else {
    wait_relaxed(ready);
    acquire_shared();
    keep(value);
    if (repaired) fence_cluster();
    keep(data[0]);  // SITE
  }
}

__global__ void IN_PAIRS restricted_release_guards_peers_memory(bool repaired, u32*) {
  __shared__ u32 values[kWords];
  __shared__ Mbarrier ready;
  u32* const value = in_peer(values + threadIdx.x, repaired ? 0 : 1);
  if (threadIdx.x == 0) ready.init(blockDim.x);
  cluster_sync();
  if (cluster_rank() == 0) {
    *value = 1;  // SITE
    release_own_shared();
    arrive_relaxed_at_peer(ready, 1);
  } else {
    wait_relaxed(ready);
    acquire_shared();
    keep(*value);  // SITE
  }
  cluster_sync();
}

__global__ void IN_PAIRS restricted_fence_after_full_one(bool repaired, u32* data) {
  if (!repaired) fence_cluster();
  if (cluster_rank() == 0) data[0] = 1;  // SITE
  if (repaired) fence_cluster();
  release_own_shared();
  relaxed_cluster_sync();
  if (cluster_rank() == 1) keep(data[0]);  // SITE
}

__global__ void restricted_release_acquires_nothing(bool repaired, u32* data) {
  __shared__ alignas(16) u32 tile[kWords];
  __shared__ Mbarrier full;
  full.init(1);
  full.arrive_expecting(kBytes);
  bulk_load(tile, data + 512, full);  // SITE
  wait_relaxed(full);
  release_own_shared();
  if (repaired) acquire_shared();
  keep(tile[0]);  // SITE
}

// Block scope between two blocks.

static __device__ void arrive_narrowly_at_peer(Mbarrier& mbarrier, u32 rank) {
  PTX("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(peer_address(&mbarrier, rank)));
}

__global__ void IN_PAIRS narrow_wait_guards_shared(bool repaired, u32* data) {
  __shared__ u32 value;
  __shared__ Mbarrier ready;
  set_up_in_cluster(ready);
  if (cluster_rank() == 0) {
    *in_peer(&value, 1) = data[0];
    arrive_at_peer(ready, 1);
  } else {
    if (repaired) ready.wait_for_peers(0);
    if (!repaired) ready.wait(0);  // SITE
    data[0] = value + 1;
  }
}

__global__ void IN_PAIRS narrow_wait_guards_global(bool repaired, u32* data) {
  __shared__ Mbarrier ready;
  set_up_in_cluster(ready);
  if (cluster_rank() == 0) {
    data[0] = 1;  // SITE
    arrive_at_peer(ready, 1);
  } else {
    repaired ? ready.wait_for_peers(0) : ready.wait(0);
    keep(data[0]);  // SITE
  }
}

__global__ void IN_PAIRS narrow_arrival_guards_own_shared(bool repaired, u32* data) {
  __shared__ u32 value;
  __shared__ Mbarrier ready;
  set_up_in_cluster(ready);
  if (cluster_rank() == 0) {
    value = data[0];
    if (repaired) arrive_at_peer(ready, 1);
    if (!repaired) arrive_narrowly_at_peer(ready, 1);  // SITE
  } else {
    repaired ? ready.wait_for_peers(0) : ready.wait(0);
    data[0] = *in_peer(&value, 0) + 1;
  }
  cluster_sync();
}

__global__ void IN_PAIRS narrow_arrival_guards_peers_shared(bool repaired, u32*) {
  __shared__ u32 value;
  __shared__ Mbarrier ready;
  set_up_in_cluster(ready);
  if (cluster_rank() == 0) {
    *in_peer(&value, 1) = 1;  // SITE
    repaired ? arrive_at_peer(ready, 1) : arrive_narrowly_at_peer(ready, 1);
  } else {
    ready.wait_for_peers(0);
    keep(value);  // SITE
  }
  cluster_sync();
}

// A warpgroup's wait.

__global__ void store_rides_on_product(bool repaired, u32* data) {
  __shared__ alignas(128) u32 tile[kFactorWords];
  __shared__ u32 value;
  fill(tile, sizeof tile);
  if (threadIdx.x == 32) value = data[0];  // SITE
  repaired ? __syncthreads() : __syncwarp();
  Product product;
  product.issue(tile);
  product.commit();
  product.wait();
  product.use();
  if (threadIdx.x == 0) keep(value);  // SITE
}

int main(int argc, char** argv) {
  return run_fault(argc, argv,
                   {
                       FAULT(store_rides_on_small_copies, 4, 64),
                       FAULT(store_beside_bytes_of_copy, 4, 64),
                       FAULT(acquired_store_rides_on_bulk_copy, 1, 96),
                       FAULT(store_rides_on_sent_word, 2, 1),
                       FAULT(restricted_acquire_guards_global, 2, 1),
                       FAULT(restricted_release_guards_peers_memory, 8, 32),
                       FAULT(restricted_fence_after_full_one, 2, 1),
                       FAULT(restricted_release_acquires_nothing, 1, 1),
                       FAULT(narrow_wait_guards_shared, 2, 1),
                       FAULT(narrow_wait_guards_global, 2, 1),
                       FAULT(narrow_arrival_guards_own_shared, 2, 1),
                       FAULT(narrow_arrival_guards_peers_shared, 2, 1),
                       FAULT(store_rides_on_product, 1, 128),
                   });
}
