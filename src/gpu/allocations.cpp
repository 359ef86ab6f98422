#include "gpu/allocations.h"

#include <algorithm>

namespace warpsan::gpu {
namespace {

constexpr size_t kMostFreed = 256;

bool overlaps(const Object& object, u64 address, u64 bytes) {
  return object.address < address + bytes && address < object.address + object.size;
}

}  // namespace

Object Allocations::take(u64 address) {
  Object object = std::move(live_.extract(address).mapped().object);
  bytes_ -= object.size;
  ++version_;
  return object;
}

void Allocations::add(Object object, const void* owner) {
  if (object.size == 0) return;
  for (const Object* old : within(object.address, object.size)) take(old->address);
  std::erase_if(freed_, [&](const Object& old) { return overlaps(old, object.address, object.size); });
  bytes_ += object.size;
  ++version_;
  const u64 address = object.address;
  live_[address] = {std::move(object), owner};
}

bool Allocations::adopt(u64 address) {
  CUdeviceptr base = 0;
  size_t bytes = 0;
  if (address == 0 || knows(address, 1) ||
      WARPSAN_REAL(cuMemGetAddressRange)(&base, &bytes, address) != CUDA_SUCCESS || knows(base, bytes))
    return false;
  // The host may be able to write it, for all that is known.
  add({Object::Kind::kPinned, base, bytes, "another interface", [] { return source::Stack(); }},
      present_context());
  return true;
}

std::vector<Allocations::Entry> Allocations::free(u64 address, u64 bytes, const order::HostStack& freed_at) {
  std::vector<Entry> entries;
  for (const Object* object : within(address, bytes)) {
    if (object->address < address || !object->is_allocation()) continue;
    entries.push_back(live_.at(object->address));
    Object& freed = freed_.emplace_back(take(object->address));
    freed.is_freed = true;
    freed.freed_at = freed_at;
    if (freed_.size() > kMostFreed) freed_.pop_front();
  }
  return entries;
}

void Allocations::forget_those_of(const void* owner) {
  for (const Object* object : all()) {
    if (live_.at(object->address).owner == owner) take(object->address);
  }
}

std::vector<const Object*> Allocations::within(u64 address, u64 bytes) const {
  std::vector<const Object*> objects;
  auto each = live_.upper_bound(address);
  if (each != live_.begin()) --each;
  for (; each != live_.end() && each->first < address + bytes; ++each) {
    if (overlaps(each->second.object, address, bytes)) objects.push_back(&each->second.object);
  }
  return objects;
}

bool Allocations::knows(u64 address, u64 bytes) const {
  return !within(address, bytes).empty() ||
         std::ranges::any_of(freed_, [&](const Object& old) { return overlaps(old, address, bytes); });
}

bool Allocations::is_far_from_all(u64 address) const {
  constexpr u64 kNear = 4096;
  return !knows(address - std::min(address, kNear), 2 * kNear);
}

}  // namespace warpsan::gpu
