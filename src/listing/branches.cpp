// Marks the branches that may divide a warp, and the joins at which the machine lets its lanes meet again.
#include <fmt/format.h>

#include <map>
#include <set>

#include "listing/marker.h"
#include "listing/uniformity.h"

namespace warpsan::listing {
namespace {

// One instruction is several branches if it has a table of targets, or if its function is inlined twice.
struct Parting {
  Variance variance = 0;
  std::set<std::string> outcomes;
};

std::string reasons_for(Variance variance) {
  constexpr auto kReasons = std::to_array<std::pair<Variance, std::string_view>>({
      {kByThreadIndex, "the thread's index"},
      {kByAtomic, "an atomic's result"},
      {kByCollective, "a shuffle or an election"},
      {kByLocalMemory, "memory that may be local"},
      {kByOtherResult, "a per-lane result"},
      {kByEarlierBranch, "an earlier divergence"},
      {kByUnwritten, "a register that may be unwritten"},
  });
  // The last two follow from nearly every other, and so are given only alone.
  constexpr Variance kIndirect = kByEarlierBranch | kByUnwritten;
  if ((variance & ~kIndirect) != 0) variance &= ~kIndirect;
  std::vector<std::string> reasons;
  for (const auto& [bit, reason] : kReasons) {
    if ((variance & bit) != 0) reasons.emplace_back(reason);
  }
  return in_words(reasons);
}

class BranchMarker {
 public:
  explicit BranchMarker(Marker& marker) : marker_(marker), program_(marker.program) {}

  void run() {
    for (const auto& [pc, variance] : divergent_branches(program_, marker_.flow)) {
      Parting& on_diverge = partings_[program_.origins[pc].instruction];
      on_diverge.variance |= variance;
      on_diverge.outcomes.insert(outcome_of(pc));
    }
    for (const auto& [branch, on_diverge] : partings_) {
      marker_.listing.add(*branch, Mark::Kind::kDivergent,
                          fmt::format("on {}; {}", reasons_for(on_diverge.variance),
                                      fmt::join(on_diverge.outcomes, ", or ")));
    }
    for (const auto& [join, branches] : branch_lines_)
      marker_.listing.add(*join, Mark::Kind::kJoin, "from " + ptx_lines(branches));
  }

 private:
  std::string outcome_of(Pc pc) {
    const lower::Op& op = program_.ops[pc];
    if (op.join == kNone)
      return op.as<lower::Branch>().to_dead_end ? "no join: one side just ends"
                                                : "no join: the sides stay apart";
    const lower::Origin branch = program_.origins[pc];
    const std::optional<lower::Origin> in_function = marker_.origin_within(op.join, branch.context);
    const lower::Origin origin = in_function.value_or(program_.origins[op.join]);
    const ptx::Instruction& join = marker_.arrival_at(origin);
    if (branch_lines_[&join].insert(branch.instruction->line).second)
      marker_.listing.joins.emplace_back(branch.instruction, &join);
    return in_function ? "joins at " + ptx_lines({join.line}) : "joins after the return";
  }

  Marker& marker_;
  const lower::Program& program_;
  std::map<const ptx::Instruction*, Parting> partings_;
  std::map<const ptx::Instruction*, std::set<u32>> branch_lines_;  // for each join
};

}  // namespace

void mark_branches(Marker& marker) { BranchMarker(marker).run(); }

}  // namespace warpsan::listing
