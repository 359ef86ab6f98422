// The modelled device.
#pragma once

#include <string_view>

#include "support/settings.h"

namespace warpsan::machine {

inline constexpr u64 kUsualHeapLimit = 8 << 20;

struct DeviceModel {
  std::string_view name;
  u32 architecture = 0;
  u32 multiprocessors = 0;
  u32 max_threads_per_block = 1024;
  u32 max_threads_per_multiprocessor = 0;
  u32 max_blocks_per_multiprocessor = 0;
  u32 shared_bytes_per_multiprocessor = 0;
  u32 shared_bytes_per_block = 48 * 1024;
  u32 shared_bytes_per_block_opt_in = 0;
  u32 reserved_shared_bytes_per_block = 0;
  u64 memory_bytes = 0;
  u32 registers_per_multiprocessor = 64 * 1024;

  bool has_clusters() const { return architecture >= 90; }
  // How many such blocks one multiprocessor holds at once.
  u32 blocks_per_multiprocessor(u32 threads, u64 shared_bytes, u32 registers) const;
  // How many threads with so many registers each it has room for. 0 registers limit nothing.
  u32 threads_with(u32 registers) const;
  // The most that each thread of a block of this size can have.
  u32 registers_for(u32 threads) const;
};

DeviceModel model_for(const Settings& settings);

}  // namespace warpsan::machine
