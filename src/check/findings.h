// Sends each finding once, however many instructions and threads repeat it, and keeps its count.
#pragma once

#include <bitset>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "check/race.h"
#include "check/speculative_findings.h"

namespace warpsan::check {

inline constexpr size_t kMostFindings = 10'000;  // in one process

using KindSet = std::bitset<32>;  // by report::Kind

// A finding that no longer refers to any checker's state, and so can be added later.
struct PreparedFinding {
  FindingKey key;
  u32 rank = 0;
  report::Finding finding;
};

// Not during a parallel attempt: it looks up names and stacks, which only one thread may do at a time.
PreparedFinding prepare_finding(const Race& race);

class Findings {
 public:
  using Key = FindingKey;

  explicit Findings(report::Sink& sink) : sink_(&sink) {}
  explicit Findings(SpeculativeFindings& held) : held_(&held) {}

  // Null unless the findings are provisional.
  SpeculativeFindings* speculative() const { return held_; }

  // `describe` is called only for a new key. Findings about the same source lines are merged, and the
  // description with the highest rank is shown.
  template <typename Describe>
  void add(const Key& key, u64 count, const Describe& describe, u32 rank = 0) {
    if (held_ != nullptr) return held_->add(key, count, std::cref(describe), rank);
    if (key != recent_key_) {
      const auto [entry, is_new] = ids_by_key_.try_emplace(key);
      if (is_new) entry->second = send(describe(), rank);
      recent_key_ = key;
      recent_id_ = entry->second;
    }
    if (entries_[recent_id_].is_sent) changed_.push_back(recent_id_);
    entries_[recent_id_].is_sent = false;
    entries_[recent_id_].count += count;
  }

  // Its cause is looked for only if its key is new.
  void add(const Race& race, u64 count);
  void add(const PreparedFinding& prepared, u64 count);

  // One that a rerun showed. The `warpsan` command unites it with any that the base schedule shows.
  u32 add_rerun(const report::Finding& finding);
  void replace_rerun(u32 id, const report::Finding& finding) { sink_->finding(id, finding); }

  // The kinds of the errors first seen since the last call.
  KindSet take_new_errors() { return std::exchange(new_errors_, {}); }

  void send_counts();
  void add_gap(const report::Gap& gap) { held_ != nullptr ? held_->abort_speculation() : sink_->gap(gap); }

 private:
  struct Entry {
    u64 count = 0;
    u32 rank = 0;
    bool is_sent = true;
  };

  u32 send(report::Finding finding, u32 rank);
  void note_new(const report::Finding& finding);

  report::Sink* sink_ = nullptr;
  SpeculativeFindings* held_ = nullptr;
  std::map<Key, u32> ids_by_key_;
  std::map<std::string, u32> ids_by_lines_;
  std::vector<Entry> entries_;
  std::vector<u32> changed_;
  KindSet new_errors_;
  Key recent_key_;
  u32 recent_id_ = 0;
};

}  // namespace warpsan::check
