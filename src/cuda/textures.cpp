#include "cuda/textures.h"

#include <algorithm>
#include <bit>

namespace warpsan::cuda {

StatusOr<u64> Textures::allocate_array(Context& owner, const Call& call, Array array) {
  constexpr u64 kLongestSide = 1 << 17;
  if (array.extent[0] == 0 || std::ranges::max(array.extent) > kLongestSide)
    return refuse(Status::kInvalidValue);
  machine::Picture& picture = array.picture;
  for (u32 axis = 0; axis < 3; ++axis) picture.size[axis] = std::max<u64>(array.extent[axis], 1);
  picture.pitch = u64{picture.size[0]} * array.format.bytes();
  const u64 size = picture.pitch * picture.size[1] * picture.size[2];
  return memory_.allocate_device(owner, call, size).map([&](u64 address) {
    picture.address = address;
    arrays_[next_handle_] = array;
    owners_[next_handle_] = &owner;
    return next_handle_++;
  });
}

StatusOr<Array> Textures::find_array(u64 handle) const {
  const auto entry = arrays_.find(handle);
  if (entry == arrays_.end()) return refuse(Status::kInvalidHandle);
  return entry->second;
}

Status Textures::free_array(const Call& call, u64 handle) {
  if (handle == 0) return Status::kSuccess;
  const auto entry = arrays_.extract(handle);
  if (!entry) return Status::kInvalidHandle;
  owners_.erase(handle);
  return memory_.free_device(call, entry.mapped().picture.address);
}

StatusOr<u64> Textures::allocate_mipmap(Context& owner, const Call& call, Array finest, u32 levels,
                                        bool halves_depth) {
  const std::span<u64> halved = std::span(finest.extent).first(halves_depth ? 3 : 2);
  levels = std::clamp<u32>(levels, 1, std::bit_width(std::ranges::max(halved) | 1));
  std::vector<u64> arrays;
  while (arrays.size() < levels) {
    const StatusOr<u64> array = allocate_array(owner, call, finest);
    if (!array) return array;
    arrays.push_back(*array);
    for (u64& side : halved) side = side > 1 ? side / 2 : side;
  }
  mipmaps_[next_handle_] = std::move(arrays);
  owners_[next_handle_] = &owner;
  return next_handle_++;
}

StatusOr<std::vector<u64>> Textures::find_mipmap(u64 handle) const {
  const auto entry = mipmaps_.find(handle);
  if (entry == mipmaps_.end()) return refuse(Status::kInvalidHandle);
  return entry->second;
}

Status Textures::free_mipmap(const Call& call, u64 handle) {
  if (handle == 0) return Status::kSuccess;
  const auto entry = mipmaps_.extract(handle);
  if (!entry) return Status::kInvalidHandle;
  owners_.erase(handle);
  for (const u64 array : entry.mapped()) {
    if (const Status freed = free_array(call, array); freed != Status::kSuccess) return freed;
  }
  return Status::kSuccess;
}

u64 Textures::create_object(const Context& owner, machine::Texture texture) {
  simulator_.textures()[next_object_] = std::move(texture);
  owners_[next_object_] = &owner;
  return next_object_++;
}

Status Textures::destroy_object(u64 handle) {
  if (!simulator_.textures().contains(handle)) return handle == 0 ? Status::kSuccess : Status::kInvalidValue;
  // Launches that are still queued may go on using it.
  if (!timeline_.queue().is_empty()) return Status::kSuccess;
  simulator_.textures().erase(handle);
  owners_.erase(handle);
  return Status::kSuccess;
}

void Textures::forget_those_of(const Context& owner) {
  for (const auto& [handle, context] : owners_) {
    if (context != &owner) continue;
    arrays_.erase(handle);
    mipmaps_.erase(handle);
    simulator_.textures().erase(handle);
  }
  std::erase_if(owners_, [&](const auto& entry) { return entry.second == &owner; });
}

}  // namespace warpsan::cuda
