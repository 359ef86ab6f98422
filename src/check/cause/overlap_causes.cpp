// Races between a dependent launch and a kernel that it may overlap.
#include "check/cause/explanation.h"

namespace warpsan::check {
namespace {

using cause::OverlapCause;
using repair::WaitForPrimary;

// The first wait after the access in the code, or else the last before it; kNoPc if there is none.
Pc wait_near(const lower::Program& program, Pc access) {
  Pc found = kNoPc;
  for (Pc pc = 0; pc < program.ops.size(); ++pc) {
    const lower::Op& op = program.ops[pc];
    if (op.code != lower::Code::kDependency ||
        static_cast<lower::DependencyAction>(op.detail) != lower::DependencyAction::kWait)
      continue;
    found = pc;
    if (pc > access) break;
  }
  return found;
}

}  // namespace

bool explain_overlap(const Race& race, Explanation& out) {
  if (race.later.owner == nullptr || race.earlier.owner == nullptr || race.earlier.is_host_call() ||
      !race.later.owner->overlaps(*race.earlier.owner))
    return false;
  const OperationRecord& first = *race.earlier.owner;
  const OperationRecord& second = *race.later.owner;
  const Pc access = race.later.pc();
  const bool is_primary = std::ranges::any_of(
      second.operation.overlap->primaries,
      [&](const order::Primary& primary) { return primary.end.position == first.operation.end(); });
  if (!is_primary && !first.precedes(*second.after_wait)) {
    out.blame(OverlapCause{OverlapCause::kPrimaryNeverWaits});
    out.suggest(WaitForPrimary{WaitForPrimary::kWaitInPrimary, access});
    return true;
  }

  constexpr u32 kFirstTargetWithWait = 90;
  const lower::Program& program = *second.launch->program;
  if (program.module->target < kFirstTargetWithWait) {
    out.blame(OverlapCause{OverlapCause::kOldTarget});
    out.suggest(WaitForPrimary{WaitForPrimary::kCompileForHopper, access});
    return true;
  }
  const Pc wait = wait_near(program, access);
  out.blame(OverlapCause{wait == kNoPc ? OverlapCause::kNoWait : OverlapCause::kWaitNotPassed, wait});
  if (!is_primary) out.blame(OverlapCause{OverlapCause::kBehindPrimary});
  out.suggest(WaitForPrimary{WaitForPrimary::kWaitBeforeAccess, access});
  return true;
}

}  // namespace warpsan::check
