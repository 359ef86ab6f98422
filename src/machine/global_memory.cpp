#include "machine/global_memory.h"

#include <algorithm>
#include <utility>

#include "support/simd.h"

namespace warpsan::machine {
namespace {

// An overrun by less than this cannot land in another object.
constexpr u64 kGap = u64{1} << 24;

}  // namespace

GlobalMemory::GlobalMemory(MemorySource& origin)
    : source_(&origin), next_device_address_(origin.original().next_device_address_) {}

Region* GlobalMemory::copy_from_source(u64 address) {
  const GlobalMemory& original = source_->original();
  const Object* const object = original.object_near(address);
  if (object == nullptr || object->is_freed || address - object->address >= object->size) return nullptr;
  if (objects_.contains(object->address)) return nullptr;  // freed here
  Entry& entry = objects_[object->address] = {*object, source_->copy_bytes(*object)};
  add_regions(entry.object, entry.bytes.get());
  for (auto each = regions_.find(object->address);
       each != regions_.end() && each->second.object == &entry.object; ++each)
    each->second.copy_definedness(original.regions_.at(each->first));
  return region_at(address);
}

std::span<const u8> GlobalMemory::bytes_of(const Object& object) const {
  return {regions_.at(object.address).data, object.size};
}

u64 GlobalMemory::take_device_address(u64 size) {
  // Programs may count on addresses of 48 bits, so those are used up first. No host address has more than 56.
  constexpr u64 kBeyondTheHost = u64{1} << 56;
  const u64 room = align_up(size, kGap) + kGap;
  if (next_device_address_ < kBeyondTheHost && next_device_address_ + room > kFirstHostAddress) {
    next_device_address_ = kBeyondTheHost;
  }
  return std::exchange(next_device_address_, next_device_address_ + room);
}

const Object& GlobalMemory::allocate(Object object) {
  const u64 padded = object.size + kGatherSlack;
  if (!object.is_host_visible()) {
    Zeroed<u8> bytes = allocate_zeroed(padded);
    object.address = take_device_address(object.size);
    return add(std::move(object), std::move(bytes));
  }
  auto [host_view, bytes] = map_zeroed_twice(padded, next_host_address_);
  next_host_address_ += align_up(object.size, kGap) + kGap;
  object.address = reinterpret_cast<u64>(host_view.get());
  const Object& added = add(std::move(object), std::move(bytes));
  objects_.at(added.address).host_view = std::move(host_view);
  share_with_host(added);
  return added;
}

void GlobalMemory::adopt(Object object) { share_with_host(add(std::move(object), nullptr)); }

void GlobalMemory::share_with_host(const Object& object) {
  for (auto each = regions_.find(object.address); each != regions_.end() && each->second.object == &object;
       ++each)
    each->second.earlier_values = std::make_unique<EarlierValues>(each->second.size);
}

void GlobalMemory::place(const Object& object) {
  if (!object.is_host_visible())
    next_device_address_ =
        std::max(next_device_address_, align_up(object.address + object.size, kGap) + kGap);
  if (object.is_freed) {
    objects_[object.address].object = object;
  } else {
    add(object, allocate_zeroed(object.size + kGatherSlack));
  }
}

const Object& GlobalMemory::add(Object object, Zeroed<u8> bytes) {
  // The host may use an address again.
  for (auto old = objects_.lower_bound(object.address);
       old != objects_.end() && old->first < object.address + object.size;) {
    replaced_objects_.push_back(objects_.extract(old++));
  }
  Entry& entry = objects_[object.address];
  entry = {std::move(object), std::move(bytes)};
  add_regions(entry.object, entry.bytes ? entry.bytes.get() : reinterpret_cast<u8*>(entry.object.address));
  return entry.object;
}

void GlobalMemory::revive(u64 address) {
  Entry& entry = objects_.at(address);
  entry.bytes = allocate_zeroed(entry.object.size + kGatherSlack);
  entry.object.is_freed = false;
  add_regions(entry.object, entry.bytes.get());
}

void GlobalMemory::add_regions(const Object& object, u8* bytes) {
  allocated_bytes_ += object.size;
  for (u64 done = 0; done < object.size;) {
    const u64 address = object.address + done;
    const u64 length = std::min(object.size - done, Region::kLargest - address % Region::kLargest);
    Region& region = regions_.try_emplace(address, object, address, length, bytes + done).first->second;
    if (object.kind != Object::Kind::kDevice) region.define_range(0, length);
    done += length;
  }
}

void GlobalMemory::free_in_kernel(u64 address, std::function<source::Stack()> freed_at) {
  Entry& entry = objects_.at(region_at(address)->address);
  while (region_at(address) != nullptr) {
    kernel_freed_regions_.push_back(
        regions_.extract(std::prev(regions_.lower_bound(address + entry.object.size))));
  }
  kernel_freed_bytes_.push_back(std::move(entry.bytes));
  free(address, std::move(freed_at));
}

void GlobalMemory::release_kernel_frees() {
  kernel_freed_regions_.clear();
  kernel_freed_bytes_.clear();
}

void GlobalMemory::free(u64 address, std::function<source::Stack()> freed_at) {
  Entry& entry = objects_.at(address);
  regions_.erase(regions_.lower_bound(address), regions_.lower_bound(address + entry.object.size));
  entry.bytes.reset();
  entry.host_view.reset();
  entry.object.is_freed = true;
  entry.object.freed_at = std::move(freed_at);
  allocated_bytes_ -= entry.object.size;
}

Region* GlobalMemory::region_at(u64 address) {
  auto after = regions_.upper_bound(address);
  if (after != regions_.begin()) {
    Region& region = (--after)->second;
    if (address - region.address < region.size) return &region;
  }
  return source_ != nullptr ? copy_from_source(address) : nullptr;
}

Object* GlobalMemory::object_to_annotate(u64 address) {
  const auto after = objects_.upper_bound(address);
  if (after == objects_.begin()) return nullptr;
  Object& object = std::prev(after)->second.object;
  return address - object.address < object.size ? &object : nullptr;
}

const Object* GlobalMemory::object_near(u64 address) const {
  const auto after = objects_.upper_bound(address);
  if (after != objects_.begin()) {
    const Object& before = std::prev(after)->second.object;
    if (address - before.address < before.size + kGap / 2) return &before;
  }
  if (after != objects_.end() && after->first - address <= kGap / 2) return &after->second.object;
  return source_ != nullptr ? source_->original().object_near(address) : nullptr;
}

}  // namespace warpsan::machine
