#include "lower/sync_traits.h"

#include "lower/op_kinds.h"

namespace warpsan::lower {

SyncTraits::SyncTraits(const Program& program) {
  for (const Op& op : program.ops) {
    if (op.code == Code::kFence) releases |= op.as<Fence>().releases && op.as<Fence>().scope == Scope::kGpu;
    if (!accesses_memory(op.code)) continue;
    const Access& access = program.accesses[op.detail];
    if (!access.is_strong() || !access.may_be_global()) continue;
    has_strong_loads |= access.kind == Access::Kind::kLoad;
    has_strong_writes |= access.kind != Access::Kind::kLoad;
    releases |= access.releases() && access.scope == Scope::kGpu;
  }
}

}  // namespace warpsan::lower
