#include "check/invalid_access.h"

#include "check/diagnosis.h"

namespace warpsan::check {

void report_invalid_access(const LaunchInfo& launch, const machine::InvalidAccess& event,
                           Findings& findings) {
  using Reason = machine::InvalidAccess::Reason;
  findings.add({Checker::kInvalidAccess, launch.op(event.where.pc), nullptr, static_cast<u32>(event.reason)},
               1, [&] {
                 // A CAS on the word round a narrower value writes the bytes that overhang back unchanged.
                 const bool overhangs = event.reason == Reason::kOverhang;
                 Diagnosis diagnosis{Kind::kInvalidAccess, overhangs ? Severity::kNote : Severity::kError,
                                     &launch, event};
                 const bool overruns = overhangs || event.reason == Reason::kOutOfBounds;
                 if (overruns && event.nearest != nullptr && event.nearest->is_dynamic)
                   diagnosis.repairs = {repair::ChangeLaunch::kSizeDynamicShared};
                 return diagnosis;
               });
}

}  // namespace warpsan::check
