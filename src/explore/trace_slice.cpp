// Events are taken in order of importance until the story is full: the race, the barriers at fault, the
// delays, what the threads concerned last read, and then the other threads' accesses that those depend on.
#include "explore/trace_slice.h"

#include <algorithm>

namespace warpsan::explore {
namespace {

class TraceSlicer {
 public:
  TraceSlicer(const Subject& subject, const Trace& trace, const report::Finding& ending, size_t length)
      : subject_(subject), events_(trace.events()), end_(events_.size()), length_(length) {
    for (const report::Waiter* waiter : leading_waiters(ending))
      participants_.push_back(subject.where_is(*waiter, ending));
    for (const source::SourceLocation& site : ending.sites) {
      if (site.thread && ending.waiters.empty()) participants_.push_back(subject.where_is(site));
    }
  }

  std::map<size_t, SliceEntry> entries;

  // The latest such pair, in that order. One that the threads at fault take part in is the better example.
  void add_race(const RacingPair& pair, bool is_ending) {
    const auto is_exact = [&](const Event& first, const Event& second) {
      return in_one_warp(first.where, pair.first) && in_one_warp(second.where, pair.second);
    };
    const auto has_participant = [&](const Event& first, const Event& second) {
      return is_participant(second.reads() ? second : first);
    };
    if (!is_ending && add_latest(pair, has_participant)) return;
    const Index last = add_latest(pair, is_exact);
    if (!is_ending && !last) add_lone_access(pair);
    if (!is_ending) return;
    participants_ = {pair.first, pair.second};
    if (last) end_ = *last + 1;
  }

  void add_arrivals() {
    for (const Where& participant : participants_) {
      add(last_before(end_, [&](const Event& event) {
        return event.kind == Event::Kind::kArrival && event.where.pc == participant.pc &&
               in_one_warp(event.where, participant);
      }));
    }
  }

  // Each warp's last delay at each site, with what it had read, and what it did once it was released.
  void add_delays() {
    std::vector<size_t> delays;
    for (size_t index = end_; index-- > 0;) {
      const Event& event = events_[index];
      const auto is_alike = [&](size_t later) {
        const Event& other = events_[later];
        return other.where.pc == event.where.pc && (other.where.block == event.where.block) &&
               (other.where.warp == event.where.warp || !is_participant(event));
      };
      if (event.kind == Event::Kind::kDelayed && std::ranges::none_of(delays, is_alike))
        delays.push_back(index);
    }
    std::stable_partition(delays.begin(), delays.end(),
                          [&](size_t index) { return is_participant(events_[index]); });
    constexpr size_t kMostDelays = 3;
    delays.resize(std::min(delays.size(), kMostDelays));
    for (const size_t delay : delays) add(delay);
    for (const size_t delay : delays) {
      if (events_[delay].when == Delay::When::kAtStart) continue;
      const auto is_own = [&](const Event& event) {
        return event.is_access() && share_a_thread(event.where, events_[delay].where);
      };
      add(last_before(delay, is_own));
      if (events_[delay].when == Delay::When::kBefore) add(first_after(delay, is_own));
    }
  }

  // A spin's reads are all alike, so the first of them is told.
  void add_last_reads() {
    for (const Where& participant : participants_) {
      const auto is_own = [&](const Event& event) {
        return event.is_access() && share_a_thread(event.where, participant);
      };
      Index read = last_before(end_, [&](const Event& event) {
        return is_own(event) && event.reads() && event.access->is_strong();
      });
      while (read) {
        const Index earlier = last_before(*read, is_own);
        if (!earlier || !is_repeat(events_[*earlier], events_[*read])) break;
        read = earlier;
      }
      if (!read) continue;
      decisions_.emplace_back(*read, participant);
      // The story's ending tells of the spin itself.
      if (!subject_.program().same_source(events_[*read].where.pc, participant.pc)) add(read);
    }
  }

  void add_causes() {
    for (const auto& [index, entry] : std::map(entries)) {
      const Event& own = events_[index];
      if (!own.is_access() || entry.is_racing) continue;
      const auto conflicts = [&](const Event& event) { return event.conflicts_with(own); };
      // What a read saw or missed, and who looked before a write came.
      add_meeting(last_before(index, conflicts), own);
      if (own.reads())
        add_meeting(
            first_after(index, [&](const Event& event) { return event.writes() && conflicts(event); }), own);
    }
    for (const auto& [index, participant] : decisions_) {
      const Event& read = events_[index];
      add_meeting(
          last_before(index,
                      [&](const Event& event) { return event.writes() && event.conflicts_with(read); }),
          read);
      add(last_before(index, [&, &participant = participant](const Event& event) {
        return event.is_access() && share_a_thread(event.where, participant);
      }));
    }
  }

 private:
  using Index = std::optional<size_t>;

  template <typename Test>
  Index last_before(size_t index, const Test& test) const {
    while (index-- > 0) {
      if (test(events_[index])) return index;
    }
    return std::nullopt;
  }

