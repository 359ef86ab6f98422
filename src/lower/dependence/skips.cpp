// A thread skips its remaining work if it goes to the kernel's end, or leaves a loop, or goes round the
// search that would raise the flag. In the last two cases it may still report what it has found. A branch of
// any other shape is taken for a choice, and its flag for data.
#include "lower/dependence/skips.h"

#include "lower/dependence/reach.h"

namespace warpsan::lower {

SkipFinder::SkipFinder(Reads& reads) : reads_(reads), graph_(reads.graph), innermost_(graph_.blocks.size()) {
  const auto works = [&](const Instruction& each) { return is_work(each); };
  const Marked before = reached(graph_, reads.backward, Direction::kBackward, works,
                                [](const Instruction& /*each*/) { return false; });
  for (const Block& block : graph_.blocks)
    has_work_left_.push_back(before.contains(&block.terminator()) || std::ranges::any_of(block.code, works));
  for (const Cycle& cycle : reads.cycles) {
    for (const BlockId block : cycle.nodes) innermost_[block] = &cycle;
  }
}

template <typename Predicate>
std::vector<Node> SkipFinder::find_in(const Blocks& blocks, const Predicate& predicate) const {
  std::vector<Node> found;
  for (const BlockId block : blocks) {
    graph_.budget.take_steps(graph_.blocks[block].code.size());
    for (const Instruction& each : graph_.blocks[block].code) {
      if (predicate(each)) found.push_back({block, &each});
    }
  }
  return found;
}

std::optional<Skip> SkipFinder::skip_at(Node load, BlockId branch, u32 depth) {
  const std::vector<BlockId>& next = graph_.blocks[branch].next;
  const Cycle* const loop = innermost_[branch];
  const auto leaves_loop = [&](u32 side) { return loop != nullptr && !contains(*loop, next[side]); };
  const bool is_exit = leaves_loop(0) || leaves_loop(1);
  if (is_exit && !reads_.address_variables(*load.instruction, cycle_controllers(graph_, *loop)).empty())
    return std::nullopt;

  std::array<Blocks, 2> sides = sides_of(branch);
  const auto weight = [&](u32 side) {
    const auto computes = [](const Instruction& each) {
      return each.role != Role::kCopy && !each.results.empty();
    };
    return std::tuple(has_work_left_[next[side]], !leaves_loop(side), has_work(sides[side]),
                      find_in(sides[side], computes).size());
  };
  const u32 side = weight(1) < weight(0) ? 1 : 0;
  Blocks& skipped = sides[1 - side];
  if (leaves_loop(side)) skipped.insert(loop->nodes.begin(), loop->nodes.end());

  const std::vector<Node> retests = find_in(skipped, [&](const Instruction& each) {
    return reads_.is_volatile_load(each) && reads_.have_one_address(each, *load.instruction);
  });
  const Skip skip{.side = side,
                  .holds_write = !writes_in(skipped, load).empty(),
                  .is_repeated = !retests.empty() || later_tests_.contains(load.block)};
  const bool does_nothing_instead = !has_work(sides[side]);
  // Unrolling leaves tests outside their loop.
  if (!has_work_left_[next[side]] || leaves_loop(side) ||
      (does_nothing_instead && (skip.is_repeated || is_search(skipped, load, branch)))) {
    for (const Node retest : retests) later_tests_.insert(retest.block);
    return skip;
  }

  constexpr u32 kLongestCondition = 4;
  if (depth == kLongestCondition || !does_nothing_instead || has_work(skipped)) return std::nullopt;
  const std::optional<BlockId> rest = rest_of_condition(next[side], skipped);
  std::optional<Skip> whole = rest ? skip_at(load, *rest, depth + 1) : std::nullopt;
  if (!whole) return std::nullopt;
  whole->side = side;
  // Both sides set the outcome, as in `if (*flag) return true; return false;`.
  whole->is_side_known = whole->is_side_known && !rest_of_condition(next[side], sides[side]);
  return whole;
}

// The blocks that only one side leads to, before the branch is met again.
std::array<SkipFinder::Blocks, 2> SkipFinder::sides_of(BlockId branch) const {
  std::vector<u8> reached_by(graph_.blocks.size());
  for (const u32 side : {0, 1}) {
    for (std::vector<BlockId> work{graph_.blocks[branch].next[side]}; !work.empty();) {
      const BlockId block = work.back();
      work.pop_back();
      graph_.budget.take_steps(1);
      if (block == branch || (reached_by[block] >> side & 1) != 0) continue;
      reached_by[block] |= 1 << side;
      std::ranges::copy(reads_.forward[block], std::back_inserter(work));
    }
  }
  std::array<Blocks, 2> sides;
  for (BlockId block = 0; block < reached_by.size(); ++block) {
    if (reached_by[block] == 1 || reached_by[block] == 2) sides[reached_by[block] - 1].insert(block);
  }
  return sides;
}

bool SkipFinder::is_work(const Instruction& instruction) const {
  return instruction.code() != Code::kBarrier && reads_.slicer.has_effect(instruction);
}

bool SkipFinder::has_work(const Blocks& blocks) const {
  return !find_in(blocks, [&](const Instruction& each) { return is_work(each); }).empty();
}

std::vector<Node> SkipFinder::writes_in(const Blocks& blocks, Node load) const {
  return find_in(blocks, [&](const Instruction& each) {
    return each.writes_memory() && reads_.have_one_address(each, *load.instruction);
  });
}

// Whether the work may raise the flag. Work that is sure to is guarded by a test-and-set, and not a search.
bool SkipFinder::is_search(const Blocks& skipped, Node load, BlockId branch) const {
  const std::vector<Node> writes = writes_in(skipped, load);
  const auto is_conditional = [&](Node write) {
    return write.instruction->sources[kGuard] != kOne ||
           std::ranges::count(reads_.whole_graph.at(write.block), branch) == 0;
  };
  const size_t work = find_in(skipped, [&](const Instruction& each) { return is_work(each); }).size();
  return !writes.empty() && (work == writes.size() || std::ranges::all_of(writes, is_conditional));
}

// With -G, `a && b` branches round `b`, and then branches again on a variable that holds the outcome.
std::optional<BlockId> SkipFinder::rest_of_condition(BlockId start, const Blocks& skipped) const {
  Blocks passed;
  BlockId block = start;
  while (passed.insert(block).second && graph_.blocks[block].next.size() == 1)
    block = graph_.blocks[block].next[0];
  if (graph_.blocks[block].next.size() != 2 || has_work(passed)) return std::nullopt;

  Controllers region;
  for (const BlockId each : passed) region[each];
  for (const BlockId each : skipped) region[each];
  Slice condition(reads_.slicer, {.region = &region, .follows_control = false});
  condition.add(reads_.slicer.terminator(block));
  const auto is_skipped = [&](Node node) { return skipped.contains(node.block); };
  return std::ranges::any_of(condition.nodes(), is_skipped) ? std::optional(block) : std::nullopt;
}

}  // namespace warpsan::lower
