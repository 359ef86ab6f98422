// Faults with copies, tensor maps and `wgmma`.
#include <cuda.h>

#include "faults.cuh"

// Global memory while a copy is in flight.

__global__ void source_written_by_issuer(bool repaired, u32* data) {
  __shared__ alignas(16) u32 tile[4];
  small_copy(tile, data);  // SITE
  if (repaired) finish_small_copies();
  data[3] = 1;  // SITE
  finish_small_copies();
}

__global__ void source_written_by_other_warp(bool repaired, u32* data) {
  __shared__ alignas(16) u32 tile[kWords];
  __shared__ Mbarrier full;
  set_up(full, 1);
  if (threadIdx.x == 0) {
    full.arrive_expecting(kBytes);
    bulk_load(tile, data, full);  // SITE
  }
  __syncthreads();
  if (repaired || threadIdx.x == 0) full.wait(0);
  if (threadIdx.x == 32) data[7] = 1;  // SITE
}

__global__ void source_written_by_other_block(bool repaired, u32* data) {
  __shared__ alignas(16) u32 tile[kWords];
  __shared__ Mbarrier full;
  if (blockIdx.x == 0) {
    full.init(1);
    full.arrive_expecting(kBytes);
    bulk_load(tile, data, full);  // SITE
    if (repaired) full.wait(0);
    release_flag();
    full.wait(0);
  } else {
    acquire_flag();
    data[7] = 1;  // SITE
  }
}

__global__ void target_read_by_issuer(bool repaired, u32* data) {
  __shared__ alignas(16) u32 tile[kWords];
  fill(tile);
  bulk_store(data, tile);  // SITE
  if (repaired) finish_bulk_stores();
  keep(data[5]);  // SITE
  finish_bulk_stores();
}

