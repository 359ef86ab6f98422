// The notes of blocks that run in parallel, which count only if the whole run stands.
#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "check/finding_key.h"
#include "report/diagnostic.h"

namespace warpsan::check {

class Findings;

class SpeculativeFindings {
 public:
  void begin_block(u64 block) { now_ = {block, 0}; }
  void add(const FindingKey& key, u64 count, const std::function<report::Finding()>& describe, u32 rank);
  // For what cannot be held.
  void abort_speculation() { is_aborted_ = true; }
  // An error is one, so that it is reported as soon as a serial run meets it.
  bool is_aborted() const { return is_aborted_; }
  bool has_race() const { return has_race_; }

  void take_from(SpeculativeFindings& other);
  // As if the blocks had run one after another.
  void release_to(Findings& findings);

 private:
  // A block, and how many notes it has had.
  using Moment = std::pair<u64, u64>;

  struct Held {
    Moment first;
    report::Finding finding;
    u32 rank = 0;
    u64 count = 0;
  };

  std::map<FindingKey, Held> held_;
  Moment now_;
  bool is_aborted_ = false;
  bool has_race_ = false;
};

}  // namespace warpsan::check
