#include "engine/memory_calls.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <utility>
#include <vector>

#include "engine/host_stack.h"

namespace warpsan::engine {
namespace {

bool is_mapped_in_host(u64 address, u64 size) {
  const u64 offset = address % static_cast<u64>(getpagesize());
  return msync(reinterpret_cast<void*>(address - offset), offset + size, MS_ASYNC) == 0;
}

std::vector<u8> pack(Rows rows, Extent extent) {
  std::vector<u8> bytes(extent.width * extent.height);
  for (u64 row = 0; row < extent.height; ++row) {
    std::memcpy(&bytes[row * extent.width], reinterpret_cast<const void*>(rows.address + row * rows.pitch),
                extent.width);
  }
  return bytes;
}

}  // namespace

StatusOr<u64> MemoryCalls::allocate(const Call& call, u64 size, MemoryKind kind) {
  if (size == 0) return 0;
  const auto address = simulator_.allocate(size, kind, call.name, call.stack);
  if (!address) return refuse(Status::kOutOfMemory);
  if (kind != MemoryKind::kDevice) timeline_.note_host_visible_memory();
  owned_[*address] = {.kind = kind};
  return *address;
}

StatusOr<u64> MemoryCalls::allocate_stream_ordered(const Call& call, u64 size) {
  const auto address = allocate(call, size, MemoryKind::kDevice);
  if (address && *address != 0) owned_[*address].is_stream_ordered = true;
  return address;
}

Status MemoryCalls::free_device(const Call& call, u64 address) { return free(call, address, false); }

Status MemoryCalls::free_pinned(const Call& call, u64 address) { return free(call, address, true); }

Status MemoryCalls::free(const Call& call, u64 address, bool pinned) {
  if (address == 0) return Status::kSuccess;
  const auto entry = owned_.find(address);
  if (entry == owned_.end() || (entry->second.kind == MemoryKind::kPinned) != pinned) {
    return Status::kInvalidValue;
  }
  if (!entry->second.is_stream_ordered) {
    const Status waited = timeline_.wait_for(timeline_.order().all_work());
    if (waited != Status::kSuccess) return waited;
  }
  // Another thread may have freed it during the wait.
  if (owned_.erase(address) == 0) return Status::kInvalidValue;
  simulator_.free(address, call.stack);
  return Status::kSuccess;
}

Status MemoryCalls::free_in_stream(const Call& call, u64 address, u32 stream) {
  if (address == 0) return Status::kSuccess;
  const auto entry = owned_.find(address);
  if (entry == owned_.end() || entry->second.kind != MemoryKind::kDevice) return Status::kInvalidValue;
  owned_.erase(entry);
  timeline_.submit(stream, call, [this, address](const check::Operation& operation) {
    simulator_.free(address, operation.host_stack);
  });
  return Status::kSuccess;
}

void MemoryCalls::free_all(const Call& call) {
  for (const auto& [address, owned] : std::exchange(owned_, {})) simulator_.free(address, call.stack);
}

Status MemoryCalls::copy(const Call& call, Copy copy, u32 stream, Form form) {
  if (copy.extent.width == 0 || copy.extent.height == 0) return Status::kSuccess;
  if (copy.extent.width > copy.to.pitch || copy.extent.width > copy.from.pitch) return Status::kInvalidPitch;
  const auto to_place = locate(copy.to, copy.extent);
  const auto from_place = locate(copy.from, copy.extent);
  if (!to_place || !from_place) return Status::kInvalidValue;
  const Place to = *to_place;
  const Place from = *from_place;
  if ((copy.to_device && !to) || (copy.from_device && !from)) return Status::kInvalidValue;

  const bool is_staged_upload = !from && to == MemoryKind::kDevice;
  const bool is_within_device = from == MemoryKind::kDevice && to == MemoryKind::kDevice;
  const bool is_within_host = from.value_or(MemoryKind::kPinned) == MemoryKind::kPinned &&
                              to.value_or(MemoryKind::kPinned) == MemoryKind::kPinned;
  const bool waits_for_copy =
      !to || is_within_host || (form == Form::kSynchronous && !is_staged_upload && !is_within_device);

  // Such a call returns once the source has been staged, which may be before the bytes have arrived.
  if (form == Form::kSynchronous && is_staged_upload) {
    const Status waited = timeline_.wait_for(timeline_.order().past_of_next(stream));
    if (waited != Status::kSuccess) return waited;
  }
  std::vector<u8> staged;
  if (!from && !waits_for_copy && !timeline_.queue().has_run(timeline_.order().past_of_next(stream))) {
    staged = pack(copy.from, copy.extent);
  }

  auto action = [this, copy, to, from, bytes = std::move(staged)](const check::Operation& operation) {
    if (!is_still_there(operation, copy.to.address, to)) return;
    if (!is_still_there(operation, copy.from.address, from)) return;
    const Rows source =
        bytes.empty() ? copy.from : Rows{reinterpret_cast<u64>(bytes.data()), copy.extent.width};
    for (u64 row = 0; row < copy.extent.height; ++row) {
      simulator_.copy(operation, copy.to.address + row * copy.to.pitch, source.address + row * source.pitch,
                      copy.extent.width);
    }
  };
  const check::StreamClock done = timeline_.submit(stream, call, std::move(action));
  return waits_for_copy ? timeline_.wait_for(done) : Status::kSuccess;
}

Status MemoryCalls::fill(const Call& call, Rows to, Extent extent, u8 value, u32 stream, Form form) {
  if (extent.width == 0 || extent.height == 0) return Status::kSuccess;
  const Place place = locate(to, extent).value_or(std::nullopt);
  if (!place || (extent.height > 1 && extent.width > to.pitch)) return Status::kInvalidValue;

  const check::StreamClock done =
      timeline_.submit(stream, call, [this, to, extent, value, place](const check::Operation& operation) {
        if (!is_still_there(operation, to.address, place)) return;
        for (u64 row = 0; row < extent.height; ++row) {
          simulator_.fill(operation, to.address + row * to.pitch, value, extent.width);
        }
      });
  const bool waits = form == Form::kSynchronous && place == MemoryKind::kPinned;
  return waits ? timeline_.wait_for(done) : Status::kSuccess;
}

StatusOr<MemoryCalls::Place> MemoryCalls::locate(Rows rows, Extent extent) const {
  u64 size = 0;
  u64 end = 0;
  if (__builtin_mul_overflow(rows.pitch, extent.height - 1, &size) ||
      __builtin_add_overflow(size, extent.width, &size) || __builtin_add_overflow(rows.address, size, &end)) {
    return refuse(Status::kInvalidValue);
  }
  if (const auto allocation = simulator_.find_allocation(rows.address)) {
    if (end > allocation->address + allocation->size) return refuse(Status::kInvalidValue);
    return Place(allocation->kind);
  }
  if (simulator_.find_allocation(end - 1) || !is_mapped_in_host(rows.address, size)) {
    return refuse(Status::kInvalidValue);
  }
  return StatusOr<Place>(tl::in_place);
}

bool MemoryCalls::is_still_there(const check::Operation& operation, u64 address, Place place) {
  if (!place || simulator_.find_allocation(address)) return true;
  timeline_.report({.cause = diag::Gap::Cause::kProgramFailed,
                    .message = fmt::format(
                        "`{}` could not run: its memory was freed while it was still queued", operation.call),
                    .site = host_site(operation.host_stack, "queued here")});
  return false;
}

}  // namespace warpsan::engine
