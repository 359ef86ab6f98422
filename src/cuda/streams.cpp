#include "cuda/streams.h"

#include <fmt/core.h>

#include <algorithm>

#include "cuda/system.h"

namespace warpsan::cuda {

using order::StreamKind;

StatusOr<u64> Streams::create(Context& owner, u32 flags, int priority) {
  constexpr u32 kNonBlocking = 1;
  if ((flags & ~kNonBlocking) != 0) return refuse(Status::kInvalidValue);
  const u64 serial = ++streams_opened_;
  const std::string name = fmt::format("{}stream {}", flags == kNonBlocking ? "non-blocking " : "", serial);
  const StreamKind kind = flags == kNonBlocking ? StreamKind::kNonBlocking : StreamKind::kBlocking;
  streams_[next_handle_] = {&owner, timeline_.order().open(name, kind, owner.default_stream()), serial, kind,
                            std::clamp(priority, Stream::kGreatestPriority, 0)};
  return next_handle_++;
}

StatusOr<Stream> Streams::find(u64 handle, Context& current) {
  if (handle == kLegacy) return Stream{&current, current.default_stream()};
  if (handle == kPerThread) return per_thread_stream(current);
  return find_created(handle);
}

StatusOr<Stream> Streams::find_created(u64 handle) const {
  const auto entry = streams_.find(handle);
  if (entry == streams_.end()) return refuse(Status::kInvalidHandle);
  return entry->second;
}

const Stream& Streams::per_thread_stream(Context& owner) {
  const std::pair key(owner.handle(), current_thread());
  if (!per_thread_.contains(key)) {
    thread_numbers_.try_emplace(current_thread(), thread_numbers_.size() + 1);
    const std::string name =
        fmt::format("the default stream of host thread {}", thread_numbers_.at(current_thread()));
    const u32 id = timeline_.order().open(name, StreamKind::kBlocking, owner.default_stream());
    per_thread_[key] = {&owner, id, ++streams_opened_, StreamKind::kBlocking};
  }
  return per_thread_.at(key);
}

Status Streams::destroy(u64 handle) {
  const auto entry = streams_.extract(handle);
  if (!entry) return Status::kInvalidHandle;
  timeline_.order().close(entry.mapped().id);
  return Status::kSuccess;
}

StatusOr<u64> Streams::create_event(Context& owner, u32 flags) {
  constexpr u32 kBlockingSync = 1;
  constexpr u32 kDisableTiming = 2;
  constexpr u32 kInterprocess = 4;
  if ((flags & kInterprocess) != 0) return refuse(owner.system().report_unsupported("interprocess event"));
  if ((flags & ~(kBlockingSync | kDisableTiming)) != 0) return refuse(Status::kInvalidValue);
  events_[next_handle_] = {.owner = &owner, .is_timed = (flags & kDisableTiming) == 0};
  return next_handle_++;
}

Status Streams::destroy_event(u64 event) {
  return events_.erase(event) != 0 ? Status::kSuccess : Status::kInvalidHandle;
}

const Context* Streams::owner_of_event(u64 event) const {
  const auto entry = events_.find(event);
  return entry == events_.end() ? nullptr : entry->second.owner;
}

Status Streams::record(u64 event, u32 stream) {
  const auto entry = events_.find(event);
  if (entry == events_.end()) return Status::kInvalidHandle;
  const auto time = std::make_shared<u64>();
  entry->second.nanoseconds = time;
  const auto read_clock = [this, time](const order::Operation&) { *time = timeline_.queue().nanoseconds(); };
  entry->second.record = {{timeline_.submit(timeline_.order().append_marker(stream), {}, read_clock)}};
  return Status::kSuccess;
}

bool Streams::can_record_launch(u64 event, const Context& owner) const {
  return owner_of_event(event) == &owner && !events_.at(event).is_timed;
}

void Streams::record_launch(u64 event, u32 stream, Edge edge) {
  Prerequisites& record = events_.at(event).record;
  record = {};
  record.add(timeline_.order().last_launch_in(stream).value(), edge);
}

Status Streams::wait(u32 stream, u64 event) {
  const auto entry = events_.find(event);
  if (entry == events_.end()) return Status::kInvalidHandle;
  const auto& [awaited, primaries] = entry->second.record;
  timeline_.submit(timeline_.order().append_marker(stream, awaited, primaries), {}, {});
  return Status::kSuccess;
}

StatusOr<order::Completions> Streams::work_before(u64 event) const {
  const auto entry = events_.find(event);
  if (entry == events_.end()) return refuse(Status::kInvalidHandle);
  return entry->second.record.without_waiting();
}

StatusOr<float> Streams::milliseconds_between(u64 start, u64 end, std::string_view call) {
  for (const u64 event : {start, end}) {
    const auto entry = events_.find(event);
    if (entry == events_.end() || !entry->second.is_timed || !entry->second.nanoseconds) {
      return refuse(Status::kInvalidHandle);
    }
  }
  // These are copies, since other threads may make calls during a query.
  const Event first = events_.at(start);
  const Event last = events_.at(end);
  const order::Completions before_start = *work_before(start);
  Status status = timeline_.query(*work_before(end), call, end);
  // Programs seldom wait for a start in another stream, which on a GPU is long past.
  if (status == Status::kSuccess && !timeline_.run_ahead(before_start)) status = Status::kNotReady;
  if (status != Status::kSuccess) return refuse(status);
  return static_cast<float>(static_cast<s64>(*last.nanoseconds - *first.nanoseconds)) / 1e6F;
}

void Streams::destroy_those_of(const Context& owner) {
  const auto destroy_in = [&](auto& streams) {
    const auto is_owned = [&](const auto& entry) { return entry.second.context == &owner; };
    for (const auto& entry : streams) {
      if (is_owned(entry)) timeline_.order().close(entry.second.id);
    }
    std::erase_if(streams, is_owned);
  };
  destroy_in(streams_);
  destroy_in(per_thread_);
  std::erase_if(events_, [&](const auto& entry) { return entry.second.owner == &owner; });
}

}  // namespace warpsan::cuda
