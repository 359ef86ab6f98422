// Puts the machine's threads, instructions and memory into the words of CUDA C++.
#pragma once

#include <string>
#include <vector>

#include "check/vocabulary.h"
#include "report/diagnostic.h"

namespace warpsan::check {

// "lane 3", "lanes 0-15, 20".
std::string lanes_name(LaneMask lanes);
// "1 thread", "2 threads".
std::string counted(u64 count, std::string_view noun);
// "shared `tile`", "argument 2", "an allocation of 64 bytes".
std::string object_name(const machine::Object& object, const LaunchInfo* launch);
// "shared `tile`+128"; no offset for a scalar.
std::string location_name(const machine::Object& object, u64 offset, const LaunchInfo* launch);
// For an allocation, adds a note on where it was made.
void note_allocation(report::Finding& finding, const machine::Object& object, const LaunchInfo* launch);
// "hang.cu:12", or an empty string.
std::string host_line(const HostStack& stack);
// "read", "write" or "atomic".
std::string type_name(const lower::Access& access);
source::Access access_record(std::string type, u64 bytes, const machine::Object& object, s64 offset,
                             const LaunchInfo* launch);
source::SourceLocation host_call_site(const Operation& operation, std::string label);
// "`cudaMemcpy`", or a description such as "a memcpy node".
std::string call_name(const std::string& call);

}  // namespace warpsan::check
