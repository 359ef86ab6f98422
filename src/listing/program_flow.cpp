#include "listing/program_flow.h"

#include <algorithm>
#include <set>

namespace warpsan::listing {

using lower::Code;

ProgramFlow::ProgramFlow(const lower::Program& program) {
  std::set<Pc> starts{0, static_cast<Pc>(program.ops.size())};
  for (Pc pc = 0; pc < program.ops.size(); ++pc) {
    const lower::Op& op = program.ops[pc];
    if (op.code >= Code::kJump) starts.insert({pc + 1, op.target, op.join});
  }
  starts.erase(kNone);
  starts_.assign(starts.begin(), starts.end());

  next.resize(starts_.size() - 1);
  for (u32 block = 0; block < size(); ++block) {
    const lower::Op& op = program.ops[last(block)];
    if (op.target != kNone) next[block].push_back(block_at(op.target));
    if (op.falls_through()) next[block].push_back(block + 1);
  }
}

u32 ProgramFlow::block_at(Pc pc) const { return std::ranges::upper_bound(starts_, pc) - starts_.begin() - 1; }

std::span<const lower::Slot> results_of(const lower::Program& program, const lower::Op& op) {
  if (op.code == Code::kMatrix) return program.matrices[op.detail].results;
  if (op.code == Code::kAsync && !program.async[op.detail].results.empty())
    return program.async[op.detail].results;
  return std::span(op.operands.results).first(op.result_count);
}

}  // namespace warpsan::listing
