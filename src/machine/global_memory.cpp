#include "machine/global_memory.h"

#include <algorithm>

#include "support/simd.h"

namespace warpsan::machine {
namespace {

// An overrun by less than this cannot land in another object.
constexpr u64 kGap = u64{1} << 24;

}  // namespace

const Object& GlobalMemory::allocate(Object object) {
  u64& next = object.is_host_visible() ? next_host_address_ : next_device_address_;
  const u64 padded = object.size + kGatherSlack;
  Zeroed<u8> bytes = object.is_host_visible() ? map_zeroed(padded, next) : allocate_zeroed(padded);
  object.address = object.is_host_visible() ? reinterpret_cast<u64>(bytes.get()) : next;
  next += align_up(object.size, kGap) + kGap;
  allocated_bytes_ += object.size;

  Entry& entry = objects_[object.address];
  entry = {std::move(object), std::move(bytes)};
  const Object& placed = entry.object;
  for (u64 done = 0; done < placed.size;) {
    const u64 address = placed.address + done;
    const u64 length = std::min(placed.size - done, Region::kLargest - address % Region::kLargest);
    Region& region =
        regions_.try_emplace(address, placed, address, length, entry.bytes.get() + done).first->second;
    if (placed.kind != Object::Kind::kDevice) region.define_range(0, length);
    done += length;
  }
  return placed;
}

void GlobalMemory::free(u64 address, std::function<diag::Stack()> freed_at) {
  Entry& entry = objects_.at(address);
  regions_.erase(regions_.lower_bound(address), regions_.lower_bound(address + entry.object.size));
  entry.bytes.reset();
  entry.object.is_freed = true;
  entry.object.freed_at = std::move(freed_at);
  allocated_bytes_ -= entry.object.size;
}

Region* GlobalMemory::region_at(u64 address) {
  auto after = regions_.upper_bound(address);
  if (after == regions_.begin()) return nullptr;
  Region& region = (--after)->second;
  return address - region.address < region.size ? &region : nullptr;
}

const Object* GlobalMemory::object_near(u64 address) const {
  const auto after = objects_.upper_bound(address);
  if (after != objects_.begin()) {
    const Object& before = std::prev(after)->second.object;
    if (address - before.address < before.size + kGap / 2) return &before;
  }
  return after != objects_.end() && after->first - address <= kGap / 2 ? &after->second.object : nullptr;
}

}  // namespace warpsan::machine
