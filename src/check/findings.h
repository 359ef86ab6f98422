// Sends each finding once, however many instructions and threads repeat it, and keeps its count.
//
// Repeats are recognised in two steps. A checker's key is cheap, and a fault whose key is known is only
// counted. One with a new key is diagnosed and worded, and then merged with any finding about the same source
// lines. That one lists the other kernels that it stands for, so that suppressing it in one hides no other.
#pragma once

#include <bitset>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "check/race.h"
#include "check/speculative_findings.h"
#include "report/wording/wording.h"

namespace warpsan::check {

inline constexpr size_t kMostFindings = 10'000;  // in one process

using KindSet = std::bitset<32>;  // by report::Kind

// Not during a parallel attempt: it looks up names and stacks, which only one thread may do at a time.
PreparedFinding prepare_finding(const Race& race);

class Findings {
 public:
  using Key = FindingKey;

  explicit Findings(report::Sink& sink) : sink_(&sink) {}
  explicit Findings(SpeculativeFindings& speculative) : speculative_(&speculative) {}

  // Null unless they are those of a parallel attempt.
  SpeculativeFindings* speculative() const { return speculative_; }

  // `diagnose` returns a report::Diagnosis, and is called only for a new key. Of the findings about the same
  // source lines, the one with the highest rank is shown.
  template <typename Diagnose>
  void add(const Key& key, u64 count, const Diagnose& diagnose, u32 rank = 0) {
    add_worded(
        key, count, [&diagnose] { return report::word(diagnose()); }, rank);
  }
  // For a fault of synchronisation that is cheap to diagnose. Its key is its type and these instructions.
  void add(const report::Diagnosis& diagnosis, u64 count, Pc first, Pc second = lower::kNone);
  // Its cause is looked for only if its key is new.
  void add(const Race& race, u64 count);
  void add(const PreparedFinding& prepared, u64 count);

  // For a race that has a note's conflict, but may yet turn out to be harmful. It is shown as an ordinary
  // error until it is withdrawn, so that a process that dies first is not called clean. Any other error on
  // its lines confirms it.
  void add_provisional_error(const Race& note, u64 count);
  bool has_provisional_errors() const { return !provisional_errors_.empty(); }
  void withdraw_provisional_errors();

  // For an error that may turn out to be nothing at all. Returns its id. Adding it again undoes `retract`.
  u32 add_retractable(const Race& race, u64 count);
  void retract(u32 id);

  // One from a replay of the base schedule, in a launch that will not now run far enough to show it.
  void add_foreseen(const report::Finding& finding) { send(finding, 0); }
  // One that a rerun showed. The `warpsan` command unites it with any that the base schedule shows.
  u32 add_rerun(const report::Finding& finding);
  void replace_rerun(u32 id, const report::Finding& finding) { sink_->finding(id, finding); }

  // The kinds of the errors first seen since the last call.
  KindSet take_new_errors() { return std::exchange(new_errors_, {}); }

  void send_counts();
  void add_gap(const report::Gap& gap);

 private:
  // The two forms of a finding that has not been confirmed.
  struct Unconfirmed {
    report::Finding error;
    report::Finding note;
  };

  struct Entry {
    u64 count = 0;
    u32 rank = 0;
    bool is_sent = true;
    bool is_retracted = false;
    std::optional<report::Finding> shown;  // as it was last sent
  };

  void add_worded(const Key& key, u64 count, const std::function<report::Finding()>& word, u32 rank);
  void add_count(u32 id, u64 count);
  u32 send(report::Finding finding, u32 rank);
  // Sends it in place of the one with that id, for whose kernels it then stands too.
  void show(u32 id, report::Finding finding);
  // The one with that id stands for this one too.
  void absorb(u32 id, const report::Finding& repeat);
  void note_new(const report::Finding& finding);

  // Exactly one of these two is set.
  report::Sink* sink_ = nullptr;
  SpeculativeFindings* speculative_ = nullptr;

  std::map<Key, u32> ids_by_key_;
  std::map<std::string, u32> ids_by_lines_;
  std::vector<Entry> entries_;              // by id
  std::vector<u32> changed_;                // the ids whose counts have not been sent
  std::map<u32, Unconfirmed> unconfirmed_;  // by id
  std::set<u32> provisional_errors_;        // those of them that are shown as errors
  KindSet new_errors_;
  Key recent_key_;
  u32 recent_id_ = 0;
};

}  // namespace warpsan::check
