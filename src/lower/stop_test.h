// The instructions from the load of a stop flag to the branches that it decides. They say which values make a
// thread skip its work.
#pragma once

#include <vector>

#include "lower/program.h"

namespace warpsan::lower {

class StopTest {
 public:
  // `word` says which half of a flag of 8 bytes has this value.
  bool stops_at(u32 value, u32 word) const;
  // Whether the test looks like that of a result, which a barrier should have come before.
  bool is_answer() const { return is_answer_; }
  void mark_as_answer() { is_answer_ = true; }

  // Each of these gives a new slot. The inputs come first.
  Slot add_input() {
    ++inputs_;
    return add_value(0);
  }
  Slot add_value(u32 value) {
    values_.push_back(value);
    return values_.size() - 1;
  }
  // Another predicate, which the flag has to outweigh.
  Slot add_condition() { return conditions_.emplace_back(add_value(0)); }
  // A value that is known only at the launch. Any value of the flag is then taken to stop the thread.
  Slot add_unknown() {
    has_unknown_ = true;
    return add_value(0);
  }
  // Returns whether the test is still short enough.
  bool add_step(const Op& computation);
  void add_exit(Slot predicate, bool stops_if) { exits_.push_back({predicate, stops_if}); }

 private:
  struct Exit {
    Slot predicate = 0;
    bool stops_if = false;
  };

  u32 inputs_ = 0;
  std::vector<u32> values_;  // by slot
  std::vector<Slot> conditions_;
  std::vector<Op> steps_;
  std::vector<Exit> exits_;
  bool has_unknown_ = false;
  bool is_answer_ = false;
};

}  // namespace warpsan::lower
