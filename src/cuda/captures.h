// Stream capture: work issued on a capturing stream becomes a node of a graph, and does not run.
// CUDA C++ Programming Guide, "Creating a Graph Using Stream Capture".
#pragma once

#include <map>
#include <set>
#include <vector>

#include "cuda/graphs.h"

namespace warpsan::cuda {

// The numbers are CUDA's own.
enum class CaptureStatus : u8 { kNone, kActive, kInvalidated };

// Makes `mode` the calling thread's capture mode, and returns the one before. A mode says which captures
// make CUDA refuse the thread's unsafe calls, such as `cudaMalloc`.
u32 exchange_capture_mode(u32 mode);

class Captures {
 public:
  // A point in a capture.
  struct Position {
    u64 graph = 0;
    std::vector<u64> nodes;  // that come just before it
    Edges edges;             // from those
  };

  explicit Captures(Graphs& graphs) : graphs_(graphs) {}

  // Without a graph, it makes one.
  Status begin(const Stream& stream, u32 mode, Position position);
  StatusOr<u64> end(const Stream& stream);

  bool is_capturing(const Stream& stream) const { return streams_.contains(stream.serial); }
  StatusOr<CaptureStatus> status_of_capture(const Stream& stream) const;
  // Null unless the stream is capturing.
  const Position* position_of(const Stream& stream) const;
  // Adds to the nodes that the stream's next work follows, or replaces them.
  Status update_position(const Stream& stream, const Position& added, bool replaces);
  // The legacy stream would wait for a blocking one, which cannot be done while that is capturing.
  bool blocks(const Stream& stream) const;
  bool is_any_open() const { return !captures_.empty(); }

  // These return the status that they are given, having spoilt the captures concerned.
  Status invalidate(const Stream& stream, Status status);
  Status invalidate_all(Status status);
  // For a call that a capture would leave out, such as `cudaMalloc`. Where the modes forbid it, it spoils the
  // captures concerned. CUDA Runtime API, "cudaThreadExchangeStreamCaptureMode".
  Status admit_unsafe_call();

  // These three are for a capturing stream, but for `wait`, which makes it one if the event is captured.
  // With `overlaps_previous`, the command is a kernel, and the stream's own last kernels become its
  // primaries.
  Status add(const Stream& stream, Command command, bool overlaps_previous = false);
  // An edge that is not ordinary comes from the kernel that has just been added.
  Status record(u64 event, const Stream& stream, Edge edge = Edge::kOrdinary);
  Status wait(const Stream& stream, u64 event);
  bool is_captured(u64 event) const { return events_.contains(event); }
  // The host cannot wait for a captured event.
  Status refuse_event(u64 event);
  void forget_event(u64 event) { events_.erase(event); }
  // Drops the captures in which its streams take part.
  void forget_those_of(const Context& owner);

 private:
  struct Capture {
    u64 origin = 0;
    bool owns_graph = false;
    u32 mode = 0;
    pid_t thread = 0;  // that began it
    bool is_valid = true;
  };

  struct Member {
    Position position;
    Stream stream;
    std::set<u64> followed;  // the nodes of `position`, for looking up
    std::set<u64> awaited;   // of those, the ones that come from events

    // Of two edges from one node, it keeps the one that gives more order.
    void follow(const Position& other);
    void follow_only(const Position& other);
    // Whether work in `other` would have to wait for this stream, with no event.
    bool blocks(const Stream& other) const {
      return other.is_legacy_default() && stream.context == other.context &&
             stream.kind == order::StreamKind::kBlocking;
    }
  };

  bool is_invalidated(u64 graph) const { return !captures_.at(graph).is_valid; }
  bool are_all_joined(const Position& end);

  Graphs& graphs_;
  std::map<u64, Capture> captures_;  // by graph
  std::map<u64, Member> streams_;    // by serial
  std::map<u64, Position> events_;
};

}  // namespace warpsan::cuda
