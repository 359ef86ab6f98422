// A launch, and the device as it was just before that launch began. Every replay starts from one: the reruns
// of `--schedules`, a saved launch, and a suspect launch of `--gpu`.
//
// A checkpoint either refers to a device that is standing still, which costs nothing, or owns a device that
// never runs. It has memory with its definedness, textures, the heap and the clock. It has none of the
// checkers' history and no other launch, so a replay sees the launch by itself.
//
// Invariant: every replay of one checkpoint starts from the same bytes. The host may be writing to pinned or
// managed memory, so such an object is fixed when the first replay touches it.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "machine/state.h"
#include "module/launch_request.h"
#include "order/operation.h"
#include "support/frozen_bytes.h"

namespace warpsan::run {

struct PendingLaunch {
  module::LaunchRequest request;
  order::HostStack host_stack;
  u64 number = 1;  // in its process; a replay token names it
};

// A steered replay stops where it would pass one of these.
struct ReplayLimits {
  u64 steps = ~u64{0};         // as Steering weights them
  u64 object_bytes = ~u64{0};  // of any one object, all of which is copied when it is first touched
};

class Checkpoint final : private machine::MemorySource {
 public:
  // Nothing may run on the device until the checkpoint is gone or detached.
  Checkpoint(const machine::Device& device, PendingLaunch launch);
  // Of a device that has been filled from elsewhere: a file, or a GPU.
  Checkpoint(std::unique_ptr<machine::Device> device, PendingLaunch launch);

  const machine::Device& device() const { return *device_; }
  const PendingLaunch& launch() const { return launch_; }
  // Device memory from here on was allocated after the checkpoint was taken.
  u64 first_new_address() const { return first_new_address_; }

  const ReplayLimits& limits() const { return limits_; }
  // Not while a replay is running.
  void set_limits(ReplayLimits limits) { limits_ = limits; }

  // Copies the device, so that the original may run on. Freed objects are left out. Throws std::bad_alloc.
  void detach();

  // These two make a new device equal to the checkpoint's, apart from its settings.
  // The device copies each object when it first touches it, and a large one page by page. It must run
  // serially, and not outlive the checkpoint. Several threads may restore devices of their own at once.
  void restore(machine::Device& device);
  // The device takes the memory, so nothing is copied. The checkpoint must own it.
  void move_into(machine::Device& device) &&;

 private:
  const machine::GlobalMemory& original() const override { return device_->memory; }
  Zeroed<u8> copy_bytes(const machine::Object& object) override;
  void copy_all_but_memory(machine::Device& device) const;

  std::unique_ptr<machine::Device> owned_;
  const machine::Device* device_;
  PendingLaunch launch_;
  u64 first_new_address_;
  ReplayLimits limits_;

  std::mutex mutex_;
  std::map<const machine::Object*, FrozenBytes> large_;
  std::map<const machine::Object*, std::vector<u8>> small_host_visible_;
};

}  // namespace warpsan::run
