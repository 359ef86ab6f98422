#include "check/undefined.h"

#include <map>

#include "check/diagnosis.h"
#include "lower/indeterminate.h"

namespace warpsan::check {
namespace {

using machine::Taint;
using machine::TaintSource;
using Source = TaintSource::Kind;

const lower::Op* op_of(const TaintSource& source) {
  return source.program == nullptr ? nullptr : &source.program->ops[source.pc];
}

// For a use of a value from that source.
Diagnosis diagnose_use(const TaintSource& source, const LaunchInfo* launch, const report::Fault& use) {
  Diagnosis diagnosis{Kind::kUninitializedRead, Severity::kError, launch, use};
  if (source.kind == Source::kRegister) {
    if (lower::indeterminate_from(source.program, source.pc) == lower::Indeterminate::kNeither)
      diagnosis.severity = Severity::kNote;
  } else if (source.kind == Source::kShuffle) {
    diagnosis.kind = Kind::kWarpMask;
    diagnosis.repairs = {repair::ChangeMask{repair::ChangeMask::kShuffleInAllLanes, source.pc}};
  } else if (source.object != nullptr) {
    diagnosis.repairs = {repair::Initialise{source.object}};
  }
  return diagnosis;
}

struct Run {
  Taint taint;
  u32 offset = 0;
  u64 bytes = 0;
};

}  // namespace

void report_undefined_use(const LaunchInfo& launch, const machine::UndefinedUse& event, Findings& findings) {
  if (event.source.kind == Source::kInvalidLoad) return;  // it has been reported as that
  const Findings::Key key{Checker::kUndefined, op_of(event.source), launch.op(event.where.pc),
                          static_cast<u32>(event.source.kind)};
  findings.add(key, lane_count(event.where.lanes),
               [&] { return diagnose_use(event.source, &launch, event); });
}

void check_copied_bytes(const Operation& copy, u64 serial, const machine::Region& region, u32 begin, u32 end,
                        const machine::TaintSources& sources, Findings& findings) {
  if (region.is_range_defined(begin, end - begin)) return;
  std::map<u32, Run> runs;  // by source; 0 for padding and bytes that were never written
  for (u32 offset = begin; offset < end;) {
    const u32 bytes = std::min(4 - offset % 4, end - offset);
    if (const Taint taint = region.is_word_defined(offset) ? Taint{} : region.taint(offset, bytes)) {
      const bool matters = taint.is_spent != 0 || sources[taint.source].kind == Source::kInvalidLoad;
      runs.try_emplace(matters ? taint.source : 0, Run{taint, offset}).first->second.bytes += bytes;
    }
    offset += bytes;
  }
  for (const auto& entry : runs) {
    const TaintSource& source = sources[entry.first];
    const Run& run = entry.second;
    if (source.kind == Source::kInvalidLoad) continue;
    findings.add({Checker::kUndefined, op_of(source), nullptr, 0, serial}, divide_up<u64>(run.bytes, 4), [&] {
      fault::UndefinedCopy use{
          .copy = &copy, .from = report::location_in(region, run.offset), .taint = run.taint};
      if (entry.first == 0) return Diagnosis{Kind::kUninitializedRead, Severity::kNote, nullptr, use};
      use.source = source;
      return diagnose_use(source, nullptr, use);
    });
  }
}

}  // namespace warpsan::check
