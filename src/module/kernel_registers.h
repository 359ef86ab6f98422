// The registers of one kernel, which are counted when something first depends on them.
#pragma once

#include <mutex>

#include "lower/program.h"
#include "machine/registers.h"
#include "module/register_counter.h"

namespace warpsan::module {

class KernelRegisters final : public machine::RegisterSource {
 public:
  KernelRegisters(RegisterCounter& counter, const ptx::Function& kernel, const lower::Program& program);

  u32 upper_bound() const override { return upper_bound_; }
  // A generous guess from the values that are live at once. It is no promise.
  u32 estimate() const { return estimate_; }
  // Whether counting costs next to nothing.
  bool is_at_hand() const { return counter_.has_cubin(); }

  // Nothing if they cannot be counted.
  std::optional<machine::RegisterUse> find();
  machine::RegisterUse require() override;
  // In place of counting, for a launch that was made elsewhere.
  void assume(machine::RegisterUse use);
  // Why `require` has had no answer, the first time that this is asked after it.
  std::optional<std::string> take_failure();

 private:
  RegisterCounter& counter_;
  std::string name_;
  u32 upper_bound_;
  u32 estimate_;

  std::mutex mutex_;
  std::optional<Result<machine::RegisterUse>> use_;
  bool was_required_ = false;
};

}  // namespace warpsan::module
