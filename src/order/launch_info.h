// The shape and the code of a launch.
#pragma once

#include <string>
#include <vector>

#include "machine/events.h"
#include "order/operation.h"
#include "report/diagnostic.h"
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

  // "thread (32,0,0)", and "block (1,0,0)".
  std::string thread_name(u32 thread) const;
  std::string block_name(u64 index) const;
  // "lanes 1-31 of warp 0", or one thread's name; then its block, if the grid has several.
  std::string who(const Where& where) const;

  source::SourceLocation site(const Where& where, std::string label) const;
  // On the track of its warp.
  report::Step step(report::Step::Kind kind, const Where& where, std::string text) const;
  report::Finding finding(report::Kind kind, report::Severity severity, std::string message) const;
  // "line 19", with the file's name if it is not that of the operation `near`.
  std::string line_of(Pc pc, Pc near) const;
  // "`__syncthreads()`", for a barrier, a collective or a fence.
  std::string call_at(Pc pc) const;
  const lower::Async& async_at(Pc pc) const { return program->async[op(pc)->detail]; }
  // Which of the kernel's arguments points into the object, counted from 1; or 0.
  u32 argument_for(const machine::Object& object) const;
};

}  // namespace warpsan::order
