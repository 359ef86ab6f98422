// A GPU: its model, its primary context and its memory pools.
//
// The primary context is shared by all who retain it, the runtime among them. Its handle never changes, and
// it is active from a retain until a reset or the last release. CUDA Driver API, "Primary Context
// Management".
#pragma once

#include <map>

#include "cuda/context.h"
#include "machine/device.h"

namespace warpsan::cuda {

// Memory is never reused, so pools differ only in their attributes.
struct Pools {
  using Attributes = std::map<u32, u64>;  // by CUDA's numbers

  static constexpr u64 kDefault = 2;

  std::map<u64, Attributes> attributes{{kDefault, {}}};  // by handle
  u64 current = kDefault;
  u64 last_handle = kDefault;
};

class Device {
 public:
  Device(System& system, int ordinal, const machine::DeviceModel& model);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  System& system() { return system_; }
  int ordinal() const { return ordinal_; }
  const machine::DeviceModel& model() const { return model_; }
  u64 free_bytes() const;
  Pools& pools() { return pools_; }

  Context& primary() { return primary_; }
  Context& retain_primary();
  // The runtime holds one reference, however often it asks.
  Context& retain_primary_for_runtime();
  Status release_primary(const Call& call);

 private:
  System& system_;
  int ordinal_;
  const machine::DeviceModel& model_;
  Pools pools_;
  Context& primary_;
  u64 references_ = 0;
  bool is_held_by_runtime_ = false;
};

}  // namespace warpsan::cuda
