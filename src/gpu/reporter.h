// What a screened process tells the `warpsan` command.
#pragma once

#include <map>
#include <set>

#include "report/channel.h"

namespace warpsan::gpu {

class Reporter {
 public:
  explicit Reporter(report::Connection connection) : connection_(std::move(connection)) {}

  report::Totals totals;

  const Settings& settings() const { return connection_.settings; }
  report::Sink& sink() const { return *connection_.sink; }
  void send_totals() const { sink().totals(totals); }

  // Each launch is replayed on a machine of its own, so repeats are merged here.
  void add(const report::Finding& finding) {
    const auto [entry, is_new] = findings_.try_emplace(identity_of(finding), findings_.size(), finding);
    auto& [id, first] = entry->second;
    if (is_new) return sink().finding(id, first);
    sink().count(id, first.count += finding.count);
  }

  // To a finding that has been added, unless it has had one.
  void add_note(const report::Finding& finding, std::string note) {
    auto& [id, first] = findings_.at(identity_of(finding));
    if (!annotated_.insert(id).second) return;
    first.notes.push_back(std::move(note));
    sink().finding(id, first);
  }

  void add(const report::Gap& gap) {
    if (gaps_.insert(gap.message).second) sink().gap(gap);
  }

 private:
  report::Connection connection_;
  std::map<std::string, std::pair<u32, report::Finding>> findings_;
  std::set<u32> annotated_;
  std::set<std::string> gaps_;
};

}  // namespace warpsan::gpu
