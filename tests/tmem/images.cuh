// Runs one instruction on whole images of shared and tensor memory that the host has laid out.
#pragma once

#include "tmem.cuh"

constexpr u32 kSharedBytes = 40 * 1024;

// Of one block or a pair. Everything starts as noise, so that a stray read or write shows.
struct Images {
  explicit Images(u32 count)
      : blocks(count),
        shared(noise<u8>(count * kSharedBytes, 1)),
        cells(noise<u32>(count * kLanes * kColumns, 2)) {}

  u32& cell(u32 block, u32 lane, u32 column) { return cells[(block * kColumns + column) * kLanes + lane]; }
  u8* shared_of(u32 block) { return &shared[block * kSharedBytes]; }

  u32 blocks;
  Bytes shared;
  Words cells;
};

inline void put_bits(void* bytes, u32 position, u32 count, u32 value) {
  for (u32 bit = 0; bit < count; ++bit) {
    u8& byte = static_cast<u8*>(bytes)[(position + bit) / 8];
    const u32 mask = 1 << (position + bit) % 8;
    byte = (value >> bit & 1) != 0 ? byte | mask : byte & ~mask;
  }
}

// One thread calls `issue` with what its descriptors need to add for the start of the shared image. The block
// has all of tensor memory, so its addresses start at 0.
template <int kBlocks, typename Issue>
__global__ void __cluster_dims__(kBlocks, 1, 1) run_on_images(Issue issue, const u8* shared, u32* cells) {
  __shared__ __align__(1024) u8 image[kSharedBytes];
  __shared__ Mbarrier done;
  __shared__ u32 columns;
  u32* const own = cells + blockIdx.x * kColumns * kLanes + threadIdx.x;
  if (threadIdx.x == 0) done.init(1);
  copy_by_block(image, shared + blockIdx.x * kSharedBytes, kSharedBytes);
  cluster_sync();
  if (threadIdx.x < 32) allocate<kBlocks>(columns, kColumns);
  hand_over();
  for (u32 column = 0; column < kColumns; ++column) store(own_quarter() + column, own[column * kLanes]);
  wait_for_stores();
  cluster_sync();
  if (blockIdx.x == 0 && threadIdx.x == 0) {
    issue(shared_address(image) >> 4);
    commit<kBlocks>(done);
  }
  done.wait(0);
  for (u32 column = 0; column < kColumns; ++column) own[column * kLanes] = load(own_quarter() + column);
  wait_for_loads();
  cluster_sync();
  if (threadIdx.x < 32) deallocate<kBlocks>(columns, kColumns);
}

template <int kBlocks, typename Issue>
void expect_change(const Issue& issue, const Images& before, const Images& after) {
  const DeviceArray<u8> shared(before.shared);
  const DeviceArray<u32> cells(before.cells);
  run_on_images<kBlocks><<<kBlocks, kLanes>>>(issue, shared, cells);
  EXPECT(cells.holds(after.cells, "tensor memory"));
}
