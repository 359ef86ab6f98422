#include "cuda/streams.h"

#include <fmt/core.h>

namespace warpsan::cuda {

u64 Streams::create(bool blocking, int priority) {
  const u64 serial = ++streams_opened_;
  const std::string name = fmt::format("{}stream {}", blocking ? "" : "non-blocking ", serial);
  const auto kind = blocking ? order::StreamOrder::Kind::kBlocking : order::StreamOrder::Kind::kNonBlocking;
  streams_[next_handle_] = {timeline_.order().open(name, kind), serial, blocking, priority};
  return next_handle_++;
}

StatusOr<Stream> Streams::find(u64 handle) {
  if (handle == kLegacy) return Stream{};
  if (handle == kPerThread) {
    const auto [entry, is_new] = per_thread_.try_emplace(current_thread());
    if (is_new) {
      const std::string name = fmt::format("the default stream of host thread {}", per_thread_.size());
      entry->second = {.id = timeline_.order().open(name, order::StreamOrder::Kind::kBlocking),
                       .serial = ++streams_opened_};
    }
    return entry->second;
  }
  const auto entry = streams_.find(handle);
  if (entry == streams_.end()) return refuse(Status::kInvalidHandle);
  return entry->second;
}

Status Streams::destroy(u64 handle) {
  const auto entry = streams_.extract(handle);
  if (!entry) return Status::kInvalidHandle;
  timeline_.order().close(entry.mapped().id);
  return Status::kSuccess;
}

u64 Streams::create_event(bool timed) {
  events_[next_handle_] = {.timed = timed};
  return next_handle_++;
}

Status Streams::destroy_event(u64 event) {
  return events_.erase(event) != 0 ? Status::kSuccess : Status::kInvalidHandle;
}

Status Streams::record(u64 event, u32 stream) {
  const auto entry = events_.find(event);
  if (entry == events_.end()) return Status::kInvalidHandle;
  const auto time = std::make_shared<u64>();
  entry->second.nanoseconds = time;
  entry->second.work = timeline_.submit(
      stream, {}, [this, time](const order::Operation&) { *time = timeline_.queue().nanoseconds(); });
  return Status::kSuccess;
}

StatusOr<order::StreamClock> Streams::work_before(u64 event) const {
  const auto entry = events_.find(event);
  if (entry == events_.end()) return refuse(Status::kInvalidHandle);
  return entry->second.work;
}

StatusOr<float> Streams::milliseconds_between(u64 start, u64 end) {
  for (const u64 event : {start, end}) {
    const auto entry = events_.find(event);
    if (entry == events_.end() || !entry->second.timed || !entry->second.nanoseconds) {
      return refuse(Status::kInvalidHandle);
    }
  }
  const Event& first = events_.at(start);
  const Event& last = events_.at(end);
  if (!timeline_.queue().has_run(first.work) || !timeline_.queue().has_run(last.work)) {
    return refuse(Status::kNotReady);
  }
  return static_cast<float>(static_cast<s64>(*last.nanoseconds - *first.nanoseconds)) / 1e6F;
}

void Streams::destroy_all() {
  for (const auto& [handle, stream] : streams_) timeline_.order().close(stream.id);
  streams_.clear();
  events_.clear();
}

}  // namespace warpsan::cuda
