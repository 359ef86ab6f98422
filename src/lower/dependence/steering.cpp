// A volatile load steers if threads that get different values could meet at different barriers, or if it
// decides when they leave a loop that holds one. Elsewhere, threads that go on to no barrier at all hold
// nobody up, and so a branch that only sheds them does not count.
#include <algorithm>

#include "lower/dependence/reach.h"
#include "lower/dependence/reads.h"

namespace warpsan::lower {
namespace {

bool is_barrier(const Instruction& instruction) { return instruction.code() == Code::kBarrier; }

class SteeringFinder {
 public:
  explicit SteeringFinder(Reads& reads)
      : reads_(reads),
        graph_(reads.graph),
        in_barrier_loop_(graph_.blocks.size()),
        in_barrier_free_loop_(graph_.blocks.size()) {
    // Parents come first, so the innermost cycle has the last word.
    for (const Cycle& cycle : reads.cycles) {
      const bool holds_barrier =
          std::ranges::any_of(cycle.nodes, [&](BlockId id) { return has_barrier(id); });
      for (const BlockId block : cycle.nodes) {
        if (holds_barrier) in_barrier_loop_[block] = true;
        in_barrier_free_loop_[block] = !holds_barrier;
      }
    }
  }

  void run() {
    Controllers region;
    for (std::vector<BlockId>& branches : controllers(edges_to_barriers(), graph_.budget))
      region.emplace(region.size(), std::move(branches));
    const SliceRules rules{.region = &region, .passes_reads = false, .passes_barriers = false};
    SliceRules data_rules = rules;
    data_rules.follows_control = false;
    Slice all(reads_.slicer, rules);
    Slice by_value(reads_.slicer, data_rules);
    for (const BlockId branch : deciding_branches(region)) {
      all.add(reads_.slicer.terminator(branch));
      by_value.add(reads_.slicer.terminator(branch));
    }
    for (const BlockId branch : inner_exits_) by_value.add(reads_.slicer.terminator(branch));

    for (const Node load : reads_.loads) {
      ValueUse& use = reads_.use_of(load);
      // How long a thread has waited may decide whether it gives up, but every thread waits for the same.
      const bool only_waits = use.is_poll && in_barrier_free_loop_[load.block];
      use.steers = graph_.access(*load.instruction).is_volatile &&
                   (by_value.contains(*load.instruction) || (!only_waits && all.contains(*load.instruction)));
    }
    for (const Cycle& cycle : reads_.cycles) mark_entry_tests(cycle);
  }

 private:
  // The compiler puts a copy of a `while` loop's test ahead of the loop. It steers if the original does.
  void mark_entry_tests(const Cycle& cycle) {
    std::set<AddressNumbers::Number> tested;
    for (const Node load : reads_.loads) {
      if (reads_.use_of(load).steers && in_barrier_loop_[load.block] && contains(cycle, load.block))
        tested.insert(reads_.addresses.address_of(*load.instruction));
    }
    if (tested.empty()) return;
    Slice entry(reads_.slicer,
                {.region = &reads_.whole_graph, .passes_reads = false, .passes_barriers = false});
    entry.add_controllers(cycle.nodes[0]);
    for (const Node load : reads_.loads) {
      if (graph_.access(*load.instruction).is_volatile && !in_barrier_free_loop_[load.block] &&
          entry.contains(*load.instruction) &&
          tested.contains(reads_.addresses.address_of(*load.instruction)))
        reads_.use_of(load).steers = true;
    }
  }

  bool has_barrier(BlockId block) const { return std::ranges::any_of(graph_.blocks[block].code, is_barrier); }

  // Without the edges after which no barrier comes, but for the exits of a loop that holds one.
  Edges edges_to_barriers() {
    const auto never = [](const Instruction& /*instruction*/) { return false; };
    const Marked before = reached(graph_, reads_.backward, Direction::kBackward, is_barrier, never);
    const auto leads_to_barrier = [&](BlockId block) {
      return has_barrier(block) || before.contains(&graph_.blocks[block].terminator());
    };
    const auto fails = [&](BlockId block) { return graph_.blocks[block].terminator().code() > Code::kExit; };
    Edges edges = reads_.forward;
    for (BlockId block = 0; block < edges.size(); ++block) {
      std::erase_if(edges[block], fails);
      if (in_barrier_loop_[block] && !in_barrier_free_loop_[block]) continue;
      if (std::erase_if(edges[block], std::not_fn(leads_to_barrier)) > 0 && in_barrier_loop_[block])
        inner_exits_.push_back(block);
    }
    return edges;
  }

  // Those that decide whether a barrier is reached, directly or by way of each other.
  std::set<BlockId> deciding_branches(const Controllers& region) const {
    std::set<BlockId> branches;
    std::vector<BlockId> work;
    for (BlockId block = 0; block < graph_.blocks.size(); ++block) {
      if (has_barrier(block)) work.push_back(block);
    }
    while (!work.empty()) {
      const BlockId block = work.back();
      work.pop_back();
      for (const BlockId branch : region.at(block)) {
        if (branches.insert(branch).second) work.push_back(branch);
      }
    }
    return branches;
  }

  Reads& reads_;
  const Graph& graph_;
  std::vector<bool> in_barrier_loop_;
  std::vector<bool> in_barrier_free_loop_;  // that is its innermost
  std::vector<BlockId> inner_exits_;        // from such a loop, which also leave one that holds a barrier
};

}  // namespace

void mark_steering_loads(Reads& reads) {
  const auto is_volatile = [&](Node load) { return reads.graph.access(*load.instruction).is_volatile; };
  if (std::ranges::any_of(reads.loads, is_volatile)) SteeringFinder(reads).run();
}

}  // namespace warpsan::lower
