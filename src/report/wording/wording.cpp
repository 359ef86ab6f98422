#include "report/wording/wording.h"

#include "report/wording/draft.h"

namespace warpsan::report {

Finding word(const Diagnosis& diagnosis) {
  Draft draft(diagnosis);
  std::visit([&](const auto& fault) { word(draft, fault); }, diagnosis.fault);
  for (const repair::Repair& repair : diagnosis.repairs)
    draft.finding.help.push_back(help_for(draft, repair));
  Finding& finding = draft.finding;
  if (finding.kind == Kind::kDataRace && finding.timeline.empty()) finding.timeline = steps_of(finding.sites);
  return std::move(finding);
}

Gap too_many_findings(size_t limit) {
  return {
      .cause = Gap::Cause::kLimit,
      .message = fmt::format("there are more than {} different findings, and the rest are left out", limit)};
}

}  // namespace warpsan::report
