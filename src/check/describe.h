// Puts the machine's threads, instructions and memory into the words of CUDA C++.
#pragma once

#include <string>
#include <vector>

#include "check/operation.h"
#include "machine/events.h"
#include "support/clustering.h"

namespace warpsan::check {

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

  diag::Site site(const Where& where, std::string label) const;
  // On the track of its warp.
  diag::Step step(diag::Step::Kind kind, const Where& where, std::string text) const;
  diag::Finding finding(diag::Kind kind, diag::Severity severity, std::string message) const;
  // "line 19", with the file's name if it is not that of the operation `near`.
  std::string line_of(Pc pc, Pc near) const;
  // "`__syncthreads()`", for a barrier, a collective or a fence.
  std::string call_at(Pc pc) const;
  const lower::Async& async_at(Pc pc) const { return program->async[op(pc)->detail]; }
  // Which of the kernel's arguments points into the object, counted from 1; or 0.
  u32 argument_for(const machine::Object& object) const;
};

// "lane 3", "lanes 0-15, 20".
std::string lanes_name(LaneMask lanes);
// "1 thread", "2 threads".
std::string counted(u64 count, std::string_view noun);
// "shared `tile`", "argument 2", "an allocation of 64 bytes".
std::string object_name(const machine::Object& object, const LaunchInfo* launch);
// "shared `tile`+128"; no offset for a scalar.
std::string location_name(const machine::Object& object, u64 offset, const LaunchInfo* launch);
// For an allocation, adds a note on where it was made.
void note_allocation(diag::Finding& finding, const machine::Object& object, const LaunchInfo* launch);
// "hang.cu:12", or an empty string.
std::string host_line(const HostStack& stack);
// "read", "write" or "atomic".
std::string type_name(const lower::Access& access);
diag::Access access_record(std::string type, u64 bytes, const machine::Object& object, s64 offset,
                           const LaunchInfo* launch);
diag::Site host_call_site(const Operation& operation, std::string label);
// "`cudaMemcpy`", or a description such as "a memcpy node".
std::string call_name(const std::string& call);

}  // namespace warpsan::check
