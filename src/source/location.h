// Where in the user's program something happened: a stack of source lines, and the thread and access there.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/dim3.h"
#include "support/integers.h"

namespace warpsan::source {

struct Frame {
  std::string file;  // absolute and normalised; empty without line information
  u32 line = 0;
  u32 column = 0;
  std::string function;  // demangled
  bool library = false;  // in the toolkit's, the system's or warpsan's headers

  bool has_line() const { return !file.empty() && line != 0; }
  bool is_users() const { return has_line() && !library; }
  bool operator==(const Frame&) const = default;
};

using Stack = std::vector<Frame>;  // innermost first

struct Thread {
  Dim3 block;
  Dim3 thread;
  u32 warp = 0;
  u32 lane = 0;
};

struct Access {
  std::string type;   // "read", "write" or "atomic"
  std::string space;  // "global", "shared", "local", "const" or "param"
  u64 bytes = 0;
  std::string object;  // the variable or allocation, as the message names it
  s64 offset = 0;
};

// One instruction or CUDA call that takes part in a finding.
struct SourceLocation {
  std::string label;  // shown beside the source line: "4-byte write by thread (32,0,0), warp 1"
  Stack stack;        // on the device; empty for a copy or a memset
  Stack host_stack;   // of the launch, copy or memset
  std::string ptx;    // the instruction's text, shown where there is no source line
  u32 ptx_line = 0;
  std::optional<Thread> thread;
  std::optional<Access> access;
  u32 position = 0;  // of its operation in the lowered kernel; known only to the process that made it
};

// The frame that a report points at: the innermost one of the user's, on the device or else on the host;
// failing that the innermost with a line; failing that, null.
const Frame* blamed_frame(const SourceLocation& site);
// The innermost frame with a line of the user's, or null.
const Frame* user_frame(const Stack& stack);

}  // namespace warpsan::source