  template <typename Test>
  Index first_after(size_t index, const Test& test) const {
    while (++index < end_) {
      if (test(events_[index])) return index;
    }
    return std::nullopt;
  }

  bool is_participant(const Event& event) const {
    return std::ranges::any_of(
        participants_, [&](const Where& participant) { return in_one_warp(participant, event.where); });
  }

  bool is_repeat(const Event& a, const Event& b) const {
    return subject_.program().same_source(a.where.pc, b.where.pc) && a.region == b.region &&
           a.offsets == b.offsets && a.values == b.values && a.failed == b.failed;
  }

  // Returns whether it is new.
  bool add(Index index, LaneMask lanes = kAllLanes, bool is_racing = false) {
    if (!index || entries.size() >= length_) return false;
    const bool is_told = std::ranges::any_of(entries, [&](const auto& entry) {
      const Event& told = events_[entry.first];
      return told.is_access() && events_[*index].is_access() &&
             share_a_thread(told.where, events_[*index].where) && is_repeat(told, events_[*index]);
    });
    return !is_told &&
           entries.try_emplace(*index, SliceEntry{events_[*index].where.lanes & lanes, is_racing}).second;
  }

  // Returns the index of the second access.
  template <typename Test>
  Index add_latest(const RacingPair& pair, const Test& test) {
    constexpr u32 kMostTries = 256;
    Index second = end_;
    for (u32 tries = 0; tries < kMostTries; ++tries) {
      second = last_before(
          *second, [&](const Event& event) { return event.is_access() && event.where.pc == pair.second.pc; });
      if (!second) break;
      const Event& later = events_[*second];
      const Index first = last_before(*second, [&](const Event& event) {
        return event.where.pc == pair.first.pc && test(event, later) && event.conflicts_with(later);
      });
      if (!first) continue;
      add_pair(*first, *second);
      return second;
    }
    return std::nullopt;
  }

  void add_lone_access(const RacingPair& pair) {
    const Index first = last_before(end_, [&](const Event& event) {
      return event.is_access() && event.where.pc == pair.first.pc && in_one_warp(event.where, pair.first);
    });
    if (first &&
        add(first, share_a_thread(events_[*first].where, pair.first) ? pair.first.lanes : kAllLanes, true))
      entries[*first].unreached_access = pair.second;
  }

  void add_meeting(Index index, const Event& other) {
    if (index) add(index, events_[*index].lanes_meeting(other));
  }

  void add_pair(size_t first, size_t second) {
    const Event& earlier = events_[first];
    const Event& later = events_[second];
    add(first, earlier.lanes_meeting(later), true);
    add(second, later.lanes_meeting(earlier), true);
    if (!later.reads()) return;
    // Another participant that read there in time shows what should have happened.
    const Index in_time = last_before(first, [&](const Event& event) {
      return event.where.pc == later.where.pc && event.is_access() && event.region == later.region &&
             !in_one_warp(event.where, later.where) && is_participant(event);
    });
    if (in_time && events_[*in_time].offsets == later.offsets) add(in_time);
  }

  const Subject& subject_;
  const std::deque<Event>& events_;
  size_t end_;  // of the events that are told
  size_t length_;
  std::vector<Where> participants_;
  std::vector<std::pair<size_t, Where>> decisions_;
};

}  // namespace

std::vector<const report::Waiter*> leading_waiters(const report::Finding& hang) {
  constexpr size_t kMostWaiters = 3;
  std::vector<const report::Waiter*> leaders;
  const auto add = [&](const report::Waiter& waiter) {
    if (leaders.size() < kMostWaiters && std::ranges::count(leaders, &waiter) == 0)
      leaders.push_back(&waiter);
  };
  for (u32 index = 0; index < hang.sites.size(); ++index) {
    const std::optional<source::Thread>& thread = hang.sites[index].thread;
    const auto waiter = std::ranges::find_if(hang.waiters, [&](const report::Waiter& each) {
      return each.site == index && thread && each.block == thread->block && each.warp == thread->warp &&
             has_lane(each.lanes, thread->lane);
    });
    if (waiter != hang.waiters.end()) add(*waiter);
  }
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows as it is read
  for (size_t index = 0; index < leaders.size(); ++index) {
    if (leaders[index]->waits_for.size() == 1) add(hang.waiters[leaders[index]->waits_for[0]]);
  }
  return leaders;
}

std::map<size_t, SliceEntry> slice_trace(const Subject& subject, const Trace& trace, const Outline& outline,
                                         size_t length) {
  TraceSlicer slicer(subject, trace, outline.ending, length);
  if (outline.race) slicer.add_race(*outline.race, outline.ending.kind == report::Kind::kDataRace);
  slicer.add_arrivals();
  if (outline.tells_delays) slicer.add_delays();
  slicer.add_last_reads();
  slicer.add_causes();
  return std::move(slicer.entries);
}

}  // namespace warpsan::explore
