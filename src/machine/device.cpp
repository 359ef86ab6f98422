#include "machine/device.h"

#include <algorithm>

#include "support/lanes.h"

namespace warpsan::machine {

u32 DeviceModel::blocks_per_multiprocessor(u32 threads, u64 shared_bytes) const {
  constexpr u64 kSharedUnit = 128;
  const u64 by_threads = max_threads_per_multiprocessor / align_up(std::max(threads, 1U), kWarpSize);
  const u64 by_shared =
      shared_bytes_per_multiprocessor / align_up(shared_bytes + reserved_shared_bytes_per_block, kSharedUnit);
  return std::min({by_threads, by_shared, u64{max_blocks_per_multiprocessor}});
}

}  // namespace warpsan::machine
