// The part of Memory that allocates and frees.
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <utility>

#include "cuda/host_code.h"
#include "cuda/memory.h"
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

StatusOr<u64> Memory::allocate(const Call& call, u64 size, const Owned& owned) {
  if (size == 0) return 0;
  const auto address = simulator_.allocate(size, owned.kind, call.name, call.stack);
  if (!address) return refuse(Status::kOutOfMemory);
  if (owned.kind != run::MemoryKind::kDevice) {
    timeline_.note_host_visible_memory();
    host_code_.add_allocation(host::Range::of(*address, size));
  }
  owned_[*address] = owned;
  return *address;
}

StatusOr<u64> Memory::allocate_device(Context& owner, const Call& call, u64 size) {
  return allocate(call, size, {&owner, run::MemoryKind::kDevice});
}

StatusOr<PitchedAllocation> Memory::allocate_rows(Context& owner, const Call& call, u64 width, u64 height) {
  const u64 pitch = align_up<u64>(width, 512);
  u64 size = 0;
  if (pitch < width || __builtin_mul_overflow(pitch, height, &size)) return refuse(Status::kOutOfMemory);
  return allocate_device(owner, call, size).map([&](u64 address) {
    return PitchedAllocation{address, pitch};
  });
}

StatusOr<u64> Memory::allocate_pinned(Context& owner, const Call& call, u64 size, u32 flags) {
  constexpr u32 kKnown = 0x07;  // portable, mapped and write-combined
  if ((flags & ~kKnown) != 0) return refuse(Status::kInvalidValue);
  return allocate(call, size, {&owner, run::MemoryKind::kPinned, flags});
}

StatusOr<u64> Memory::allocate_managed(Context& owner, const Call& call, u64 size, u32 flags) {
  constexpr u32 kAttachGlobal = 1;
  constexpr u32 kAttachHost = 2;
  if (flags != kAttachGlobal && flags != kAttachHost) return refuse(Status::kInvalidValue);
  return allocate(call, size, {&owner, run::MemoryKind::kManaged});
}

Status Memory::free_device(const Call& call, u64 address) {
  if (address == 0) return Status::kSuccess;
  const auto entry = owned_.find(address);
  const bool fits = entry != owned_.end() && entry->second.kind != run::MemoryKind::kPinned;
  return fits ? free(call, address) : Status::kInvalidValue;
}

Status Memory::free_pinned(const Call& call, u64 address) {
  if (address == 0) return Status::kSuccess;
  const auto entry = owned_.find(address);
  const bool fits =
      entry != owned_.end() && entry->second.kind == run::MemoryKind::kPinned && !entry->second.is_registered;
  return fits ? free(call, address) : Status::kInvalidValue;
}

// Freeing a pool's memory waits for nothing, so it is ordered only after what the host has seen.
Status Memory::free_at_once(const Call& call, u64 address) {
  order::StreamOrder& order = timeline_.order();
  const u32 stream = order.open("the host", order::StreamKind::kHost);
  const Status freed = free_in_stream(call, address, stream);
  const order::Completions done = order.work_of(stream);
  order.close(stream);
  return freed == Status::kSuccess ? timeline_.wait_for(done, call.name) : freed;
}

Status Memory::free(const Call& call, u64 address) {
  // An allocation that is still queued has to be made first.
  if (owned_.at(address).pool != 0 && simulator_.find_allocation(address)) return free_at_once(call, address);
  const Context* owner = owned_.at(address).owner;
  const order::StreamOrder& order = timeline_.order();
  const Status waited = timeline_.wait_for(
      owner != nullptr ? order.work_of_context(owner->default_stream()) : order.all_work(), call.name);
  if (waited != Status::kSuccess) return waited;
  // Another thread may have freed it during the wait.
  if (owned_.erase(address) == 0) return Status::kInvalidValue;
  release(address, call);
  return Status::kSuccess;
}

