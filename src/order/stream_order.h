// Which operations are ordered after which. This depends only on the program's calls, never on when an
// operation happened to run.
//
// An operation follows its *predecessors*: the one before it in its stream, the events that it waits for, and
// what the legacy default stream adds (CUDA Runtime API, "Stream synchronization behavior"). It also follows
// all that the host has waited for. Each context has a default stream of its own, which orders no other's
// work. A dependent launch follows less at its start: see overlap.h.
//
// The host is a stream too, whose operations are its waits. It has one clock for all its threads. Their own
// locks and joins are not seen, so a clock for each would find races in every program that hands work from
// one thread to another. This errs towards order: one thread's wait can hide a race in another thread's work.
//
// Invariants:
// - A clock that includes an operation includes all of that operation's past.
// - A stream's number is used again only when the host has seen all its work, and its count then goes on.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "order/overlap.h"

namespace warpsan::order {

class StreamOrder {
 public:
  struct Appended {
    Operation operation;
    std::vector<StreamPosition> predecessors;
  };

  // A kernel launch, for those who do not wait for its end.
  struct Launch {
    Completion end;
    std::shared_ptr<const Milestones> milestones;
    Completions before_start;  // all that it has waited for once its blocks have started

    Primary as_primary(Signal signal) const { return {end, milestones, signal}; }
  };

  StreamOrder();

  // A context is known here by the number of its default stream, which this returns.
  u32 open_context(std::string default_stream_name);
  u32 open(std::string name, StreamKind kind, u32 context);
  // For a graph's branch or a call's own work, which no wait for a context covers by itself.
  u32 open(std::string name, StreamKind kind) { return open(std::move(name), kind, kHost); }
  // A default stream is closed after the others of its context, when the host has seen all their work.
  void close(u32 stream);
  void set_graph_launch(u32 branch, u64 launch) { streams_[branch].graph_launch = launch; }

  // Adds an operation, which also waits for `awaited`.
  Appended append(u32 stream, const Completions& awaited = {});
  // The same for a kernel launch. With `overlaps_previous`, the stream's last launch is a primary too.
  Appended append_launch(u32 stream, const Completions& awaited, Primaries primaries, bool overlaps_previous);
  // The same for an event's record or wait, which does not come between two launches that may overlap. It
  // waits for the signals of `primaries`, and hands them on to a launch that comes next.
  Appended append_marker(u32 stream, const Completions& awaited = {}, const Primaries& primaries = {});
  // None if anything but markers has come since.
  const std::optional<Launch>& last_launch_in(u32 stream) const { return streams_[stream].lead_in.launch; }
  // These two are about the stream's next operation.
  Completions predecessors_in(u32 stream) const;
  bool precedes_next(StreamPosition position, u32 stream) const;

  const Completion& last_of(u32 stream) const { return streams_[stream].last; }
  // What synchronising with a stream, a context or everything waits for.
  Completions work_of(u32 stream) const;
  Completions work_of_context(u32 context) const;
  Completions all_work() const;

  const StreamClock& host() const { return last_of(kHost).clock; }
  void host_has_seen(const Completions& work);
  // An operation of the host's own, which has ended at once.
  Operation append_for_host();

 private:
  static constexpr u32 kHost = 0;

  // What a stream has had since its last operation that is neither a launch nor a marker.
  struct LeadIn {
    std::optional<Launch> launch;  // the last
    // Of the markers after that: what they have waited for outside the stream, and their primaries.
    StreamClock awaited;
    Primaries primaries;
  };

  struct Stream {
    std::string name;
    StreamKind kind = StreamKind::kHost;
    u32 context = kHost;
    u64 graph_launch = 0;
    bool is_open = true;
    Completion last;
    LeadIn lead_in;
  };

  // A context's streams whose last operation the host has not seen.
  struct Unseen {
    std::set<u32> all;
    std::set<u32> blocking;  // of those, the ones that its default stream does not follow yet
  };

  // `awaited`, and the predecessors of the stream's next operation that are in other streams.
  Completions with_implicit_waits(u32 stream, Completions awaited) const;
  Completions last_of_each(const std::set<u32>& streams) const;
  void mark_seen(u32 stream);

  std::vector<Stream> streams_;
  std::map<u32, Unseen> unseen_;  // by context
  std::set<u32> free_numbers_;
};

}  // namespace warpsan::order
