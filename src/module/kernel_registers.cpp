#include "module/kernel_registers.h"

#include <algorithm>

#include "machine/device.h"

namespace warpsan::module {
namespace {

// ptxas keeps to `.maxnreg`, and otherwise sees to it that a block of the declared size fits.
u32 bound_from_directives(const ptx::Function& kernel) {
  if (kernel.max_registers) return std::clamp(*kernel.max_registers, 32U, machine::kMostRegisters);
  return machine::DeviceModel().registers_for(
      kernel.required_threads.value_or(kernel.max_threads.value_or(1)));
}

// ptxas needs more than are live in the PTX: for constants, for instructions that it expands, and for loads
// that it starts early.
u32 estimate_from_liveness(const lower::Program& program) {
  const u32 live = program.slot_count - program.constants.size();
  return live + live / 2 + 24;
}

}  // namespace

KernelRegisters::KernelRegisters(RegisterCounter& counter, const ptx::Function& kernel,
                                 const lower::Program& program)
    : counter_(counter),
      name_(kernel.name),
      upper_bound_(bound_from_directives(kernel)),
      estimate_(std::min(estimate_from_liveness(program), upper_bound_)) {}

std::optional<machine::RegisterUse> KernelRegisters::find() {
  const std::scoped_lock lock(mutex_);
  if (!use_) use_ = counter_.count(name_);
  return *use_ ? std::optional(**use_) : std::nullopt;
}

machine::RegisterUse KernelRegisters::require() {
  const std::optional<machine::RegisterUse> use = find();
  const std::scoped_lock lock(mutex_);
  was_required_ = true;
  return use.value_or(machine::RegisterUse());
}

void KernelRegisters::assume(machine::RegisterUse use) {
  const std::scoped_lock lock(mutex_);
  use_ = use;
}

std::optional<std::string> KernelRegisters::take_failure() {
  const std::scoped_lock lock(mutex_);
  const bool has_failed = was_required_ && !*use_;
  was_required_ = false;
  return has_failed ? std::optional(use_->error().message) : std::nullopt;
}

}  // namespace warpsan::module
