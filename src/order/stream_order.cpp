#include "order/stream_order.h"

#include <utility>

#include "support/invariant.h"

namespace warpsan::order {

StreamOrder::StreamOrder() : streams_{{.name = "the host"}}, unseen_{{kHost, {}}} {}

u32 StreamOrder::open_context(std::string default_stream_name) {
  const u32 context = open(std::move(default_stream_name), StreamKind::kDefault);
  streams_[context].context = context;
  unseen_[context] = {};
  return context;
}

u32 StreamOrder::open(std::string name, StreamKind kind, u32 context) {
  // Clocks stay small if numbers are used again.
  u32 id = streams_.size();
  if (free_numbers_.empty()) {
    streams_.push_back({.last = {{id, 0}}});
  } else {
    id = free_numbers_.extract(free_numbers_.begin()).value();
  }
  streams_[id] = {.name = std::move(name), .kind = kind, .context = context, .last = last_of(id)};
  return id;
}

void StreamOrder::close(u32 stream) {
  streams_[stream].is_open = false;
  if (host().includes(last_of(stream).position)) free_numbers_.insert(stream);
  if (streams_[stream].kind != StreamKind::kDefault) return;
  invariant(unseen_.at(stream).all.empty(), "the host has seen all the work of a context that ends");
  unseen_.erase(stream);
}

StreamOrder::Appended StreamOrder::append(u32 stream, const Completions& awaited) {
  Stream& own = streams_[stream];
  invariant(own.is_open, "work is added only to an open stream");
  Appended appended{{.stream = stream,
                     .index = own.last.position.count,
                     .past = host(),
                     .stream_name = own.name,
                     .stream_kind = own.kind,
                     .graph_launch = own.graph_launch}};
  StreamClock& past = appended.operation.past;
  const StreamPosition end = appended.operation.end();
  const auto follow = [&](const Completion& predecessor) {
    if (past.includes(predecessor.position)) return;
    past.join(predecessor.clock, end);
    appended.predecessors.push_back(predecessor.position);
  };
  std::ranges::for_each(predecessors_in(stream), follow);
  std::ranges::for_each(awaited, follow);

  own.lead_in = {};
  own.last = {end, past};
  own.last.clock.raise(stream, end.count, end);
  Unseen& unseen = unseen_.at(own.context);
  unseen.all.insert(stream);
  if (own.kind == StreamKind::kBlocking) unseen.blocking.insert(stream);
  if (own.kind == StreamKind::kDefault) unseen.blocking.clear();
  return appended;
}

Completions StreamOrder::with_implicit_waits(u32 stream, Completions awaited) const {
  for (Completion& predecessor : predecessors_in(stream)) {
    if (predecessor.position.stream != stream) awaited.push_back(std::move(predecessor));
  }
  return awaited;
}

StreamOrder::Appended StreamOrder::append_marker(u32 stream, const Completions& awaited,
                                                 const Primaries& primaries) {
  LeadIn lead_in = std::move(streams_[stream].lead_in);
  Completions all = with_implicit_waits(stream, awaited);
  for (const Primary& primary : primaries) {
    all.push_back(primary.signalled());
    lead_in.primaries.push_back(primary);
  }
  for (const Completion& each : all) {
    if (lead_in.launch) lead_in.awaited.join(each.clock);
  }
  Appended appended = append(stream, all);
  streams_[stream].lead_in = std::move(lead_in);
  return appended;
}

StreamOrder::Appended StreamOrder::append_launch(u32 stream, const Completions& awaited, Primaries primaries,
                                                 bool overlaps_previous) {
  const LeadIn lead_in = std::move(streams_[stream].lead_in);
  primaries.insert(primaries.end(), lead_in.primaries.begin(), lead_in.primaries.end());
  Completions before_start = with_implicit_waits(stream, awaited);
  before_start.push_back(last_of(stream));
  if (overlaps_previous && lead_in.launch) {
    primaries.push_back(lead_in.launch->as_primary(Signal::kTrigger));
    before_start.back().clock = lead_in.awaited;
  }

  Completions ends = awaited;
  for (const Primary& primary : primaries) {
    before_start.push_back(primary.signalled());
    ends.push_back(primary.end);
  }
  Appended appended = append(stream, ends);
  Operation& operation = appended.operation;
  StreamClock start = primaries.empty() ? operation.past : host();
  for (const Completion& each : before_start) {
    if (!primaries.empty()) start.join(each.clock, operation.end());
  }
  const auto milestones = std::make_shared<Milestones>(Milestones{start, start});

  std::erase_if(primaries, [&](const Primary& primary) { return start.includes(primary.end.position); });
  if (!primaries.empty()) {
    operation.overlap = std::make_shared<Overlap>(
        Overlap{std::exchange(operation.past, start), std::move(primaries), milestones});
  }
  streams_[stream].lead_in.launch = {last_of(stream), milestones, std::move(before_start)};
  return appended;
}

Completions StreamOrder::predecessors_in(u32 stream) const {
  Completions predecessors = work_of(stream);
  if (streams_[stream].kind == StreamKind::kBlocking)
    predecessors.push_back(last_of(streams_[stream].context));
  return predecessors;
}

bool StreamOrder::precedes_next(StreamPosition position, u32 stream) const {
  const auto follows_it = [&](const Completion& predecessor) { return predecessor.clock.includes(position); };
  return host().includes(position) || std::ranges::any_of(predecessors_in(stream), follows_it);
}

Completions StreamOrder::last_of_each(const std::set<u32>& streams) const {
  Completions work;
  for (const u32 stream : streams) work.push_back(last_of(stream));
  return work;
}

Completions StreamOrder::work_of(u32 stream) const {
  Completions work;
  if (streams_[stream].kind == StreamKind::kDefault) work = last_of_each(unseen_.at(stream).blocking);
  work.push_back(last_of(stream));
  return work;
}

Completions StreamOrder::work_of_context(u32 context) const { return last_of_each(unseen_.at(context).all); }

Completions StreamOrder::all_work() const {
  Completions work;
  for (const auto& [context, unseen] : unseen_) {
    for (const u32 stream : unseen.all) work.push_back(last_of(stream));
  }
  return work;
}

void StreamOrder::host_has_seen(const Completions& work) {
  const StreamClock before = host();
  const StreamPosition wait{kHost, last_of(kHost).position.count + 1};
  StreamClock after = before;
  for (const Completion& completion : work) after.join(completion.clock, wait);
  after.for_each_ahead_of(before, [&](StreamPosition seen) {
    if (seen == last_of(seen.stream).position) mark_seen(seen.stream);
  });
  after.raise(kHost, wait.count, wait);
  streams_[kHost].last = {wait, std::move(after)};
}

Operation StreamOrder::append_for_host() {
  Operation operation{.stream = kHost,
                      .index = last_of(kHost).position.count,
                      .past = host(),
                      .stream_name = streams_[kHost].name,
                      .stream_kind = StreamKind::kHost};
  host_has_seen({});
  return operation;
}

void StreamOrder::mark_seen(u32 stream) {
  Unseen& unseen = unseen_.at(streams_[stream].context);
  unseen.all.erase(stream);
  unseen.blocking.erase(stream);
  if (!streams_[stream].is_open) free_numbers_.insert(stream);
}

}  // namespace warpsan::order
