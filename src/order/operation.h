// Launches, copies and memsets as agents in happens-before.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "order/stream_clock.h"
#include "source/host_stack.h"

namespace warpsan::order {

using source::HostStack;

enum class StreamKind : u8 {
  kDefault,   // a context's legacy default stream
  kBlocking,  // is ordered with that one, both ways; so is a host thread's own default stream
  kNonBlocking,
  kGraphBranch,
  kHost,  // for what a call does at once, in no stream of the program's
};

struct Overlap;

struct Operation {
  u32 stream = 0;           // small and dense
  u64 index = 0;            // how many operations its stream had before it
  StreamClock past;         // everything that is ordered before it
  std::string call;         // "cudaMemsetAsync"; empty for a launch
  std::string stream_name;  // "the default stream", "stream 2", "non-blocking stream 1"
  HostStack host_stack;
  StreamKind stream_kind = StreamKind::kDefault;
  u64 graph_launch = 0;  // which launch of a graph issued it, counted from 1 in the process; 0 for none
  u64 host_code = 0;  // unless 0, it is the program's own loads and stores, and this stands for their stack
  // Null unless it is a launch that may start before earlier ones have ended: see overlap.h.
  std::shared_ptr<const Overlap> overlap;

  // Where its stream is once it has ended.
  StreamPosition end() const { return {stream, index + 1}; }
  bool precedes(const Operation& later) const { return later.past.includes(end()); }
};

// The end of an operation, as something to wait for. One made by default is always past.
struct Completion {
  StreamPosition position;
  StreamClock clock;  // the operation and its past
};

using Completions = std::vector<Completion>;

}  // namespace warpsan::order
