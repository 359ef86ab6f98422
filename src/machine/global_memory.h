// The device's address space. Addresses are virtual and never reused, with a gap after each object.
#pragma once

#include <map>

#include "machine/region.h"

namespace warpsan::machine {

class GlobalMemory {
 public:
  // Chooses the address. Only `kDevice` memory starts undefined. Throws std::bad_alloc.
  const Object& allocate(Object object);
  void free(u64 address, std::function<diag::Stack()> freed_at);

  Region* region_at(u64 address);
  // The object, live or freed, that contains the address or lies closest to it within a gap.
  const Object* object_near(u64 address) const;
  u64 allocated_bytes() const { return allocated_bytes_; }

  template <typename Visit>
  void for_each_region(const Visit& visit) {
    for (auto& entry : regions_) visit(entry.second);
  }

 private:
  struct Entry {
    Object object;
    Zeroed<u8> bytes;
  };

  std::map<u64, Entry> objects_;
  std::map<u64, Region> regions_;
  u64 next_device_address_ = 0x2000'0000'0000;
  u64 next_host_address_ = 0x3000'0000'0000;
  u64 allocated_bytes_ = 0;
};

}  // namespace warpsan::machine
