// Compares one access with a word's history, reports the races, and adds it to the history.
#pragma once

#include "check/judge/history.h"
#include "check/judge/reporter.h"
#include "check/vocabulary.h"

namespace warpsan::check {

// What the checks of one event have in common.
struct Scene {
  const machine::Region& region;
  const EpochView& view;
  RaceReporter& reporter;
  const AsyncState* async = nullptr;
  bool has_rivals = false;                                     // set if a check finds some
  std::vector<std::pair<const OperationRecord*, Pc>> counted;  // against a range
};

class WordCheck {
 public:
  WordCheck(Scene& scene, History& history, u32 word, const Viewpoint& viewpoint)
      : scene_(scene), history_(history), word_(word), viewpoint_(viewpoint) {}

  // For a load, the access's value is what it has seen. `count` is what a race adds to its finding's count.
  void run(const WordAccess& access, const Party& party, u64 count);
  // For an agent that reads the word: reports the stores of different values, from different operations, of
  // which it could get either.
  void look_for_rivals(ByteMask bytes);

 private:
  bool follows(u32 index, bool are_both_strong = false) const;
  bool follows_copy_after(u32 index) const;
  // Then its block may have been forgotten.
  bool is_dead(u32 index) const { return history_[index].time < scene_.view.dead_watermark; }
  bool find_observer_after(u32 write) const;
  // The strong read that shows the viewer to follow a strong write, or kNone.
  u32 observer_of(u32 write, ByteMask bytes) const;
  bool has_observed_all(u32 observer, const History::Group& group) const;
  bool sees(u32 write, ByteMask bytes, bool is_strong) const;

  void check_caches();
  void check_cache(Conflict conflict, const std::function<bool(u32)>& may_lack);
  // Returns whether all the group's records precede the access.
  bool check_group(History::Group& group);
  // Returns the next record of the group that is worth looking at.
  u32 judge_pair(u32 index);
  WordFacts facts_for(const Party& earlier) const;
  bool has_changed_twice(const OperationRecord& other) const;
  Race race_with(const Party& earlier, ByteMask bytes, Conflict conflict) const;
  u64 count_against(const Party& earlier);
  void report(const Race& race, Verdicts::Cases cases = Verdicts::kAllCases);

  Scene& scene_;
  History& history_;
  u32 word_;
  const Viewpoint& viewpoint_;
  WordAccess access_;
  Party party_;
  u64 count_ = 0;
  u32 rivals_ = 0;
  // The strong reads that precede the viewer, from the latest back to that record.
  mutable std::vector<u32> observers_;
  mutable u32 unsearched_ = History::kNone;
};

}  // namespace warpsan::check
