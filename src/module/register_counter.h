// Counts the registers of a module's kernels: in the machine code that came with it, or else in what ptxas
// makes of its PTX. A GPU's driver has an assembler of its own, whose count can differ if it is of another
// release.
#pragma once

#include "module/cubin.h"
#include "module/fatbin.h"

namespace warpsan::module {

class RegisterCounter {
 public:
  // The code has to outlive it.
  explicit RegisterCounter(const DeviceCode& code) : code_(code) {}

  bool has_cubin() const { return code_.cubin != nullptr; }
  // By its mangled name.
  Result<machine::RegisterUse> count(const std::string& kernel);

 private:
  const DeviceCode& code_;
  std::optional<RegisterTable> in_cubin_;
};

}  // namespace warpsan::module
