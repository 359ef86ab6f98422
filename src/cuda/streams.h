// The streams and events that a program holds, by their handles.
#pragma once

#include <map>
#include <memory>

#include "cuda/context.h"
#include "cuda/edges.h"
#include "cuda/status.h"
#include "cuda/timeline.h"

namespace warpsan::cuda {

struct Stream {
  static constexpr int kGreatestPriority = -5;  // the least is 0

  Context* context = nullptr;  // that owns it
  u32 id = 0;                  // in clocks
  u64 serial = 0;              // never used again; 0 for a legacy default stream
  order::StreamKind kind = order::StreamKind::kDefault;
  int priority = 0;

  System& system() const { return context->system(); }
  bool is_legacy_default() const { return kind == order::StreamKind::kDefault; }
  // As it was created with.
  u32 flags() const { return kind == order::StreamKind::kNonBlocking ? 1 : 0; }
};

class Streams {
 public:
  // CUDA's fixed handles, which name streams of the current context.
  static constexpr u64 kLegacy = 1;
  static constexpr u64 kPerThread = 2;
  static bool is_default(u64 handle) { return handle == kLegacy || handle == kPerThread; }

  explicit Streams(Timeline& timeline) : timeline_(timeline) {}

  // The flags of both are CUDA's.
  StatusOr<u64> create(Context& owner, u32 flags, int priority);
  StatusOr<u64> create_event(Context& owner, u32 flags);

  StatusOr<Stream> find(u64 handle, Context& current);
  // For a handle that is not a default stream's.
  StatusOr<Stream> find_created(u64 handle) const;
  // Work that has been issued still runs.
  Status destroy(u64 handle);

  Status destroy_event(u64 event);
  // Null if there is no such event.
  const Context* owner_of_event(u64 event) const;
  Status record(u64 event, u32 stream);
  // For a launch's attribute: the event stands for a stage of the stream's last operation, which is a launch.
  bool can_record_launch(u64 event, const Context& owner) const;
  void record_launch(u64 event, u32 stream, Edge edge);
  Status wait(u32 stream, u64 event);
  // The event's latest record; none if it has never been recorded.
  StatusOr<order::Completions> work_before(u64 event) const;
  // It is a query of `end`.
  StatusOr<float> milliseconds_between(u64 start, u64 end, std::string_view call);

  void destroy_those_of(const Context& owner);

 private:
  struct Event {
    const Context* owner = nullptr;
    bool is_timed = true;
    Prerequisites record;
    std::shared_ptr<u64> nanoseconds;  // null until it is recorded; written when the record runs
  };

  const Stream& per_thread_stream(Context& owner);

  Timeline& timeline_;
  std::map<u64, Stream> streams_;
  std::map<std::pair<u64, pid_t>, Stream> per_thread_;  // by the context's handle and the thread
  std::map<pid_t, size_t> thread_numbers_;              // for their names
  std::map<u64, Event> events_;
  u64 next_handle_ = 0x1000;
  u64 streams_opened_ = 0;
};

}  // namespace warpsan::cuda
