// The part of Memory that copies and fills.
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "cuda/host_code.h"
#include "cuda/memory.h"

namespace warpsan::cuda {
namespace {

bool is_mapped_in_host(u64 address, u64 size) {
  const u64 offset = address % static_cast<u64>(getpagesize());
  return msync(reinterpret_cast<void*>(address - offset), offset + size, MS_ASYNC) == 0;
}

template <typename Visit>
void for_each_row(Extent extent, const Visit& visit) {
  for (u64 slice = 0; slice < extent.depth; ++slice) {
    for (u64 row = 0; row < extent.height; ++row) visit(row, slice);
  }
}

std::vector<u8> pack(Rows rows, Extent extent) {
  std::vector<u8> bytes;
  for_each_row(extent, [&](u64 row, u64 slice) {
    const auto* first = reinterpret_cast<const u8*>(rows.at(row, slice));
    bytes.insert(bytes.end(), first, first + extent.width);
  });
  return bytes;
}

enum class CopyWait : u8 {
  kNone,
  kForEarlierWork,  // the call returns once the source has been staged, which may be before the bytes arrive
  kForItsEnd,
};

// A side with no kind is pageable.
CopyWait wait_for_copy(const Copy& copy, std::optional<run::MemoryKind> to,
                       std::optional<run::MemoryKind> from, CallMode mode) {
  using run::MemoryKind;
  if (mode == CallMode::kSynchronous) {
    if (to != MemoryKind::kDevice) return CopyWait::kForItsEnd;
    if (!from) return CopyWait::kForEarlierWork;
    return from == MemoryKind::kDevice ? CopyWait::kNone : CopyWait::kForItsEnd;
  }
  // The driver treats managed memory as pageable where the caller says that it is the host's.
  const bool is_to_pageable = !to || (to == MemoryKind::kManaged && copy.to_host);
  const bool is_from_managed_host = from == MemoryKind::kManaged && copy.from_host;
  const bool is_from_host = !from || from == MemoryKind::kPinned || is_from_managed_host;
  if (is_to_pageable || (is_from_host && to == MemoryKind::kPinned)) return CopyWait::kForItsEnd;
  return is_from_managed_host ? CopyWait::kForEarlierWork : CopyWait::kNone;
}

}  // namespace

StatusOr<Memory::Route> Memory::route_of(const Copy& copy) const {
  if (copy.extent.width > copy.to.pitch || copy.extent.width > copy.from.pitch) {
    return refuse(Status::kInvalidPitch);
  }
  const auto to = locate(copy.to, copy.extent);
  const auto from = locate(copy.from, copy.extent);
  if (!to || !from || (copy.to_device && !*to) || (copy.from_device && !*from)) {
    return refuse(Status::kInvalidValue);
  }
  return Route{*to, *from};
}

Action Memory::copying(const Copy& copy, Route route, std::vector<u8> staged) {
  return [this, copy, route, bytes = std::move(staged)](const order::Operation& operation) {
    if (!is_still_there(operation, copy.to.address, route.to, true)) return;
    if (!is_still_there(operation, copy.from.address, route.from, false)) return;
    const Extent extent = copy.extent;
    const Rows packed{reinterpret_cast<u64>(bytes.data()), extent.width, extent.width * extent.height};
    const Rows from = bytes.empty() ? copy.from : packed;
    for_each_row(extent, [&](u64 row, u64 slice) {
      simulator_.copy(operation, copy.to.at(row, slice), from.at(row, slice), extent.width);
    });
  };
}

Action Memory::copying_in_place(const Copy& copy, Route route, const std::vector<u8>& staged) {
  const auto borrow = [&](Rows rows, bool is_pageable) -> BorrowedMemory::Loan {
    if (!is_pageable && !host_code_.is_registered(rows.address)) return nullptr;
    return std::make_shared<const host::Lifetime>(host::Range::of(rows.address, copy.extent.width));
  };
  const BorrowedMemory::Loan to = borrow(copy.to, !route.to);
  const BorrowedMemory::Loan from = staged.empty() ? borrow(copy.from, !route.from) : nullptr;
  return [this, copy, route, to, from,
          action = copying(copy, route, staged)](const order::Operation& operation) {
    if (to != nullptr && !borrowed_.use(operation, to, true)) return;
    if (from == nullptr || borrowed_.use(operation, from, false)) return action(operation);
    // Zeros take the place of a source that is gone, so that the one fault has one finding.
    copying(copy, route,
            std::vector<u8>(copy.extent.width * copy.extent.height * copy.extent.depth))(operation);
  };
}

StatusOr<Work> Memory::plan(const Copy& copy) {
  if (copy.extent.is_empty()) return Work{};
  return route_of(copy).map([&](Route route) -> Work { return copying_in_place(copy, route, {}); });
}

StatusOr<Work> Memory::plan_read(u32& to, u64 from) {
  const Copy copy = Copy::of_bytes(reinterpret_cast<u64>(&to), from, sizeof to);
  return route_of(copy).map([&](Route route) -> Work { return copying(copy, route, {}); });
}

Status Memory::copy_batch(const Call& call, const std::vector<BatchedCopy>& copies, u32 stream) {
  std::vector<Action> actions;
  for (const auto& [copy, reads_during_call] : copies) {
    if (copy.extent.is_empty()) continue;
    const StatusOr<Route> route = route_of(copy);
    if (!route) return route.error();
    if (reads_during_call && route->from != run::MemoryKind::kDevice) {
      host_code_.check_read(host::Range::of(copy.from.address, copy.extent.width), call.name);
      actions.push_back(copying_in_place(copy, {route->to, std::nullopt}, pack(copy.from, copy.extent)));
    } else {
      actions.push_back(copying_in_place(copy, *route, {}));
    }
  }
  for (Action& action : actions) timeline_.submit(stream, call, std::move(action));
  return Status::kSuccess;
}

Status Memory::copy(const Call& call, const Copy& copy, u32 stream, CallMode mode) {
  if (copy.extent.is_empty()) return Status::kSuccess;
  const StatusOr<Route> route = route_of(copy);
  if (!route) return route.error();
  const CopyWait wait = wait_for_copy(copy, route->to, route->from, mode);
  const bool waits_for_copy = wait == CopyWait::kForItsEnd;
  if (wait == CopyWait::kForEarlierWork) {
    const Status waited = timeline_.wait_for(timeline_.order().predecessors_in(stream), call.name);
    if (waited != Status::kSuccess) return waited;
  }
  std::vector<u8> staged;
  if (!route->from && !waits_for_copy &&
      !timeline_.queue().has_run(timeline_.order().predecessors_in(stream))) {
    staged = pack(copy.from, copy.extent);
  }

  const order::Completion done = timeline_.submit(stream, call, copying(copy, *route, std::move(staged)));
  return waits_for_copy ? timeline_.wait_for({done}, call.name) : Status::kSuccess;
}

StatusOr<Work> Memory::plan(const Fill& fill) {
  if (fill.extent.is_empty()) return Work{};
  const Location location = locate(fill.to, fill.extent).value_or(std::nullopt);
  const bool is_aligned =
      (fill.to.address | (fill.extent.height > 1 ? fill.to.pitch : 0)) % fill.value.bytes == 0;
  if (!location || !is_aligned || (fill.extent.height > 1 && fill.extent.width > fill.to.pitch)) {
    return refuse(Status::kInvalidValue);
  }
  return [this, fill, location](const order::Operation& operation) {
    if (!is_still_there(operation, fill.to.address, location, true)) return;
    for_each_row(fill.extent, [&](u64 row, u64 slice) {
      simulator_.fill(operation, fill.to.at(row, slice), fill.value, fill.extent.width);
    });
  };
}

Status Memory::fill(const Call& call, const Fill& fill, u32 stream, CallMode mode) {
  StatusOr<Work> work = plan(fill);
  if (!work || fill.extent.is_empty()) return status_of(work);
  const bool waits =
      mode == CallMode::kSynchronous && *locate(fill.to, fill.extent) != run::MemoryKind::kDevice;
  const order::Completion done = timeline_.submit(stream, call, std::move(*work));
  return waits ? timeline_.wait_for({done}, call.name) : Status::kSuccess;
}

StatusOr<Memory::Location> Memory::locate(Rows rows, Extent extent) const {
  using Wide = unsigned __int128;
  constexpr u64 kLargest = u64{1} << 48;
  if (std::max({extent.width, extent.height, extent.depth}) > kLargest) return refuse(Status::kInvalidValue);
  const Wide end = Wide{rows.pitch} * (extent.height - 1) + Wide{rows.slice_pitch} * (extent.depth - 1) +
                   extent.width + rows.address;
  const auto size = static_cast<u64>(end - rows.address);
  if (end >> 64 != 0) return refuse(Status::kInvalidValue);

  // What a stream allocates may not be there yet.
  if (auto reserved = reserved_sizes_.upper_bound(rows.address); reserved != reserved_sizes_.begin()) {
    --reserved;
    if (end <= reserved->first + reserved->second) return Location(run::MemoryKind::kDevice);
  }
  if (const auto allocation = simulator_.find_allocation(rows.address)) {
    if (allocation->is_on_heap || end > allocation->address + allocation->size)
      return refuse(Status::kInvalidValue);
    return Location(allocation->kind);
  }
  if (simulator_.find_allocation(end - 1) || !is_mapped_in_host(rows.address, size)) {
    return refuse(Status::kInvalidValue);
  }
  return StatusOr<Location>(tl::in_place);
}

bool Memory::is_still_there(const order::Operation& operation, u64 address, Location location, bool writes) {
  if (!location || simulator_.find_allocation(address)) return true;
  if (location != run::MemoryKind::kDevice) {
    run::HostMemory& memory = simulator_.host_memory();
    memory.report_gone(operation, writes, memory.release_of(address));
    return false;
  }
  timeline_.report(
      {.cause = report::Gap::Cause::kProgramFailed,
       .message = fmt::format("`{}` could not run: its memory had been freed, or was not allocated yet",
                              operation.call),
       .site = source::host_site(operation.host_stack, "queued here")});
  return false;
}

}  // namespace warpsan::cuda
