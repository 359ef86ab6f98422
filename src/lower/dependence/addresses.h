// Tells whether two accesses have the same address, by numbering the expressions that compute them.
// A reloaded pointer counts as unchanged, so this serves to class accesses and never to prove anything.
#pragma once

#include <map>
#include <unordered_map>

#include "lower/dependence/slicer.h"

namespace warpsan::lower {

class AddressNumbers {
 public:
  // An unknown value, plus a constant.
  struct Number {
    u64 base = 0;
    u32 offset = 0;

    auto operator<=>(const Number&) const = default;
  };

  explicit AddressNumbers(const Slicer& slicer) : slicer_(slicer) {}

  Number address_of(const Instruction& access);

 private:
  Number number_of(Reg reg, u32 depth);
  Number number_of(const Instruction& definition, Reg reg, u32 depth);
  std::optional<Reg> sole_value_of(const Instruction& load, Reg result) const;

  const Slicer& slicer_;
  std::unordered_map<Reg, Number> known_;
  std::map<std::vector<u64>, u64> expressions_;
};

}  // namespace warpsan::lower
