#include "run/checkpoint.h"

#include <algorithm>

#include "machine/steering.h"
#include "support/invariant.h"
#include "support/simd.h"

namespace warpsan::run {

Checkpoint::Checkpoint(const machine::Device& device, PendingLaunch launch)
    : device_(&device), launch_(std::move(launch)), first_new_address_(device.memory.next_device_address()) {}

Checkpoint::Checkpoint(std::unique_ptr<machine::Device> device, PendingLaunch launch)
    : Checkpoint(*device, std::move(launch)) {
  owned_ = std::move(device);
}

void Checkpoint::copy_all_but_memory(machine::Device& device) const {
  invariant(device.launches == 0 && device.memory.allocated_bytes() == 0,
            "a checkpoint is restored to a new device");
  device.model = device_->model;
  device.heap_bytes = device_->heap_bytes;
  device.heap_limit = device_->heap_limit;
  device.textures = device_->textures;
  device.taint_sources.copy_from(device_->taint_sources);
  device.launches = launch_.number - 1;
  device.cycles = device_->cycles;
}

void Checkpoint::detach() {
  invariant(large_.empty() && small_host_visible_.empty(), "a checkpoint is detached before it is replayed");
  auto copy = std::make_unique<machine::Device>(device_->settings);
  copy_all_but_memory(*copy);
  device_->memory.for_each_region([&](const machine::Region& region) {
    if (region.address == region.object->address) copy->memory.place(*region.object);
    machine::Region& own = *copy->memory.region_at(region.address);
    std::copy_n(region.data, region.size, own.data);
    own.copy_definedness(region);
  });
  owned_ = std::move(copy);
  device_ = owned_.get();
}

void Checkpoint::restore(machine::Device& device) {
  invariant(device.thread_pool.size() == 1, "only one thread uses memory that is copied on first touch");
  copy_all_but_memory(device);
  device.memory = machine::GlobalMemory(static_cast<machine::MemorySource&>(*this));
}

void Checkpoint::move_into(machine::Device& device) && {
  invariant(owned_ != nullptr, "a checkpoint gives away only memory that it owns");
  copy_all_but_memory(device);
  device.memory = std::move(owned_->memory);
}

Zeroed<u8> Checkpoint::copy_bytes(const machine::Object& object) {
  if (object.size > limits_.object_bytes) throw machine::OverBudget();
  std::span<const u8> bytes = original().bytes_of(object);
  if (object.size >= kSmallestMapped) {
    const std::scoped_lock lock(mutex_);
    return large_.try_emplace(&object, bytes, kGatherSlack).first->second.thaw();
  }
  if (object.is_host_visible()) {
    const std::scoped_lock lock(mutex_);
    bytes = small_host_visible_.try_emplace(&object, bytes.begin(), bytes.end()).first->second;
  }
  Zeroed<u8> copy = allocate_zeroed(object.size + kGatherSlack);
  std::ranges::copy(bytes, copy.get());
  return copy;
}

}  // namespace warpsan::run
