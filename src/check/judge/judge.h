// Decides which accesses to one region's suspect words race, and how badly.
//
// For each such word it replays the trace into an exact history, with values, and from then on sees every
// access. It compares each with the earlier ones that do not happen before it, and asks `classify`.
//
// Two operations' stores of different values are harmless if one is overwritten before anything reads the
// word. So they become rivals, and each later read looks for rivals of which it could get either. The host's
// wait counts as a read of every word.
//
// Where a value has been forgotten, the judge errs towards an error.
#pragma once

#include <deque>

#include "check/filter/suspects.h"
#include "check/judge/replay.h"
#include "check/judge/word_check.h"
#include "check/trace/compaction.h"

namespace warpsan::check {

class Judge {
 public:
  Judge(const machine::Region& region, const Trace& trace, Suspects& suspects, const Forgotten& forgotten)
      : region_(region),
        trace_(trace),
        suspects_(suspects),
        forgotten_(forgotten),
        replay_(region.size),
        disputed_(region.size) {}

  // These two come before the access is added to the trace, and return whether it touches a suspect word.
  bool check(Scene& scene, const machine::AccessEvent& event, const Viewpoint& viewpoint);
  // The values of a word before and after a range's piece, which has `position` bytes before it.
  using RangeValues = std::function<std::pair<WordValue, WordValue>(Span piece, u32 position, u32 word)>;
  bool check(Scene& scene, const RangeAccess& range, const Viewpoint& viewpoint, const RangeValues& values);
  // For the host.
  void look_for_rivals(Scene& scene, const Viewpoint& viewpoint);

  // Visits the writes to a word since a time, from the latest back to the last plain store.
  using VisitWrite = std::function<void(const Party& write, u32 offset)>;
  void for_each_recent_write(u32 word, Time since, const EpochView& view, const VisitWrite& visit);
  const std::deque<History>& histories() const { return histories_; }

  // Whether all its histories could be made again from the trace, and no read has rivals to look for.
  bool can_drop_histories() const { return !has_stale_load_ && disputed_.is_empty(); }
  void drop_histories();
  void end_disputes();
  void forget_all() {
    drop_histories();
    disputed_.clear();
  }
  // For a trace that has dropped entries.
  void forget_index() { replay_.clear(); }

 private:
  // Past this many, a word goes back to the filter after each access, and its history is made again if need
  // be.
  static constexpr size_t kMostHistories = 1 << 19;

  template <typename Present>
  History& history_of(u32 word, const EpochView& view, const Present& present);
  void put_away(u32 word);

  const machine::Region& region_;
  const Trace& trace_;
  Suspects& suspects_;
  const Forgotten& forgotten_;
  Replay replay_;
  Suspects disputed_;  // the words with rivals
  Zeroed<u32> slots_;  // by word: one more than the index of its history, or 0
  std::deque<History> histories_;
  std::vector<u32> words_;   // by history
  std::vector<u32> judged_;  // the words of the present event
  bool has_stale_load_ = false;
};

}  // namespace warpsan::check
