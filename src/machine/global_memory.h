// The device's address space. Addresses are virtual and never reused, with a gap after each object.
#pragma once

#include <map>

#include "machine/region.h"

namespace warpsan::machine {

class GlobalMemory;

// Memory that does not change, from which other address spaces copy objects. Any worker may call it.
class MemorySource {
 public:
  virtual ~MemorySource() = default;

  virtual const GlobalMemory& original() const = 0;
  // Of one of the original's live objects, with kGatherSlack more. Throws std::bad_alloc.
  virtual Zeroed<u8> copy_bytes(const Object& object) = 0;
};

class GlobalMemory {
 public:
  GlobalMemory() = default;
  // Has all that the source has, but copies an object only when it is first touched. Since a lookup may then
  // change it, only one thread may use it.
  explicit GlobalMemory(MemorySource& origin);

  // Chooses the address. Only `kDevice` memory starts undefined. Throws std::bad_alloc.
  const Object& allocate(Object object);
  // For memory of the host's own, at the object's address. It has kGatherSlack readable bytes after it.
  void adopt(Object object);
  // Puts an object of another device, live or freed, at the address that it had there. The host cannot reach
  // it.
  void place(const Object& object);
  // Gives a freed object of the device fresh memory at its old address.
  void revive(u64 address);
  void free(u64 address, std::function<source::Stack()> freed_at);
  // Running launches may still point into the memory, so it is kept until `release_kernel_frees`.
  void free_in_kernel(u64 address, std::function<source::Stack()> freed_at);
  void release_kernel_frees();

  Region* region_at(u64 address);
  // The object, live or freed, that contains the address or lies closest to it within a gap.
  const Object* object_near(u64 address) const;
  // The object, live or freed, that contains the address, for its label or its pools to be changed.
  Object* object_to_annotate(u64 address);
  // Of a live object.
  std::span<const u8> bytes_of(const Object& object) const;
  u64 allocated_bytes() const { return allocated_bytes_; }
  u64 next_device_address() const { return next_device_address_; }

  template <typename Visit>
  void for_each_region(const Visit& visit) {
    for (auto& entry : regions_) visit(entry.second);
  }

  template <typename Visit>
  void for_each_region(const Visit& visit) const {
    for (const auto& entry : regions_) visit(entry.second);
  }

  // Live or freed, by address.
  template <typename Visit>
  void for_each_object(const Visit& visit) const {
    for (const auto& entry : objects_) visit(entry.second.object);
  }

 private:
  struct Entry {
    Object object;
    Zeroed<u8> bytes;
    Zeroed<u8> host_view;  // of the same pages, at the object's address; the device does not go through it
  };

  using Objects = std::map<u64, Entry>;
  using Regions = std::map<u64, Region>;

  static constexpr u64 kFirstDeviceAddress = 0x2000'0000'0000;
  static constexpr u64 kFirstHostAddress = 0x3000'0000'0000;

  Region* copy_from_source(u64 address);
  u64 take_device_address(u64 size);
  const Object& add(Object object, Zeroed<u8> bytes);
  void share_with_host(const Object& object);
  void add_regions(const Object& object, u8* bytes);

  MemorySource* source_ = nullptr;
  Objects objects_;
  Regions regions_;
  std::vector<Objects::node_type> replaced_objects_;  // which reports may still name
  std::vector<Regions::node_type> kernel_freed_regions_;
  std::vector<Zeroed<u8>> kernel_freed_bytes_;
  u64 next_device_address_ = kFirstDeviceAddress;
  u64 next_host_address_ = kFirstHostAddress;
  u64 allocated_bytes_ = 0;
};

}  // namespace warpsan::machine
