// What a diagnosis points at: instructions, threads and memory.
#pragma once

#include "machine/async/events.h"
#include "order/launch_info.h"

namespace warpsan::report {

using machine::Pc;
using machine::Where;
using order::LaunchInfo;

// Stands for no instruction.
inline constexpr Pc kNoPc = lower::kNone;

// A byte of a variable or an allocation.
struct MemoryLocation {
  const machine::Object* object = nullptr;
  u64 offset = 0;
};

inline MemoryLocation location_in(const machine::Region& region, u32 offset) {
  const machine::Object& object = machine::innermost_object(*region.object, region.offset_in_object(offset));
  return {&object, region.address + offset - object.address};
}
inline MemoryLocation location_of(const machine::ByteRange& range) {
  return location_in(*range.region, range.begin);
}
// What a spin reads.
inline MemoryLocation location_of(const machine::Wait& spin) { return {spin.object, spin.offset}; }

}  // namespace warpsan::report
