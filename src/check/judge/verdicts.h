// A race's conflict, for each way in which its launch may yet use the word: with a poll or without, and with
// several threads of a block testing it or not. That is known only when the launch ends.
#pragma once

#include "check/judge/rule.h"

namespace warpsan::check {

class Verdicts {
 public:
  using Cases = u8;  // a bit for each
  static constexpr Cases kAllCases = 0xF;

  static bool holds(Cases cases, WordFacts facts) {
    return has_lane(cases, (facts.is_polled ? kPolled : 0) | (facts.has_several_testers ? kTested : 0));
  }

  // `known` has what is true so far.
  Verdicts(const UnorderedPair& pair, WordFacts known) {
    const bool depends_on_facts = pair.earlier.kind.is_strong() && pair.later.kind.is_strong();
    conflicts_.fill(classify(pair, known));
    for (u32 index = 1; index < conflicts_.size() && depends_on_facts; ++index) {
      WordFacts facts = known;
      facts.is_polled |= (index & kPolled) != 0;
      facts.has_several_testers |= (index & kTested) != 0;
      conflicts_[index] = classify(pair, facts);
    }
  }

  bool may_be(Conflict conflict) const { return cases_of(conflict) != 0; }
  bool is_always(Conflict conflict) const { return cases_of(conflict) == kAllCases; }

  // Visits each conflict but kNone once, with its cases.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    for (u32 index = 0; index < conflicts_.size(); ++index) {
      const Cases cases = cases_of(conflicts_[index]);
      if (conflicts_[index] != Conflict::kNone && first_lane(cases) == index) visit(conflicts_[index], cases);
    }
  }

 private:
  static constexpr u32 kPolled = 1;
  static constexpr u32 kTested = 2;

  Cases cases_of(Conflict conflict) const {
    Cases cases = 0;
    for (u32 index = 0; index < conflicts_.size(); ++index)
      cases |= conflicts_[index] == conflict ? 1 << index : 0;
    return cases;
  }

  std::array<Conflict, 4> conflicts_{};
};

}  // namespace warpsan::check
