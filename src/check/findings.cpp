#include "check/findings.h"

#include <fmt/format.h>

#include <algorithm>

namespace warpsan::check {
namespace {

std::string identity_of(const diag::Finding& finding) {
  std::vector<std::string> places;
  for (const diag::Site& site : finding.sites) {
    const diag::Frame* frame = diag::blamed_frame(site);
    const std::string type = site.access ? site.access->type : "";
    const bool is_on_device_without_lines = !site.stack.empty() && !site.stack[0].has_line();
    places.push_back(frame == nullptr || is_on_device_without_lines
                         ? fmt::format("{} {} {}", finding.kernel, site.ptx_line, type)
                         : fmt::format("{}:{} {}", frame->file, frame->line, type));
  }
  std::ranges::sort(places);
  return fmt::format("{} {} {}", name_of(finding.kind), name_of(finding.severity), fmt::join(places, "\n"));
}

}  // namespace

u32 Findings::send(diag::Finding finding, u32 rank) {
  const auto [found, is_new] = ids_by_lines_.try_emplace(identity_of(finding), entries_.size());
  if (is_new) entries_.emplace_back();
  Entry& entry = entries_[found->second];
  if (is_new || rank > entry.rank) {
    entry.rank = rank;
    finding.count = std::max(finding.count, entry.count);
    sink_->finding(found->second, finding);
  }
  return found->second;
}

void Findings::send_counts() {
  for (const u32 id : changed_) {
    sink_->count(id, entries_[id].count);
    entries_[id].is_sent = true;
  }
  changed_.clear();
}

}  // namespace warpsan::check
