// The notes of blocks that run in parallel, which count only if the whole run stands.
//
// Of the occurrences of one key, the one that a serial run would meet first is kept, so the result does not
// depend on which worker ran which block.
#pragma once

#include <functional>
#include <map>

#include "check/prepared_finding.h"

namespace warpsan::check {

class Findings;

class SpeculativeFindings {
 public:
  void begin_block(u64 block) { now_ = {block, 0}; }
  // An error aborts the speculation, so that it is reported as soon as a serial run meets it.
  void add(const FindingKey& key, u64 count, const std::function<report::Finding()>& word, u32 rank);
  // For what only a serial run can judge.
  void abort_speculation() { is_aborted_ = true; }
  bool is_aborted() const { return is_aborted_; }
  bool has_race() const { return has_race_; }

  void take_from(SpeculativeFindings& other);
  // As if the blocks had run one after another.
  void release_to(Findings& findings);

 private:
  // A block, and how many notes it has had.
  using SerialPosition = std::pair<u64, u64>;

  struct Pending {
    SerialPosition first;
    PreparedFinding prepared;
    u64 count = 0;
  };

  std::map<FindingKey, Pending> pending_;
  SerialPosition now_;
  bool is_aborted_ = false;
  bool has_race_ = false;
};

}  // namespace warpsan::check
