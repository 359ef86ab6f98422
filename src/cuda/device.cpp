#include "cuda/device.h"

#include <algorithm>

#include "cuda/system.h"

namespace warpsan::cuda {

Device::Device(System& system, int ordinal, const machine::DeviceModel& model)
    : system_(system), ordinal_(ordinal), model_(model), primary_(system.add_context(*this)) {}

u64 Device::free_bytes() const {
  return model_.memory_bytes - std::min(model_.memory_bytes, system_.simulator().allocated_bytes());
}

Context& Device::retain_primary() {
  ++references_;
  primary_.activate();
  return primary_;
}

Context& Device::retain_primary_for_runtime() {
  if (!is_held_by_runtime_) ++references_;
  is_held_by_runtime_ = true;
  primary_.activate();
  return primary_;
}

Status Device::release_primary(const Call& call) {
  if (references_ == 0) return Status::kInvalidContext;
  --references_;
  if (references_ > 0) return Status::kSuccess;
  is_held_by_runtime_ = false;
  primary_.end(call);
  return Status::kSuccess;
}

}  // namespace warpsan::cuda
