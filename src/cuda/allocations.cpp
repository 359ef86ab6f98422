// The part of MemoryCalls that allocates and frees.
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <utility>

#include "cuda/memory_calls.h"
#include "source/host_stack.h"
#include "support/simd.h"

namespace warpsan::cuda {
namespace {

constexpr u64 kWidestAccess = 16;

u64 aligned_start(u64 address) { return address - address % kWidestAccess; }

// Vector loads run a little past the bytes that they want.
bool make_readable(u64 address) {
  const auto page_bytes = static_cast<u64>(getpagesize());
  void* page = reinterpret_cast<void*>(address - address % page_bytes);
  u8 byte = 0;
  const iovec to{&byte, 1};
  const iovec from{page, 1};
  return mmap(page, page_bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) ==
             page ||
         process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1;
}

}  // namespace

StatusOr<u64> MemoryCalls::allocate(const Call& call, u64 size, run::MemoryKind kind, u32 flags) {
  if (size == 0) return 0;
  const auto address = simulator_.allocate(size, kind, call.name, call.stack);
  if (!address) return refuse(Status::kOutOfMemory);
  if (kind != run::MemoryKind::kDevice) timeline_.note_host_visible_memory();
  owned_[*address] = {.kind = kind, .flags = flags};
  return *address;
}

Status MemoryCalls::free_device(const Call& call, u64 address) {
  if (address == 0) return Status::kSuccess;
  const auto entry = owned_.find(address);
  const bool fits = entry != owned_.end() && entry->second.kind != run::MemoryKind::kPinned;
  return fits ? free(call, address) : Status::kInvalidValue;
}

Status MemoryCalls::free_pinned(const Call& call, u64 address) {
  if (address == 0) return Status::kSuccess;
  const auto entry = owned_.find(address);
  const bool fits =
      entry != owned_.end() && entry->second.kind == run::MemoryKind::kPinned && !entry->second.is_registered;
  return fits ? free(call, address) : Status::kInvalidValue;
}

// Freeing a pool's memory waits for nothing, so it is ordered only after what the host has seen.
Status MemoryCalls::free_at_once(const Call& call, u64 address) {
  order::StreamOrder& order = timeline_.order();
  const u32 stream = order.open("the host", order::StreamOrder::Kind::kHost);
  const Status freed = free_in_stream(call, address, stream);
  const order::StreamClock done = order.work_of(stream);
  order.close(stream);
  return freed == Status::kSuccess ? timeline_.wait_for(done) : freed;
}

Status MemoryCalls::free(const Call& call, u64 address) {
  // An allocation that is still queued has to be made first.
  if (owned_.at(address).pool != 0 && simulator_.find_allocation(address)) return free_at_once(call, address);
  const Status waited = timeline_.wait_for(timeline_.order().all_work());
  if (waited != Status::kSuccess) return waited;
  // Another thread may have freed it during the wait.
  if (owned_.erase(address) == 0) return Status::kInvalidValue;
  simulator_.free(address, call.stack);
  return Status::kSuccess;
}

void MemoryCalls::free_all(const Call& call) {
  for (const auto& [address, owned] : std::exchange(owned_, {})) {
    if (simulator_.find_allocation(address)) simulator_.free(address, call.stack);
  }
}

Status MemoryCalls::register_host(const Call& call, u64 address, u64 size, u32 flags) {
  if (address == 0 || size == 0 || address + size < address) return Status::kInvalidValue;
  const u64 start = aligned_start(address);
  const auto next = owned_.lower_bound(start);
  if (simulator_.find_allocation(start) || (next != owned_.end() && next->first < address + size)) {
    return Status::kAlreadyRegistered;
  }
  if (!locate({address}, {size})) return Status::kInvalidValue;
  if (!make_readable(address + size + kGatherSlack)) {
    timeline_.report({.cause = report::Gap::Cause::kUnsupported,
                      .message = "memory that ends at a protected page cannot be registered",
                      .site = source::host_site(call.stack, "called here"),
                      .help = {"leave a page of ordinary memory after it, or use `cudaMallocHost`"}});
    return Status::kNotSupported;
  }
  simulator_.adopt(start, address + size - start, call.name, call.stack);
  timeline_.note_host_visible_memory();
  owned_[start] = {.kind = run::MemoryKind::kPinned, .flags = flags, .is_registered = true};
  return Status::kSuccess;
}

Status MemoryCalls::unregister_host(const Call& call, u64 address) {
  const auto entry = owned_.find(aligned_start(address));
  if (entry != owned_.end() && entry->second.is_registered) return free(call, entry->first);
  return simulator_.find_allocation(address) ? Status::kInvalidValue : Status::kNotRegistered;
}

StatusOr<u32> MemoryCalls::host_flags(u64 address) const {
  const auto allocation = simulator_.find_allocation(address);
  if (!allocation || allocation->kind != run::MemoryKind::kPinned) return refuse(Status::kInvalidValue);
  return owned_.at(allocation->address).flags;
}

StatusOr<u64> MemoryCalls::reserve(const Call& call, u64 size) {
  if (size == 0) return 0;
  const auto address = simulator_.allocate(size, run::MemoryKind::kDevice, call.name, call.stack);
  if (!address) return refuse(Status::kOutOfMemory);
  simulator_.free(*address, {});
  reserved_sizes_[*address] = size;
  return *address;
}

Status MemoryCalls::allocate_in_stream(const Call& call, u64 address, u64 pool, u32 stream) {
  if (address == 0) return Status::kSuccess;
  if (!owned_.try_emplace(address, Owned{.pool = pool}).second) return Status::kInvalidValue;
  if (const auto freed = last_frees_.extract(address)) {
    if (timeline_.order().past_of_next(stream).at(freed.mapped().stream) < freed.mapped().count) {
      timeline_.report(
          {.cause = report::Gap::Cause::kProgramFailed,
           .message = "a graph allocates its memory again, and nothing orders that after the last free",
           .site = source::host_site(call.stack, "the node was made here"),
           .help = {"make the launch wait for the stream that frees the memory"}});
    }
  }
  timeline_.submit(stream, call, [this, address](const order::Operation& operation) {
    if (!simulator_.find_allocation(address)) simulator_.revive(address);
    simulator_.claim(operation, address);
  });
  return Status::kSuccess;
}

Status MemoryCalls::free_in_stream(const Call& call, u64 address, u32 stream) {
  if (address == 0) return Status::kSuccess;
  const auto entry = owned_.find(address);
  if (entry == owned_.end() || entry->second.kind != run::MemoryKind::kDevice) return Status::kInvalidValue;
  const bool may_return = entry->second.pool == kGraphPool;
  owned_.erase(entry);
  const order::StreamClock done =
      timeline_.submit(stream, call, [this, address](const order::Operation& operation) {
        if (!is_still_there(operation, address, run::MemoryKind::kDevice)) return;
        simulator_.claim(operation, address);
        simulator_.free(address, operation.host_stack);
      });
  if (may_return) last_frees_[address] = {stream, done.at(stream)};
  return Status::kSuccess;
}

u64 MemoryCalls::bytes_in(u64 pool) const {
  u64 bytes = 0;
  for (const auto& [address, owned] : owned_) bytes += owned.pool == pool ? reserved_sizes_.at(address) : 0;
  return bytes;
}

}  // namespace warpsan::cuda
