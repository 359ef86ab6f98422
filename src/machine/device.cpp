#include "machine/device.h"

#include <algorithm>

#include "support/devices.h"
#include "support/lanes.h"

namespace warpsan::machine {

u32 DeviceModel::blocks_per_multiprocessor(u32 threads, u64 shared_bytes) const {
  constexpr u64 kSharedUnit = 128;
  const u64 by_threads = max_threads_per_multiprocessor / align_up(std::max(threads, 1U), kWarpSize);
  const u64 taken = std::max<u64>(shared_bytes + reserved_shared_bytes_per_block, 1);
  const u64 by_shared = shared_bytes_per_multiprocessor / align_up(taken, kSharedUnit);
  return std::min({by_threads, by_shared, u64{max_blocks_per_multiprocessor}});
}

DeviceModel model_for(const Settings& settings) {
  const KnownDevice& known =
      *std::ranges::find(kKnownDevices, settings.architecture, &KnownDevice::architecture);
  const u32 reserved = known.architecture >= 80 ? 1024 : 0;
  return {.name = known.name,
          .architecture = known.architecture,
          .multiprocessors = settings.multiprocessors != 0 ? settings.multiprocessors : known.multiprocessors,
          .max_threads_per_multiprocessor = known.threads,
          .max_blocks_per_multiprocessor = known.blocks,
          .shared_bytes_per_multiprocessor = known.shared_kilobytes * 1024,
          .shared_bytes_per_block_opt_in = known.shared_kilobytes * 1024 - reserved,
          .reserved_shared_bytes_per_block = reserved,
          .memory_bytes = settings.memory_bytes != 0 ? settings.memory_bytes : u64{known.gigabytes} << 30};
}

}  // namespace warpsan::machine
