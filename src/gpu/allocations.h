// The memory that the program's kernels may use, as the driver has handed it out.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "gpu/real_driver.h"
#include "machine/async/tensor_map.h"
#include "machine/region.h"
#include "order/operation.h"

namespace warpsan::gpu {

using machine::Object;

class Allocations {
 public:
  struct Entry {
    Object object;
    const void* owner = nullptr;
  };

  // It replaces any that it overlaps. It goes when its owner does: a context, or a module in one.
  void add(Object object, const void* owner);
  // Memory from an interface that is not watched, such as that of graphics, shows when a kernel first uses
  // it. Says whether the driver knows of such memory at the address.
  bool adopt(u64 address);
  // Those that begin in the range. Gives them as they were.
  std::vector<Entry> free(u64 address, u64 bytes, const order::HostStack& freed_at);
  void forget_those_of(const void* owner);

  // The live ones that overlap the range.
  std::vector<const Object*> within(u64 address, u64 bytes) const;
  std::vector<const Object*> all() const { return within(0, ~u64{0}); }
  // The latest, where nothing lives now.
  const std::deque<Object>& freed() const { return freed_; }

  // If not, an access there is more likely an overrun than a use of other memory.
  bool is_far_from_all(u64 address) const;

  u64 count() const { return live_.size(); }
  u64 bytes() const { return bytes_; }
  u64 version() const { return version_; }  // grows with each change

  // By the driver's encoding, which the machine cannot read.
  std::map<std::string, machine::TensorMap, std::less<>> tensor_maps;

 private:
  Object take(u64 address);
  // Whether a live or a freed one overlaps the range.
  bool knows(u64 address, u64 bytes) const;

  std::map<u64, Entry> live_;
  std::deque<Object> freed_;
  u64 bytes_ = 0;
  u64 version_ = 1;
};

}  // namespace warpsan::gpu
