#include "order/stream_order.h"

#include <utility>

namespace warpsan::order {

StreamOrder::StreamOrder() : streams_{{.name = "the default stream", .kind = Kind::kDefault}} {}

u32 StreamOrder::open(std::string name, Kind kind) {
  // Clocks stay short if numbers are used again. That adds no order once the host has seen all the old work.
  const auto is_spent = [&](u32 id) {
    return !streams_[id].is_open && host_.at(id) == streams_[id].tail.at(id);
  };
  u32 id = 0;
  while (id < streams_.size() && !is_spent(id)) ++id;
  if (id == streams_.size()) streams_.emplace_back();

  Stream& stream = streams_[id];
  stream.name = std::move(name);
  stream.kind = kind;
  stream.is_open = true;
  stream.graph_launch = 0;
  return id;
}

StreamClock StreamOrder::past_of_next(u32 stream) const {
  StreamClock past = work_of(stream);
  past.join(host_);
  if (streams_[stream].kind == Kind::kBlocking) past.join(streams_[kLegacy].tail);
  return past;
}

Operation StreamOrder::append(u32 stream, const StreamClock& event) {
  StreamClock& tail = streams_[stream].tail;
  Operation operation{.stream = stream,
                      .index = tail.at(stream),
                      .past = past_of_next(stream),
                      .stream_name = streams_[stream].name,
                      .stream_kind = streams_[stream].kind,
                      .graph_launch = streams_[stream].graph_launch};
  operation.past.join(event);
  tail = operation.past;
  tail.raise(stream, operation.index + 1);
  return operation;
}

StreamClock StreamOrder::work_of(u32 stream) const {
  if (stream != kLegacy) return streams_[stream].tail;
  StreamClock work;
  for (const Stream& other : streams_) {
    if (other.kind == Kind::kBlocking || other.kind == Kind::kDefault) work.join(other.tail);
  }
  return work;
}

StreamClock StreamOrder::all_work() const {
  StreamClock work;
  for (const Stream& stream : streams_) work.join(stream.tail);
  return work;
}

}  // namespace warpsan::order
