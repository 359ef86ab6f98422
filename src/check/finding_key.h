#pragma once

#include <compare>

#include "support/integers.h"

namespace warpsan::check {

enum class Checker : u8 { kNone, kRace, kHang, kSynchronisation, kInvalidAccess, kUndefined, kTmem };

// What a checker can tell about a fault without looking up any name: two things that stand for instructions,
// and a variant of its own.
struct FindingKey {
  Checker checker = Checker::kNone;
  const void* first = nullptr;
  const void* second = nullptr;
  u32 variant = 0;
  u64 serial = 0;  // for what has no instruction, such as a copy

  auto operator<=>(const FindingKey&) const = default;
};

}  // namespace warpsan::check
