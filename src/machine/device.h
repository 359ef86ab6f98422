// The modelled device: an H100.
#pragma once

#include "support/integers.h"

namespace warpsan::machine {

struct DeviceModel {
  u32 architecture = 90;
  u32 multiprocessors = 132;
  u32 max_threads_per_block = 1024;
  u32 max_threads_per_multiprocessor = 2048;
  u32 max_blocks_per_multiprocessor = 32;
  u32 shared_bytes_per_multiprocessor = 228 * 1024;
  u32 shared_bytes_per_block = 48 * 1024;
  u32 shared_bytes_per_block_opt_in = 227 * 1024;
  u32 reserved_shared_bytes_per_block = 1024;
  u64 memory_bytes = u64{80} << 30;

  // How many such blocks one multiprocessor holds at once. Registers are not counted: PTX does not fix them.
  u32 blocks_per_multiprocessor(u32 threads, u64 shared_bytes) const;
};

}  // namespace warpsan::machine
