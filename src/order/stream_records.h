// The operations of a stream that the host has not waited for. Other streams' work may still race with them.
#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "order/clock.h"
#include "order/launch_info.h"

namespace warpsan::order {

struct OperationRecord {
  Operation operation;
  std::optional<LaunchInfo> launch;
  Time start = 0;
  Time next_start = ~Time{0};  // of any operation
  Time watermark = 0;          // every access before this time precedes the operation
  Clock known;                 // at its start
  Clock learnt;                // by its threads, from launches that ran beside it
  bool is_settled = false;
  u32 first_block_id = 0;  // if it is tried in parallel

  // The agent that stands for a stream in a Clock. Its time is a count of operations.
  static u64 stream_agent(u32 stream) { return stream; }
  bool follows_all_earlier() const { return watermark == start; }
  bool is_latest() const { return next_start == ~Time{0}; }
  bool precedes(const OperationRecord& later) const {
    return is_settled || operation.precedes(later.operation);
  }
  bool is_known_to(const Clock& clock) const {
    return operation.index < clock.at(stream_agent(operation.stream));
  }
};

class StreamRecords {
 public:
  bool is_empty() const { return starts_.empty(); }
  Time first_start() const { return starts_.front().time; }
  size_t record_count() const { return records_.size(); }

  void add(std::shared_ptr<OperationRecord> record);
  // Tells a new operation, of any stream, which of this one's precede it.
  void inform(OperationRecord& later, u32 stream) const;
  // For the stream's first `count` operations. The host learns what they did.
  void settle(u64 count, Clock& known_to_host);
  // Drops the records that nothing else holds, and that have nothing to pass on.
  void forget_unused();

 private:
  struct Start {
    u64 index = 0;
    Time time = 0;
  };

  // Every operation stays in here, so that watermarks do not depend on which records have been dropped.
  std::deque<Start> starts_;
  std::deque<std::shared_ptr<OperationRecord>> records_;
};

}  // namespace warpsan::order
