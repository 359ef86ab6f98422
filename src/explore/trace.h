// What the threads of a rerun did, as far as a story could need it.
#pragma once

#include <deque>
#include <set>

#include "explore/subject.h"

namespace warpsan::explore {

struct Event {
  enum class Kind : u8 { kAccess, kArrival, kDelayed };

  Kind kind = Kind::kAccess;
  Where where;
  Delay::When when = Delay::When::kAtStart;  // of a delay

  const lower::Access* access = nullptr;
  // Only to be compared, since a block's regions serve another later.
  const machine::Region* region = nullptr;
  const machine::Object* object = nullptr;
  u64 first_offset = 0;  // of the region in the object
  u32 begin = 0;         // no lane touches a byte outside this range
  u32 end = 0;
  Lanes offsets{};
  std::array<u64, kWarpSize> values{};  // of each lane's first element, afterwards
  LaneMask failed = 0;                  // at a CAS

  static Event of(const machine::AccessEvent& event);

  bool is_access() const { return kind == Kind::kAccess; }
  bool reads() const { return is_access() && access->kind != lower::Access::Kind::kStore; }
  bool writes() const {
    return is_access() && access->kind != lower::Access::Kind::kLoad && failed != where.lanes;
  }
  // The lanes that touch a byte which another thread touches in the other event.
  LaneMask lanes_meeting(const Event& other) const;
  bool conflicts_with(const Event& other) const {
    return (writes() || other.writes()) && lanes_meeting(other) != 0;
  }
};

// Keeps the strong accesses, barriers and delays of the chosen blocks, and their accesses at the chosen
// sites.
struct TraceFilter {
  std::set<u64> blocks;
  std::set<Pc> sites;
  bool keeps_signals = true;  // strong writes to global memory, whoever makes them
  std::string until;          // the identity of the finding at which the trace ends
};

class Trace final : public run::Listener {
 public:
  explicit Trace(TraceFilter filter) : filter_(std::move(filter)) {}

  // Only the latest, if there were very many.
  const std::deque<Event>& events() const { return events_; }

  void accessed(const machine::AccessEvent& event) override;
  void arrived(const machine::BarrierArrival& event) override;
  void delayed(const Where& where, Delay::When when) override;
  void found(const report::Finding& finding) override { has_ended_ |= identity_of(finding) == filter_.until; }

 private:
  void add(const Event& event);

  TraceFilter filter_;
  std::deque<Event> events_;
  bool has_ended_ = false;
};

}  // namespace warpsan::explore
