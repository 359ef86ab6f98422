// The simulator's side of pinned and managed memory, for the code that watches the host's use of it.
#pragma once

#include <functional>
#include <vector>

#include "order/host_footprint.h"
#include "run/simulator.h"

namespace warpsan::run {

class CheckedDevice;

// It lies within one allocation.
struct HostAccess {
  enum class Kind : u8 { kRead, kWrite, kAtomic };

  Kind kind = Kind::kRead;
  u64 address = 0;
  u64 size = 0;
  // For a single load, it has memory's bytes, and gets those that the load is to see. For a write, the new
  // bytes if they are known; for an atomic, if it is an addition. Otherwise null.
  u8* bytes = nullptr;
  bool is_remembered = false;  // for work that has been issued and has yet to run
};

class HostMemory {
 public:
  explicit HostMemory(CheckedDevice& device) : device_(device) {}

  void call_before_work(std::function<void()> function);
  // Those of the work that has run since the last call.
  std::vector<order::HostFootprint> take_footprints();
  bool has_running_launch() const;

  std::vector<Allocation> allocations() const;
  // Where the device has the byte. That is never protected, unless the memory is registered.
  u8* device_view(u64 address);

  // See check::HostRaces for these.
  bool is_clear(const order::Operation& operation, const HostAccess& access);
  // Returns whether it is an error.
  bool check(const order::Operation& operation, const HostAccess& access);
  void note_wait(u64 allocation);
  void acquire_all(const order::Operation& operation, u64 allocation);

  // Where pinned or managed memory was freed.
  order::HostStack release_of(u64 address) const;
  // `release` is empty for a local variable.
  void report_gone(const order::Operation& copy, bool writes, const order::HostStack& release);

 private:
  template <typename Visit>
  void for_each_region(u64 address, u64 size, const Visit& visit);

  CheckedDevice& device_;
  u64 gone_count_ = 0;
};

}  // namespace warpsan::run
