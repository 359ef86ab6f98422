// A summary of a region's trace, granule by granule, in the manner of FastTrack (Flanagan and Freund).
//
// A granule is as wide as the region's narrowest access. It has a cell for each Role. Where FastTrack would
// need a vector clock, a cell only says how far apart its accesses' threads are. So a cell can be too
// cautious, but whatever follows it follows every access that it stands for. The cells lag behind the trace,
// and catch up when they are needed.
#pragma once

#include "check/filter/suspects.h"
#include "check/trace/trace.h"
#include "check/vocabulary.h"
#include "support/vector_target.h"

namespace warpsan::check {

struct Cell {
  // The smallest thing that has the threads of all its accesses. Each includes those before it.
  enum Width : u32 { kThread = 0, kWarp = 1 << 10, kBlock = 2 << 10, kLaunch = 3 << 10, kAnyone = 4 << 10 };
  static constexpr u32 kThreadBits = (1 << 10) - 1;

  Time time = 0;  // of the latest, which names the block and the launch; 0 for none
  u32 who = 0;    // a Width, plus one of the threads

  u32 thread() const { return who & kThreadBits; }
  u32 width() const { return who & ~kThreadBits; }
  bool operator==(const Cell&) const = default;
};

// A bit for each Role.
using Roles = u32;
constexpr Roles bit_for(Role role) { return 1U << static_cast<u32>(role); }

class Cells {
 public:
  Cells(const machine::Region& region, VectorTarget vectors)
      : region_size_(region.size), is_shared_(region.is_shared()), vectors_(vectors) {}

  // Adds the words on which the access may not follow those of these roles. The viewpoint has all its lanes.
  void check(const Trace& trace, const EpochView& view, const machine::AccessEvent& event,
             const Viewpoint& viewpoint, Roles roles, Suspects& suspects);
  void check(const Trace& trace, const EpochView& view, Span span, const Viewpoint& viewpoint, Roles roles,
             Suspects& suspects);

  // For a trace that has dropped its warp accesses, all of them dead.
  void restart() { cursors_ = {}; }
  // For a trace that has been rewritten.
  void clear();

 private:
  template <VectorTarget>
  friend class CellRows;

  static constexpr u32 kRoles = 3;
  static constexpr u32 kWidestShift = 3;

  Cell* cells_of(Role role) { return cells_[static_cast<size_t>(role)].get(); }
  // `grain` is that of the access that is to be checked, or 0.
  void catch_up(const Trace& trace, const EpochView& view, Roles roles, u32 grain);
  void enter_ranges(const Trace& trace, const EpochView& view, Role role);

  u32 region_size_;
  bool is_shared_;
  VectorTarget vectors_;
  u32 shift_ = kWidestShift;
  Span stamped_;  // in global memory, where a range can be long
  std::array<Zeroed<Cell>, kRoles> cells_;
  std::array<Trace::Position, kRoles> cursors_;
};

}  // namespace warpsan::check