__global__ void target_read_after_source_wait(bool repaired, u32* data) {
  __shared__ alignas(16) u32 tile[kWords];
  fill(tile);
  bulk_store(data, tile);  // SITE
  PTX("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::);
  tile[5] = 1;
  if (repaired) finish_bulk_stores();
  keep(data[5]);  // SITE
}

__global__ void target_read_by_other_warp(bool repaired, u32* data) {
  __shared__ alignas(16) u32 tile[kWords];
  fill(tile);
  if (threadIdx.x == 0) bulk_store(data, tile);  // SITE
  __syncthreads();
  finish_bulk_stores();
  if (repaired) __syncthreads();
  if (threadIdx.x == 32) keep(data[5]);  // SITE
}

__global__ void target_read_by_other_block(bool repaired, u32* data) {
  __shared__ alignas(16) u32 tile[kWords];
  if (blockIdx.x == 0) {
    fill(tile);
    bulk_store(data, tile);  // SITE
    PTX("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::);
    if (repaired) finish_bulk_stores();
    release_flag();
  } else {
    acquire_flag();
    keep(data[5]);  // SITE
  }
}

__global__ void target_released_before_wait(bool repaired, u32* data) {
  __shared__ alignas(16) u32 tile[kWords];
  if (blockIdx.x == 0) {
    fill(tile);
    bulk_store(data, tile);  // SITE
    __threadfence();
    finish_bulk_stores();
    if (repaired) __threadfence();
    give_turn();
  } else {
    acquire_flag();
    keep(data[5]);  // SITE
  }
}

__global__ void target_released_by_whole_warp(bool repaired, u32* data) {
  __shared__ alignas(16) u32 tile[kWords];
  if (blockIdx.x == 0) {
    fill(tile);
    if (threadIdx.x == 5) bulk_store(data, tile);  // SITE
    if (repaired) finish_bulk_stores();
    release_flag();
    finish_bulk_stores();
  } else {
    acquire_flag(blockDim.x);
    keep(data[5]);  // SITE
  }
}

__global__ void stores_of_blocks_overlap(bool repaired, u32* data) {
  __shared__ alignas(16) u32 tile[kWords];
  for (u32 i = 0; i < kWords; ++i) tile[i] = blockIdx.x;
  fence_async();
  bulk_store(data + 36 + blockIdx.x * (repaired ? kWords : kWords - 4), tile);  // SITE
  finish_bulk_stores();
}

__global__ void end_of_source_written_by_other_block(bool repaired, u32* data) {
  __shared__ alignas(16) u32 tile[kWords];
  __shared__ Mbarrier full;
  if (blockIdx.x == 0) {
    full.init(1);
    full.arrive_expecting(kBytes);
    bulk_load(tile, data + 36, full);  // SITE
    full.wait(0);
  } else {
    data[36 + kWords - (repaired ? 0 : 1)] = 1;  // SITE
  }
}

__global__ void store_pending_at_exit(bool repaired, u32* data) {
  __shared__ alignas(16) u32 tile[kWords];
  fill(tile);
  bulk_store(data + blockIdx.x * kWords, tile);  // SITE
  if (repaired) PTX("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::);
}

static __device__ void bulk_add(u32* to, const u32* from) {
  PTX("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%0], [%1], %2;" ::"l"(to),
      "r"(shared_address(from)), "n"(kBytes));
}

__global__ void reduction_meets_plain_update(bool repaired, u32* data) {
  __shared__ alignas(16) u32 tile[kWords];
  fill(tile);
  bulk_add(data, tile);  // SITE
  if (repaired) atomicAdd(data + 3, 1);
  if (!repaired) data[3] = 1;  // SITE
  finish_bulk_stores();
}

// Proxy fences.

__global__ void global_write_with_shared_fence(bool repaired, u32* data) {
  __shared__ alignas(16) u32 tile[kWords];
  __shared__ Mbarrier full;
  u32* const row = data + blockIdx.x * kWords;
  set_up(full, 1);
  row[threadIdx.x] = 1;  // SITE
  PTX("fence.proxy.async.shared::cta;" ::);
  if (repaired) PTX("fence.proxy.async.global;" ::);
  __syncthreads();
  if (threadIdx.x != 0) return;
  full.arrive_expecting(kBytes);
  bulk_load(tile, row, full);  // SITE
  full.wait(0);
}

__global__ void reduction_into_unfenced_write(bool repaired, u32* data) {
  __shared__ alignas(16) u32 tile[kWords];
  fill(tile);
  data[3] = 0;  // SITE
  if (repaired) fence_async();
  bulk_add(data, tile);  // SITE
  finish_bulk_stores();
}

__global__ void load_over_unfenced_write(bool repaired, u32* data) {
  __shared__ alignas(16) u32 tile[kWords];
  __shared__ Mbarrier full;
  full.init(1);
  tile[0] = 1;  // SITE
  if (repaired) fence_async();
  full.arrive_expecting(kBytes);
  bulk_load(tile, data, full);  // SITE
  full.wait(0);
  keep(tile[0]);
}

__global__ void fence_without_warp_barrier(bool repaired, u32* data) {
  __shared__ alignas(16) u32 tile[kWords];
  tile[threadIdx.x] = 1;  // SITE
  fence_async();
  if (repaired) __syncwarp();
  if (threadIdx.x == 0) bulk_store(data, tile);  // SITE
  finish_bulk_stores();
}

__global__ void atomic_hidden_by_later_one(bool repaired, u32* data) {
  __shared__ alignas(16) u32 bins[kWords];
  fill(bins);
  if (threadIdx.x == 32) {
    atomicAdd(bins, 1);  // SITE
    fence_async();
    give_turn();
  } else if (threadIdx.x == 0) {
    await_turn();
    atomicAdd(bins, 2);
    fence_async();
  }
  if (repaired) __syncthreads();
  if (threadIdx.x == 0) bulk_store(data, bins);  // SITE
  finish_bulk_stores();
}

// Operands, footprints and undefined bytes.

__global__ void size_not_in_chunks(bool repaired, u32* data) {
  __shared__ alignas(16) u32 tile[kWords];
  fill(tile);
  bulk_store(data, tile, repaired ? 32 : 24);  // SITE
  finish_bulk_stores();
}

__global__ void source_larger_than_target(bool repaired, u32* data) {
  __shared__ alignas(16) u32 tile[4];
  small_copy(tile, data, repaired ? 16 : 20);  // SITE
  finish_small_copies();
}

__global__ void store_past_allocation(bool repaired, u32* data) {
  __shared__ alignas(16) u32 tile[kWords];
  fill(tile);
  bulk_store(data + kDataWords - kWords + (repaired ? 0 : 4), tile);  // SITE
  finish_bulk_stores();
}

__global__ void copy_past_tile(bool repaired, u32* data) {
  __shared__ alignas(16) u32 tile[kWords];
  small_copy(tile + (repaired ? kWords - 4 : kWords), data);  // SITE
  finish_small_copies();
}

__global__ void misaligned_source(bool repaired, u32* data) {
  __shared__ alignas(16) u32 tile[4];
  small_copy(tile, data + (repaired ? 4 : 2));  // SITE
  finish_small_copies();
}

__global__ void edge_of_partial_source(bool repaired, u32* data) {
  __shared__ alignas(16) u32 tile[4];
  small_copy(tile, data, 7);                          // SITE
  reinterpret_cast<u8*>(data)[repaired ? 7 : 6] = 1;  // SITE
  finish_small_copies();
}

__global__ void edge_of_zero_fill(bool repaired, u32* data) {
  __shared__ alignas(16) u8 tile[32];
  small_copy(tile, data, 4);     // SITE
  tile[repaired ? 16 : 15] = 1;  // SITE
  finish_small_copies();
  keep(tile[16]);
}

__global__ void undefined_through_copies(bool repaired, u32* data) {
  __shared__ alignas(16) u32 tile[4];
  __shared__ alignas(16) u32 again[4];
  tile[0] = 1;
  fence_async();
  bulk_store(data, tile, 16);  // SITE
  finish_bulk_stores();
  small_copy(again, data, repaired ? 4 : 8);
  finish_small_copies();
  keep(data[64 + again[1] % 8]);  // SITE
}

// Tensor maps. The tensor has 8 rows of 12 words, which start 32 words apart; a box has 8 rows of 16.

constexpr u32 kBoxBytes = 8 * 16 * 4;

template <auto kernel>
void launch_with_maps(bool repaired) {
  const DeviceArray<u32> data(noise<u32>(kDataWords));
  const cuuint64_t sizes[] = {12, 8}, strides[] = {kBytes};
  const u32 box[] = {16, 8}, steps[] = {1, 1};
  CUtensorMap map;
  EXPECT(cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_UINT32, 2, data, sizes, strides, box, steps,
                                CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                                CU_TENSOR_MAP_L2_PROMOTION_NONE,
                                CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) == CUDA_SUCCESS);
  const DeviceArray<CUtensorMap> maps(std::vector{map, map});
  kernel<<<1, 1>>>(repaired, data, maps);
  cudaDeviceSynchronize();
}

#define MAP_FAULT(kernel) \
  Fault { #kernel, launch_with_maps < kernel> }

// With the swizzle, each row of a box has 128 bytes to itself.
struct alignas(1024) Box {
  u32 rows[8][kWords];
};

static __device__ void acquire_map(const void* map) {
  PTX("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" ::"l"(map));
}

static __device__ void release_maps() { PTX("fence.proxy.tensormap::generic.release.gpu;" ::); }

static __device__ void point_map_at(CUtensorMap* map, u32* tensor) {
  if constexpr (kIsSm90a)
    PTX("tensormap.replace.tile.global_address.global.b1024.b64 [%0], %1;" ::"l"(map), "l"(tensor));
}

static __device__ void store_box(const void* map, const void* box, int x = 0) {
  PTX("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, 0}], [%2];" ::"l"(map), "r"(x),
      "r"(shared_address(box)));
}

static __device__ void prepare(Box& box, const CUtensorMap* map) {
  fill(&box, sizeof box);
  acquire_map(map);
}

__global__ void edge_of_swizzled_box(bool repaired, u32*, CUtensorMap* maps) {
  __shared__ Box box;
  __shared__ Mbarrier full;
  prepare(box, maps);
  full.init(1);
  full.arrive_expecting(kBoxBytes);
  const u32 to = shared_address(&box);
  PTX("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "  // SITE
      "[%0], [%1, {0, 0}], [%2];" ::"r"(to),
      "l"(maps), "r"(full.address()));
  // The swizzle moves this row to the second half of its span.
  keep(box.rows[4][repaired ? 15 : 16]);  // SITE
  full.wait(0);
}

__global__ void edge_of_clipped_store(bool repaired, u32* data, CUtensorMap* maps) {
  __shared__ Box box;
  prepare(box, maps);
  store_box(maps, &box);                      // SITE
  keep(data[kWords + (repaired ? 12 : 11)]);  // SITE
  finish_bulk_stores();
}

__global__ void map_is_noise(bool repaired, u32* data, CUtensorMap* maps) {
  __shared__ Box box;
  prepare(box, maps);
  store_box(repaired ? static_cast<void*>(maps) : data, &box);  // SITE
  finish_bulk_stores();
}

__global__ void map_of_other_rank(bool repaired, u32*, CUtensorMap* maps) {
  __shared__ Box box;
  prepare(box, maps);
  const u32 from = shared_address(&box);
  if (repaired) store_box(maps, &box);
  if (!repaired)
    PTX("cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%0, {0}], [%1];" ::"l"(maps),  // SITE
        "r"(from));
  finish_bulk_stores();
}

__global__ void store_before_tensor(bool repaired, u32*, CUtensorMap* maps) {
  __shared__ Box box;
  prepare(box, maps);
  store_box(maps, &box, repaired ? 4 : -4);  // SITE
  finish_bulk_stores();
}

__global__ void misaligned_box(bool repaired, u32*, CUtensorMap* maps) {
  __shared__ Box boxes[2];
  prepare(boxes[0], maps);
  store_box(maps, boxes[0].rows[0] + (repaired ? 0 : 4));  // SITE
  finish_bulk_stores();
}

__global__ void map_not_acquired(bool repaired, u32* data, CUtensorMap* maps) {
  __shared__ Box box;
  prepare(box, maps);
  point_map_at(maps, data + 512);  // SITE
  release_maps();
  if (repaired) acquire_map(maps);
  store_box(maps, &box);  // SITE
  finish_bulk_stores();
}

__global__ void map_not_released(bool repaired, u32* data, CUtensorMap* maps) {
  __shared__ Box box;
  prepare(box, maps);
  point_map_at(maps, data + 512);  // SITE
  if (repaired) release_maps();
  acquire_map(maps);
  store_box(maps, &box);  // SITE
  finish_bulk_stores();
}

__global__ void other_map_acquired(bool repaired, u32* data, CUtensorMap* maps) {
  __shared__ Box box;
  prepare(box, maps);
  point_map_at(maps, data + 512);  // SITE
  release_maps();
  acquire_map(repaired ? maps : maps + 1);
  store_box(maps, &box);  // SITE
  finish_bulk_stores();
}

__global__ void map_rewritten_in_flight(bool repaired, u32* data, CUtensorMap* maps) {
  __shared__ Box box;
  prepare(box, maps);
  store_box(maps, &box);  // SITE
  if (repaired) finish_bulk_stores();
  point_map_at(maps, data + 512);  // SITE
  finish_bulk_stores();
}

// Products.

__global__ void accumulator_read_early(bool repaired, u32*) {
  __shared__ alignas(128) u32 tile[kFactorWords];
  fill(tile, sizeof tile);
  Product product;
  product.issue(tile);  // SITE
  product.commit();
  product.wait<1>();
  if (!repaired) product.use();  // SITE
  product.wait();
  product.use();
}

// Unoptimised, the loops have indices into local memory. The first only moves the values.
__global__ void accumulators_read_early_in_loop(bool repaired, u32* data) {
  __shared__ alignas(128) u32 tile[kFactorWords];
  fill(tile, sizeof tile);
  Product product;
  product.issue(tile);  // SITE
  product.commit();
  for (float& sum : product.sums) PTX("" : "+f"(sum) :);
  if (repaired) product.wait();
  for (u32 i = 0; i < 4; ++i) data[4 * threadIdx.x + i] = __float_as_uint(product.sums[i]);  // SITE
  product.wait();
}

// Each pass reads the result of the one before, while the same instruction is in flight again.
__global__ void earlier_result_read_early(bool repaired, u32*) {
  __shared__ alignas(128) u32 tile[kFactorWords];
  fill(tile, sizeof tile);
  Product earlier;
#pragma unroll 1
  for (u32 pass = 0; pass < 3; ++pass) {
    Product product;
    product.issue(tile);  // SITE
    product.commit();
    earlier.use();  // SITE
    if (repaired) product.wait();
    earlier = product;
  }
  earlier.wait();
}

__global__ void product_not_committed(bool repaired, u32*) {
  __shared__ alignas(128) u32 tile[kFactorWords];
  fill(tile, sizeof tile);
  Product product;
  product.issue(tile);  // SITE
  if (repaired) product.commit();
  product.wait();
  product.use();  // SITE
}

__global__ void warp_skips_product_for_barrier(bool repaired, u32*) {
  __shared__ alignas(128) u32 tile[kFactorWords];
  fill(tile, sizeof tile);
  Product product;
  if (repaired || threadIdx.x < 96) {
    product.issue(tile);
    product.commit();
    product.wait();  // SITE
  }
  __syncthreads();  // SITE
  product.use();
}

__global__ void warp_exits_before_product(bool repaired, u32*) {
  __shared__ alignas(128) u32 tile[kFactorWords];
  fill(tile, sizeof tile);
  if (!repaired && threadIdx.x >= 96) return;
  Product product;
  product.issue(tile);  // SITE
  product.commit();
  product.wait();
  product.use();
}

__global__ void warp_commits_without_product(bool repaired, u32*) {
  __shared__ alignas(128) u32 tile[kFactorWords];
  fill(tile, sizeof tile);
  Product product;
  if (repaired || threadIdx.x < 96) product.issue(tile);  // SITE
  product.commit();
  product.wait();
  product.use();
}

__global__ void small_copy_feeds_product(bool repaired, u32* data) {
  __shared__ alignas(128) u32 tile[kFactorWords];
  small_copy(tile + 4 * threadIdx.x, data + 4 * threadIdx.x);  // SITE
  finish_small_copies();
  if (repaired) fence_async();
  __syncthreads();
  Product product;
  product.issue(tile);  // SITE
  product.commit();
  product.wait();
  product.use();
}

int main(int argc, char** argv) {
  return run_fault(argc, argv,
                   {
                       FAULT(source_written_by_issuer, 1, 1),
                       FAULT(source_written_by_other_warp, 1, 64),
                       FAULT(source_written_by_other_block, 2, 1),
                       FAULT(target_read_by_issuer, 1, 1),
                       FAULT(target_read_after_source_wait, 1, 1),
                       FAULT(target_read_by_other_warp, 1, 64),
                       FAULT(target_read_by_other_block, 2, 1),
                       FAULT(target_released_before_wait, 2, 1),
                       FAULT(target_released_by_whole_warp, 2, 32),
                       FAULT(stores_of_blocks_overlap, 2, 1),
                       FAULT(end_of_source_written_by_other_block, 2, 1),
                       FAULT(store_pending_at_exit, 4, 1),
                       FAULT(reduction_meets_plain_update, 1, 1),
                       FAULT(global_write_with_shared_fence, 4, 32),
                       FAULT(reduction_into_unfenced_write, 1, 1),
                       FAULT(load_over_unfenced_write, 1, 1),
                       FAULT(fence_without_warp_barrier, 1, 32),
                       FAULT(atomic_hidden_by_later_one, 1, 64),
                       FAULT(size_not_in_chunks, 1, 1),
                       FAULT(source_larger_than_target, 1, 1),
                       FAULT(store_past_allocation, 1, 1),
                       FAULT(copy_past_tile, 1, 1),
                       FAULT(misaligned_source, 1, 1),
                       FAULT(edge_of_partial_source, 1, 1),
                       FAULT(edge_of_zero_fill, 1, 1),
                       FAULT(undefined_through_copies, 1, 1),
                       MAP_FAULT(edge_of_swizzled_box),
                       MAP_FAULT(edge_of_clipped_store),
                       MAP_FAULT(map_is_noise),
                       MAP_FAULT(map_of_other_rank),
                       MAP_FAULT(store_before_tensor),
                       MAP_FAULT(misaligned_box),
                       MAP_FAULT(map_not_acquired),
                       MAP_FAULT(map_not_released),
                       MAP_FAULT(other_map_acquired),
                       MAP_FAULT(map_rewritten_in_flight),
                       FAULT(accumulator_read_early, 1, 128),
                       FAULT(accumulators_read_early_in_loop, 1, 128),
                       FAULT(earlier_result_read_early, 1, 128),
                       FAULT(product_not_committed, 1, 128),
                       FAULT(warp_skips_product_for_barrier, 1, 128),
                       FAULT(warp_exits_before_product, 1, 128),
                       FAULT(warp_commits_without_product, 1, 128),
                       FAULT(small_copy_feeds_product, 4, 128),
                   });
}
