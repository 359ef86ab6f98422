// The streams and events that a program holds, by their handles.
#pragma once

#include <map>
#include <memory>

#include "cuda/status.h"
#include "cuda/timeline.h"

namespace warpsan::cuda {

struct Stream {
  static constexpr int kGreatestPriority = -5;  // the least is 0

  u32 id = order::StreamOrder::kLegacy;  // in clocks
  u64 serial = 0;                        // never used again
  bool blocking = true;
  int priority = 0;
};

class Streams {
 public:
  // CUDA's fixed handles.
  static constexpr u64 kLegacy = 1;
  static constexpr u64 kPerThread = 2;

  explicit Streams(Timeline& timeline) : timeline_(timeline) {}

  u64 create(bool blocking, int priority);
  StatusOr<Stream> find(u64 handle);
  // Work that has been issued still runs.
  Status destroy(u64 handle);

  u64 create_event(bool timed);
  Status destroy_event(u64 event);
  bool has_event(u64 event) const { return events_.contains(event); }
  Status record(u64 event, u32 stream);
  // The work that the event's latest record stands for; none if it has never been recorded.
  StatusOr<order::StreamClock> work_before(u64 event) const;
  StatusOr<float> milliseconds_between(u64 start, u64 end);

  void destroy_all();

 private:
  struct Event {
    bool timed = true;
    order::StreamClock work;
    std::shared_ptr<u64> nanoseconds;  // null until it is recorded; written when the record runs
  };

  Timeline& timeline_;
  std::map<u64, Stream> streams_;
  std::map<pid_t, Stream> per_thread_;
  std::map<u64, Event> events_;
  u64 next_handle_ = 0x1000;
  u64 streams_opened_ = 0;
};

}  // namespace warpsan::cuda
