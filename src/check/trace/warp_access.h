// The two kinds of entry in an access trace: one warp's access, and one agent's access to a range.
#pragma once

#include <cstring>
#include <memory>
#include <span>

#include "check/trace/extent.h"
#include "check/vocabulary.h"

namespace warpsan::check {

// Whether the access is a way to synchronise rather than to pass data: an atomic, a `.relaxed`, `.acquire` or
// `.release` access, or a volatile poll that does not steer. Two of them never race, if their scopes and
// widths agree.
inline bool is_synchronising(const lower::Access& access) {
  if (!access.is_volatile) return access.is_strong();
  return access.use.is_poll && !access.use.steers;
}

// How the filter files an access. Two reads never conflict, and nor do two of kSync.
enum class Role : u8 { kRead, kWrite, kSync };

// What the detector has made of an access.
struct Filing {
  Role role = Role::kRead;
  bool is_judged = false;
  bool follows_warp = false;
};

struct WarpAccess {
  const lower::Access* access;
  const u32* steps;  // from `begin`, of the lanes that took part; null if it is contiguous or has one address
  Time time;
  LaneMask lanes;
  u32 begin;
  LaneMask quiet;  // the lanes whose store left memory as it was, or whose CAS failed
  u32 saved;       // what it overwrote, as a position in SavedValues; or 0
  u16 region;      // numbered within a journal
  u8 warp;
  Role role : 2;
  bool is_contiguous : 1;
  bool is_distinct : 1;   // as in machine::Pattern
  bool follows_warp : 1;  // all that its warp has done in its role at earlier times
  bool is_judged : 1;     // otherwise a filter has shown that it follows all that it conflicts with

  // It is filled in where it is to stay, since copying a record that has just been written is slow.
  void fill(const machine::AccessEvent& event, Time now, Filing filing) {
    access = event.access;
    time = now;
    lanes = event.where.lanes;
    begin = event.begin;
    quiet = event.failed | event.unchanged;
    warp = event.where.warp;
    role = filing.role;
    is_contiguous = event.pattern->is_contiguous;
    is_distinct = event.pattern->is_distinct;
    is_judged = filing.is_judged;
    follows_warp = filing.follows_warp;
  }

  bool has_one_address() const { return steps == nullptr && !is_contiguous; }
  bool is_load() const { return access->kind == lower::Access::Kind::kLoad; }
  bool is_store() const { return access->kind == lower::Access::Kind::kStore; }
  LaneMask writing_lanes() const {
    if (is_load()) return 0;
    return is_store() ? lanes : lanes & ~quiet;
  }
  // Whether whatever races with an earlier access to its bytes races with this one too.
  bool supersedes_earlier() const {
    return is_store() && !access->is_strong() && !access->route.is_async && !is_judged;
  }
  Stamp stamp(u32 lane) const { return {time, warp * kWarpSize + lane}; }

  // The lanes that took no part have a valid one too.
  Lanes offsets() const {
    Lanes result = broadcast(begin);
    if (is_contiguous) {
      const u32 bytes = access->bytes();
      for (u32 lane = 0; lane < kWarpSize; ++lane) result[lane] += lane * bytes;
    } else if (steps != nullptr && lanes == kAllLanes) {
      for (u32 lane = 0; lane < kWarpSize; ++lane) result[lane] += steps[lane];
    } else if (const u32* kept = steps) {
      for (const u32 lane : EachLane(lanes)) result[lane] += *kept++;
    }
    return result;
  }

  // Visits the bytes that it touches, in as few pieces as are easily had.
  template <typename Visit>
  void for_each_span(const Visit& visit) const {
    const u32 bytes = access->bytes();
    if (steps == nullptr) return visit(Span{begin, begin + bytes * (is_contiguous ? kWarpSize : 1)});
    for (const u32 step : std::span(steps, lane_count(lanes)))
      visit(Span{begin + step, begin + step + bytes});
  }
};

// A multiple of the widest granule that the access is made of.
inline u32 grain_of(const lower::Access& access) { return access.bytes() | access.alignment; }

inline bool needs_steps(const machine::Pattern& pattern) {
  return pattern.span != 0 && !pattern.is_contiguous;
}

// Into room for one step for each lane that takes part.
inline const u32* copy_steps(const machine::Pattern& pattern, u32* room) {
  if (pattern.lanes == kAllLanes) return static_cast<u32*>(std::memcpy(room, &pattern.steps, sizeof(Lanes)));
  u32* next = room;
  for (const u32 lane : EachLane(pattern.lanes)) *next++ = pattern.steps[lane];
  return room;
}

// By a copy or memset of the host's, or by one lane's part in an asynchronous operation.
struct RangeAccess {
  std::shared_ptr<const OperationRecord> host_call;  // one of these two is set
  std::shared_ptr<const AsyncOp> async_op;
  Span span;
  std::vector<Span> pieces;  // if it touches only parts of the span, as a tensor copy does
  // An atomic is a reduction, or else a stream-ordered allocation or free, whose effect has no value.
  lower::Access::Kind kind = lower::Access::Kind::kLoad;
  u8 lane = 0;
  bool is_quiet = false;
  bool is_judged = false;
  u32 saved = 0;
  u32 position = 0;  // how many warp accesses the trace has before it

  std::span<const Span> spans() const { return pieces.empty() ? std::span(&span, 1) : pieces; }
  bool writes() const { return kind != lower::Access::Kind::kLoad; }
  bool is_store() const { return kind == lower::Access::Kind::kStore; }
  bool supersedes_earlier() const { return is_store() && !is_judged; }
  Time time() const { return async_op != nullptr ? async_op->issued : host_call->start; }
  const OperationRecord& owner() const { return async_op != nullptr ? *async_op->block->owner : *host_call; }
};

}  // namespace warpsan::check
