// Names the machine's threads, instructions and memory in the words of CUDA C++.
#pragma once

#include <string>

#include "report/diagnosis/places.h"
#include "report/diagnostic.h"

namespace warpsan::report {

// "1 thread", "2 threads".
std::string counted(u64 count, std::string_view noun);

// Threads.

// "lane 3", "lanes 0-15, 20".
std::string lanes_name(LaneMask lanes);
// "thread (32,0,0)".
std::string thread_name(const LaunchInfo& launch, u32 thread);
// "block (1,0,0)".
std::string block_name(const LaunchInfo& launch, u64 index);
// "lanes 1-31 of warp 0", or one thread's name; then its block, if the grid has several.
std::string who(const LaunchInfo& launch, const Where& where);

// Instructions and calls.

// "line 19", with the file's name if it is not that of the instruction `near`.
std::string line_of(const LaunchInfo& launch, Pc pc, Pc near);
// The same, for code that may be a library's. It prefers a frame in the file of the site's own instruction,
// and names that file if the report points elsewhere, as at the host's call.
std::string line_beside(const LaunchInfo& launch, Pc pc, const source::SourceLocation& site);
// "`__syncthreads()`", for a barrier, a collective or a fence.
std::string call_at(const LaunchInfo& launch, Pc pc);
// "`__threadfence()`".
std::string_view fence_name(lower::Scope scope);
// "`cp.async`", "tensor copy", "`wgmma`".
std::string work_at(const LaunchInfo& launch, Pc pc);
// "`cp.async.wait_group 1`".
std::string wait_name(lower::Queue queue, u32 pending, bool frees_source_only);
std::string commit_name(lower::Queue queue);
// "read", "write" or "atomic".
std::string type_name(const lower::Access& access);
// "`cudaMemcpy`", or a description such as "a memcpy node".
std::string call_name(const std::string& call);
// "hang.cu:12", or an empty string.
std::string host_line(const order::HostStack& stack);

// Memory. With a launch, an allocation is named by the argument that points into it.

// "shared `tile`", "argument 2", "an allocation of 64 bytes".
std::string object_name(const machine::Object& object, const LaunchInfo* launch);
// "shared `tile`+128"; no offset for a scalar.
std::string location_name(const machine::Object& object, u64 offset, const LaunchInfo* launch);
// "the mbarrier at shared `full`+8".
std::string mbarrier_name(MemoryLocation mbarrier);

// Parts of a finding.

SourceLocation site_at(const LaunchInfo& launch, const Where& where, std::string label);
SourceLocation host_call_site(const order::Operation& operation, std::string label);
Access access_record(std::string type, u64 bytes, const machine::Object& object, s64 offset,
                     const LaunchInfo* launch);
// On the track of its warp.
Step step_at(const LaunchInfo& launch, Step::Kind kind, const Where& where, std::string text);

}  // namespace warpsan::report
