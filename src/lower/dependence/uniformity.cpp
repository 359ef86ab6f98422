#include "lower/dependence/uniformity.h"

namespace warpsan::lower {
namespace {

bool differs_by_thread(Special special) {
  return special <= Special::kTidZ || special == Special::kWarpId ||
         (special >= Special::kLaneId && special <= Special::kLanemaskGe);
}

Uniformity of_register(const Reads& reads, Reg reg) {
  if (!is_constant(reg))
    return reads.slicer.definitions(reg).size() == 1 ? Uniformity::kAlways : Uniformity::kEachPass;
  const Constant constant = reads.graph.program.constants[reg & ~kConstantBit];
  const bool varies =
      constant.kind == Constant::Kind::kSpecial && differs_by_thread(static_cast<Special>(constant.value));
  return varies ? Uniformity::kVaries : Uniformity::kAlways;
}

}  // namespace

Uniformity uniformity_of(const Reads& reads, Reg reg) {
  Slice slice(reads.slicer, {.region = &reads.whole_graph, .follows_control = false});
  slice.add_register(reg);
  Uniformity least = of_register(reads, reg);
  for (const Node node : slice.nodes()) {
    const Instruction& each = *node.instruction;
    if (each.code() == Code::kAtomic ||
        (each.code() == Code::kSpecial && differs_by_thread(static_cast<Special>(each.op.detail))))
      return Uniformity::kVaries;
    for (const Reg source : each.sources) least = std::min(least, of_register(reads, source));
  }
  return least;
}

}  // namespace warpsan::lower
