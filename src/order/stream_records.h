// The operations that have begun and are not *settled*: not yet known to precede all work to come. Later
// operations may still race with them.
//
// A new operation is told two things about them: its watermark, which is the start of the earliest one that
// does not precede it, and a clock of those that do, with all that they learnt. Both combine what each stream
// says. Asking every stream would make a wide graph quadratic, so the answers are combined along the tree of
// the operation's StreamClock, and cached by node. Clocks share most of their nodes.
//
// Invariants:
// - An operation begins only when all of its past has ended, so what those learnt is final.
// - A cached answer holds until a stream in its range begins or settles an operation.
// A watermark that is too low only costs time. One that is too high, or a clock that knows too much, hides
// races.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "order/clock.h"
#include "order/launch_info.h"
#include "order/overlap.h"

namespace warpsan::order {

struct OperationRecord {
  Operation operation;
  std::optional<LaunchInfo> launch;
  Time start = 0;
  Time next_start = ~Time{0};  // of any operation
  Time watermark = 0;          // every access before this time precedes the operation
  Clock known;                 // at its start
  Clock learnt;                // by its threads, from launches that ran beside it
  u64 bytes_written = 0;       // by a copy or a memset
  bool is_settled = false;
  u32 first_block_id = 0;  // if it is tried in parallel
  // These two are for a dependent launch. The first is the launch as a thread sees it after its wait.
  std::shared_ptr<const OperationRecord> after_wait;
  WaitRecord waits;

  // The agent that stands for a stream in a Clock. Its time is a count of operations.
  static u64 stream_agent(u32 stream) { return stream; }
  // Its time is past the index of a dependent launch in this stream, once a thread of that has waited.
  u64 wait_agent() const { return u64{1} << 54 | operation.stream; }
  // Stands for a launch that ends alone, without the earlier operations of its stream.
  static u64 lone_agent(StreamPosition end) {
    return u64{1} << 55 | u64{end.stream} << 32 | static_cast<u32>(end.count);
  }

  bool is_dependent() const { return after_wait != nullptr; }
  // Whether it is a dependent launch that may start before the other has ended.
  bool overlaps(const OperationRecord& earlier) const {
    return is_dependent() && !earlier.precedes(*this) &&
           operation.overlap->whole_past.includes(earlier.operation.end());
  }
  // Whether to follow all of it is to follow the earlier operations of its stream.
  bool covers_its_stream() const { return !is_dependent() || waits.has_waited; }
  bool follows_all_earlier() const { return watermark == start; }
  // The same for what comes after all of it. A dependent launch adds what any of its threads has waited for.
  bool ends_after_all_earlier() const {
    return waits.has_waited ? after_wait->follows_all_earlier() : follows_all_earlier();
  }
  bool is_latest() const { return next_start == ~Time{0}; }
  bool precedes(const OperationRecord& later) const {
    return is_settled || operation.precedes(later.operation);
  }
  bool is_known_to(const Clock& clock) const {
    return operation.index < clock.at(stream_agent(operation.stream)) ||
           (is_dependent() && clock.at(lone_agent(operation.end())) != 0);
  }
};

class StreamRecords {
 public:
  bool is_empty() const { return streams_.empty(); }
  // Of the earliest operation. There has to be one.
  Time first_start() const { return ranges_.back()[0].first_start; }
  size_t record_count() const { return record_count_; }

  // Fills in what the new operation follows, and keeps it.
  void add(std::shared_ptr<OperationRecord> record);
  // The host learns what the operations in `past` did.
  void settle(const StreamClock& past);
  // Drops the records that nothing else holds, and that have nothing to pass on.
  void forget_unused();

 private:
  static constexpr Time kNever = ~Time{0};

  struct Start {
    u64 index = 0;
    Time time = 0;
    Clock learnt_before;  // by the stream's earlier operations
  };

  struct Stream {
    // Every operation stays in here, so that watermarks do not depend on which records have been dropped.
    std::deque<Start> starts;
    std::deque<std::shared_ptr<OperationRecord>> records;

    Clock learnt() const;
  };

  // An aligned range of 2^height streams.
  struct Range {
    Time first_start = kNever;
    u64 changed_at = 0;  // a value of `changes_`
  };

  // What some streams tell an operation.
  struct Answer {
    Time first_unordered = kNever;
    Clock known;
  };

  struct CachedAnswer {
    StreamClock part;  // keeps the key alive
    u64 made_at = 0;
    Answer answer;
  };

  // Sets the record's watermark and `known` from its past.
  void look_back(OperationRecord& record);
  // Adds what the primaries have turned out to pass on, now that they have run.
  void resolve_overlap(OperationRecord& record);
  // `part` is what the operation's past has for the range with this height and index.
  Answer ask_range(const StreamClock& part, u32 height, u32 index);
  Answer ask_stream(u32 id, u64 preceding) const;
  void settle_stream(StreamPosition end);
  Range range_at(u32 height, u32 index) const;
  void update_ranges(u32 id);

  std::unordered_map<u32, Stream> streams_;  // only those that have such operations
  std::vector<std::vector<Range>> ranges_;   // by height and index; the last height has one range, of all
  std::unordered_map<const void*, CachedAnswer> cache_;
  u64 changes_ = 0;
  size_t record_count_ = 0;
  StreamClock settled_;
  Clock known_to_host_;
};

}  // namespace warpsan::order
