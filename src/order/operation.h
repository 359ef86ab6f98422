// Launches, copies and memsets as agents in happens-before.
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "source/location.h"

namespace warpsan::order {

// For each stream, how many of its operations lie in the past.
class StreamClock {
 public:
  u64 at(u32 stream) const { return stream < counts_.size() ? counts_[stream] : 0; }

  void raise(u32 stream, u64 count) {
    if (stream >= counts_.size()) counts_.resize(stream + 1);
    counts_[stream] = std::max(counts_[stream], count);
  }

  void join(const StreamClock& other) {
    for (u32 stream = 0; stream < other.counts_.size(); ++stream) raise(stream, other.counts_[stream]);
  }

 private:
  std::vector<u64> counts_;
};

// Captured cheaply at a call, and turned into names and lines only for a report. May be empty.
using HostStack = std::function<source::Stack()>;

struct Operation {
  u32 stream = 0;           // small and dense; 0 is the legacy default stream
  u64 index = 0;            // how many operations its stream had before it
  StreamClock past;         // everything that is ordered before it
  std::string call;         // "cudaMemsetAsync"; empty for a launch
  std::string stream_name;  // "the default stream", "stream 2", "non-blocking stream 1"
  HostStack host_stack;
  bool is_in_graph = false;

  bool precedes(const Operation& later) const { return index < later.past.at(stream); }
};

}  // namespace warpsan::order
