// The shape and the code of a launch.
#pragma once

#include <vector>

#include "machine/events.h"
#include "order/operation.h"
#include "support/clustering.h"

namespace warpsan::order {

using machine::Pc;
using machine::Where;

struct LaunchInfo {
  const lower::Program* program = nullptr;
  Dim3 grid;
  Dim3 block;
  Dim3 cluster;
  std::vector<u8> parameters;
  HostStack host_stack;
  bool is_lockstep = false;

  Clustering clustering() const { return {grid, cluster}; }
  u32 cluster_size() const { return cluster.volume(); }
  u32 threads() const { return block.volume(); }
  u32 warps() const { return divide_up(threads(), kWarpSize); }
  const lower::Op* op(Pc pc) const { return &program->ops[pc]; }
  const lower::Async& async_at(Pc pc) const { return program->async[op(pc)->detail]; }
  // For an asynchronous copy, that of its target.
  const lower::Access& access_at(Pc pc) const {
    return program
        ->accesses[op(pc)->code == lower::Code::kAsync ? async_at(pc).target_access : op(pc)->detail];
  }
  // Which of the kernel's arguments points into the object, counted from 1; or 0.
  u32 argument_for(const machine::Object& object) const;
};

}  // namespace warpsan::order
