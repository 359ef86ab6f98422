// Whether a branch on a flag only skips work, and which of its sides does.
#pragma once

#include "lower/dependence/reads.h"

namespace warpsan::lower {

struct Skip {
  u32 side = 0;              // an index into Block::next
  bool holds_write = false;  // the work that is skipped could write the flag
  bool is_repeated = false;  // the thread tests the flag again and again
  bool is_side_known = true;
};

class SkipFinder {
 public:
  explicit SkipFinder(Reads& reads);

  // For a branch that `load` decides. The loads have to come in the order of their blocks.
  std::optional<Skip> skip_at(Node load, BlockId branch, u32 depth = 0);

 private:
  using Blocks = std::set<BlockId>;

  std::array<Blocks, 2> sides_of(BlockId branch) const;
  template <typename Predicate>
  std::vector<Node> find_in(const Blocks& blocks, const Predicate& predicate) const;
  bool is_work(const Instruction& instruction) const;
  bool has_work(const Blocks& blocks) const;
  std::vector<Node> writes_in(const Blocks& blocks, Node load) const;
  bool is_search(const Blocks& skipped, Node load, BlockId branch) const;
  std::optional<BlockId> rest_of_condition(BlockId start, const Blocks& skipped) const;

  Reads& reads_;
  const Graph& graph_;
  std::vector<bool> has_work_left_;      // by block
  std::vector<const Cycle*> innermost_;  // by block
  Blocks later_tests_;                   // that an earlier test of the same flag skips
};

}  // namespace warpsan::lower
