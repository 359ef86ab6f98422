// Which operations are ordered after which. This depends only on the program's calls, never on when
// an operation happened to run.
//
// The host has one clock for all its threads. Their own locks and joins are not seen, so a clock for each
// would find races in every program that hands work from one thread to another.
#pragma once

#include <string>
#include <vector>

#include "order/operation.h"

namespace warpsan::order {

class StreamOrder {
 public:
  static constexpr u32 kLegacy = 0;

  StreamOrder();

  using Kind = StreamKind;

  u32 open(std::string name, Kind kind);
  void set_graph_launch(u32 branch, u64 launch) { streams_[branch].graph_launch = launch; }
  void close(u32 stream) { streams_[stream].is_open = false; }

  // What the stream's next operation will be ordered after.
  StreamClock past_of_next(u32 stream) const;
  // Adds an operation, which is also ordered after `event`.
  Operation append(u32 stream, const StreamClock& event = {});

  // What synchronising with the stream, or with the whole device, waits for.
  StreamClock work_of(u32 stream) const;
  StreamClock all_work() const;

  const StreamClock& host() const { return host_; }
  void host_has_seen(const StreamClock& work) { host_.join(work); }

 private:
  struct Stream {
    std::string name;
    Kind kind = Kind::kBlocking;
    bool is_open = true;
    u64 graph_launch = 0;
    StreamClock tail;  // its last operation, and that one's past
  };

  std::vector<Stream> streams_;
  StreamClock host_;
};

}  // namespace warpsan::order
