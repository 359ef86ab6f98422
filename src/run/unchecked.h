// Stands in for the checkers in a launch that a filter excludes. All that it writes counts as defined, since
// nothing could say where an undefined value had come from.
#pragma once

#include "check/no_checks.h"

namespace warpsan::run {

class Unchecked final : public check::NoChecks {
 public:
  // A parallel attempt never stores an undefined value, so this is for serial runs alone.
  void accessed(const machine::AccessEvent& event) override {
    machine::Region& region = *event.region;
    if (event.access->kind == lower::Access::Kind::kLoad || !region.has_stored_taints()) return;
    for (const u32 lane : EachLane(event.where.lanes))
      region.define_range(event.offset(lane), event.access->bytes());
  }
};

}  // namespace warpsan::run
