#include "machine/device.h"

#include <algorithm>

#include "machine/registers.h"
#include "support/devices.h"
#include "support/lanes.h"

namespace warpsan::machine {
namespace {

// As in the toolkit's cuda_occupancy.h: each quarter of a multiprocessor has its own registers and its own
// warps.
constexpr u32 kQuarters = 4;

}  // namespace

u32 DeviceModel::threads_with(u32 registers) const {
  if (registers == 0) return max_threads_per_multiprocessor;
  const u32 threads = registers_per_multiprocessor / align_up(registers, kRegisterUnit);
  return std::min(threads - threads % (kQuarters * kWarpSize), max_threads_per_multiprocessor);
}

u32 DeviceModel::registers_for(u32 threads) const {
  const u32 registers = registers_per_multiprocessor /
                        align_up(std::clamp(threads, 1U, max_threads_per_block), kQuarters * kWarpSize);
  return std::min(registers - registers % kRegisterUnit, kMostRegisters);
}

u32 DeviceModel::blocks_per_multiprocessor(u32 threads, u64 shared_bytes, u32 registers) const {
  constexpr u64 kSharedUnit = 128;
  const u64 by_threads = threads_with(registers) / align_up(std::max(threads, 1U), kWarpSize);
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
