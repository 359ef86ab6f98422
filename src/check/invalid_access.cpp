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

void check_transfer_in_pool(const order::Operation& transfer, u64 serial, const machine::Region& region,
                            u32 offset, u64 bytes, bool writes, Findings& findings) {
  const u64 address = region.address + offset;
  const machine::Object* piece = region.object->pools->piece_misused_by_transfer({address, address + bytes});
  if (piece == nullptr) return;
  findings.add({Checker::kInvalidAccess, nullptr, nullptr, writes ? 1U : 0U, serial}, 1, [&] {
    return Diagnosis{
        Kind::kInvalidAccess, Severity::kError, nullptr,
        fault::InvalidTransfer{&transfer, piece, static_cast<s64>(address - piece->address), bytes, writes}};
  });
}

}  // namespace warpsan::check
