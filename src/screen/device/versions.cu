// Kernels that work on what a screened launch has written. Each block takes one slot of the pages.
#include "screen/device/memory.cuh"

using namespace warpsan;
using namespace warpsan::screen;

// Visits each written granule, and the place of its other version.
template <typename Visit>
__device__ void for_each_written(const Pages& pages, const Visit& visit) {
  const u64 slot = blockIdx.x;
  const u64 key = array_at<u64>(pages.keys)[slot];
  if (!pages.is_current(key)) return;
  for (u32 index = threadIdx.x; index < kPageCells; index += blockDim.x) {
    if (!may_be_written(array_at<u64>(pages.cells)[slot * kPageCells + index], pages.epoch)) continue;
    const u32 offset = index << pages.log_granule;
    visit(pages.address_of(key) + offset, pages.saved + slot * kLargestPageBytes + offset);
  }
}

// Puts memory back as it was before the launch, and the next time as it was after it.
extern "C" __global__ void warpsan_swap_versions(Pages pages) {
  for_each_written(pages, [&](u64 granule, u64 other) {
    const u32 present = load_granule(granule, pages.log_granule);
    const u32 saved = load_granule(other, pages.log_granule);
    if (present == saved) return;
    store_granule(granule, pages.log_granule, saved);
    store_granule(other, pages.log_granule, present);
  });
}

extern "C" __global__ void warpsan_digest_changes(Pages pages, unsigned long long* digest) {
  u64 sum = 0;
  for_each_written(pages, [&](u64 granule, u64 other) {
    const u32 present = load_granule(granule, pages.log_granule);
    if (present != load_granule(other, pages.log_granule)) sum += scramble(scramble(granule) + present);
  });
  if (sum != 0) atomicAdd(digest, sum);
}

// Gives the context a sticky error.
extern "C" __global__ void warpsan_fail() { __trap(); }
