// Faults of `setmaxnreg`.
#include "report/wording/draft.h"

namespace warpsan::report {

void word_register_misuse(Draft& draft, const machine::AsyncMisuse& event) {
  using Misuse = machine::AsyncMisuse::Kind;
  draft.site(event.where, "set to {} by {}", event.value, draft.who(event.where));
  if (event.kind == Misuse::kServedByExitedWarp) {
    draft.headline("`setmaxnreg.inc` asks for more registers than the block's other warps ever give up");
    return draft.note("it got those of warps that had exited, which the PTX ISA does not promise");
  }
  if (event.kind == Misuse::kWrongDirection) {
    const bool is_higher = event.value > event.limit;
    draft.headline("`setmaxnreg.{}` asks for {} registers, in a warp that has {}{}",
                   is_higher ? "dec" : "inc", event.value, is_higher ? "only " : "", event.limit);
  } else if (event.kind == Misuse::kDifferentCounts) {
    draft.headline("the warps of one warpgroup set different numbers of registers");
    draft.site(event.other, "set to {} by {}", event.limit, draft.who(event.other));
  } else if (event.kind == Misuse::kSkippedByWarp) {
    draft.headline("only some warps of a warpgroup execute a `setmaxnreg`");
    draft.note("{} exits without it", draft.who(event.other));
  } else {
    draft.headline(
        "a warp executes a `setmaxnreg` before the rest of its warpgroup has executed the one before");
    draft.site(event.other, "not yet executed by {}", draft.who(event.other));
  }
  draft.note("the PTX ISA leaves the behaviour undefined");
}

void word_too_few_registers(Draft& draft, const machine::Wait& wait) {
  const machine::RegisterPool& pool = *wait.pool;
  const u32 own = wait.where.warp / lower::kWarpsInWarpgroup;
  std::vector<u32> counts;
  counts.reserve(pool.warpgroups.size());
  for (const machine::RegisterPool::Warpgroup& group : pool.warpgroups) counts.push_back(group.registers);
  draft.headline("`setmaxnreg.inc` waits for ever for registers that no other warp of its block gives up");
  draft.note("the block was launched with {} registers for each thread, and its {} can only share those out",
             pool.initial, counted(counts.size(), "warpgroup"));
  draft.note("they now have {}; warpgroup {} needs {} more, and the pool has {}", fmt::join(counts, ", "),
             own, wait.value - counts[own],
             std::max(pool.balance, 0) / lane_count(pool.warpgroups[own].warps));
  for (const machine::RegisterPool::Warpgroup& group : pool.warpgroups) {
    if (group.behind == 0) continue;
    draft.note("warp {} has not executed the `setmaxnreg` on {}, which others of its warpgroup have",
               first_lane(group.behind), draft.line(group.change.pc));
  }
}

}  // namespace warpsan::report