void Memory::release(u64 address, const Call& call) {
  const std::optional<run::Allocation> allocation = simulator_.find_allocation(address);
  simulator_.free(address, call.stack);
  if (allocation && allocation->kind != run::MemoryKind::kDevice) host_code_.remove(address);
}

void Memory::free_those_of(const Context& owner, const Call& call) {
  const auto is_owned = [&](const auto& entry) { return entry.second.owner == &owner; };
  for (const auto& entry : owned_) {
    if (is_owned(entry) && simulator_.find_allocation(entry.first)) release(entry.first, call);
  }
  std::erase_if(owned_, is_owned);
}

Status Memory::register_host(Context& owner, const Call& call, u64 address, u64 size, u32 flags) {
  constexpr u32 kReadOnly = 0x08;
  constexpr u32 kKnown = 0x03 | kReadOnly;  // the others are portable and mapped
  if ((flags & ~kKnown) != 0 || address == 0 || size == 0 || address + size < address)
    return Status::kInvalidValue;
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
  simulator_.adopt(start, address + size - start, call.name, call.stack, (flags & kReadOnly) != 0);
  timeline_.note_host_visible_memory();
  host_code_.add_registration(start, host::Range::of(address, size));
  owned_[start] = {.owner = &owner, .kind = run::MemoryKind::kPinned, .flags = flags, .is_registered = true};
  return Status::kSuccess;
}

Status Memory::unregister_host(const Call& call, u64 address) {
  const auto entry = owned_.find(aligned_start(address));
  if (entry != owned_.end() && entry->second.is_registered) return free(call, entry->first);
  return simulator_.find_allocation(address) ? Status::kInvalidValue : Status::kNotRegistered;
}

StatusOr<u32> Memory::host_flags(u64 address) const {
  const auto allocation = simulator_.find_allocation(address);
  if (!allocation || allocation->kind != run::MemoryKind::kPinned) return refuse(Status::kInvalidValue);
  return owned_.at(allocation->address).flags;
}

StatusOr<u64> Memory::device_address_of(u64 host_address, u32 flags) const {
  const auto allocation = simulator_.find_allocation(host_address);
  if (!allocation || allocation->kind == run::MemoryKind::kDevice || flags != 0)
    return refuse(Status::kInvalidValue);
  return host_address;
}

StatusOr<u64> Memory::reserve(const Call& call, u64 size) {
  if (size == 0) return 0;
  const auto address = simulator_.allocate(size, run::MemoryKind::kDevice, call.name, call.stack);
  if (!address) return refuse(Status::kOutOfMemory);
  simulator_.free(*address, {});
  reserved_sizes_[*address] = size;
  return *address;
}

Status Memory::allocate_in_stream(const Call& call, u64 address, u64 pool, u32 stream) {
  if (address == 0) return Status::kSuccess;
  if (!owned_.try_emplace(address, Owned{.pool = pool}).second) return Status::kInvalidValue;
  if (const auto freed = last_frees_.extract(address)) {
    if (!timeline_.order().precedes_next(freed.mapped(), stream)) {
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

Status Memory::free_in_stream(const Call& call, u64 address, u32 stream) {
  if (address == 0) return Status::kSuccess;
  const auto entry = owned_.find(address);
  if (entry == owned_.end() || entry->second.kind != run::MemoryKind::kDevice) return Status::kInvalidValue;
  const bool may_return = entry->second.pool == kGraphPool;
  owned_.erase(entry);
  const order::Completion done =
      timeline_.submit(stream, call, [this, address](const order::Operation& operation) {
        if (!is_still_there(operation, address, run::MemoryKind::kDevice, true)) return;
        simulator_.claim(operation, address);
        simulator_.free(address, operation.host_stack);
      });
  if (may_return) last_frees_[address] = done.position;
  return Status::kSuccess;
}

u64 Memory::bytes_in(u64 pool) const {
  u64 bytes = 0;
  for (const auto& [address, owned] : owned_) bytes += owned.pool == pool ? reserved_sizes_.at(address) : 0;
  return bytes;
}

}  // namespace warpsan::cuda
