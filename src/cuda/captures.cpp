#include "cuda/captures.h"

#include <algorithm>
#include <set>
#include <utility>

namespace warpsan::cuda {
namespace {

// The numbers are CUDA's own.
enum CaptureMode : u8 { kGlobal, kThreadLocal, kRelaxed };

thread_local u32 mode_of_thread = kGlobal;

}  // namespace

u32 exchange_capture_mode(u32 mode) { return std::exchange(mode_of_thread, mode); }

void Captures::Member::follow(const Position& other) {
  for (const u64 node : other.nodes) {
    const Edge edge = edge_from(other.edges, node);
    const bool is_new = followed.insert(node).second;
    if (is_new) position.nodes.push_back(node);
    set_edge(position.edges, node, is_new ? edge : std::min(edge, edge_from(position.edges, node)));
  }
}

void Captures::Member::follow_only(const Position& other) {
  followed.clear();
  awaited.clear();
  position = {position.graph};
  follow(other);
}

Status Captures::begin(const Stream& stream, u32 mode, Position position) {
  if (mode > kRelaxed) return Status::kInvalidValue;
  if (stream.is_legacy_default()) return Status::kCaptureUnsupported;
  if (streams_.contains(stream.serial) || captures_.contains(position.graph)) return Status::kIllegalState;
  const bool owns_graph = position.graph == 0;
  if (owns_graph) position.graph = graphs_.create();
  if (!graphs_.nodes_of(position.graph)) return Status::kInvalidValue;
  captures_[position.graph] = {stream.serial, owns_graph, mode, current_thread()};
  streams_[stream.serial] = {{position.graph}, stream};
  streams_.at(stream.serial).follow(position);
  return Status::kSuccess;
}

bool Captures::are_all_joined(const Position& end) {
  std::set<u64> before;
  for (std::vector<u64> work = end.nodes; !work.empty();) {
    const auto node = graphs_.find(work.back());
    const bool is_new = before.insert(work.back()).second;
    work.pop_back();
    if (node && is_new) work.insert(work.end(), (*node)->dependencies.begin(), (*node)->dependencies.end());
  }
  return std::ranges::all_of(streams_, [&](const auto& entry) {
    const Position& position = entry.second.position;
    return position.graph != end.graph ||
           std::ranges::all_of(position.nodes, [&](u64 node) { return before.contains(node); });
  });
}

StatusOr<u64> Captures::end(const Stream& stream) {
  const Position* position = position_of(stream);
  if (position == nullptr) return refuse(Status::kIllegalState);
  const u64 graph = position->graph;
  const Capture capture = captures_.at(graph);
  if (capture.origin != stream.serial) return refuse(invalidate(stream, Status::kCaptureUnmatched));
  Status status = are_all_joined(*position) ? Status::kSuccess : Status::kCaptureUnjoined;
  if (!capture.is_valid) status = Status::kCaptureInvalidated;

  captures_.erase(graph);
  std::erase_if(streams_, [&](const auto& entry) { return entry.second.position.graph == graph; });
  if (status == Status::kSuccess) return graph;
  if (capture.owns_graph) std::ignore = graphs_.destroy(graph);
  return refuse(status);
}

StatusOr<CaptureStatus> Captures::status_of_capture(const Stream& stream) const {
  if (blocks(stream)) return refuse(Status::kCaptureImplicit);
  if (!is_capturing(stream)) return CaptureStatus::kNone;
  return is_invalidated(streams_.at(stream.serial).position.graph) ? CaptureStatus::kInvalidated
                                                                   : CaptureStatus::kActive;
}

Status Captures::update_position(const Stream& stream, const Position& added, bool replaces) {
  if (!is_capturing(stream)) return Status::kIllegalState;
  Member& member = streams_.at(stream.serial);
  if (replaces) {
    member.follow_only(added);
  } else {
    member.follow(added);
  }
  return Status::kSuccess;
}

const Captures::Position* Captures::position_of(const Stream& stream) const {
  const auto entry = streams_.find(stream.serial);
  return entry == streams_.end() ? nullptr : &entry->second.position;
}

bool Captures::blocks(const Stream& stream) const {
  return stream.is_legacy_default() &&
         std::ranges::any_of(streams_, [&](const auto& entry) { return entry.second.blocks(stream); });
}

Status Captures::invalidate(const Stream& stream, Status status) {
  for (const auto& [serial, member] : streams_) {
    if (serial == stream.serial || member.blocks(stream)) {
      captures_.at(member.position.graph).is_valid = false;
    }
  }
  return status;
}

Status Captures::invalidate_all(Status status) {
  for (auto& [graph, capture] : captures_) capture.is_valid = false;
  return status;
}

Status Captures::admit_unsafe_call() {
  Status status = Status::kSuccess;
  for (auto& [graph, capture] : captures_) {
    const bool is_own = capture.thread == current_thread();
    const bool forbids = is_own ? mode_of_thread != kRelaxed && capture.mode != kRelaxed
                                : mode_of_thread == kGlobal && capture.mode == kGlobal;
    if (!forbids) continue;
    capture.is_valid = false;
    status = Status::kCaptureUnsupported;
  }
  return status;
}

void Captures::forget_those_of(const Context& owner) {
  for (const auto& [serial, member] : streams_) {
    if (member.stream.context == &owner) captures_.erase(member.position.graph);
  }
  std::erase_if(streams_,
                [&](const auto& entry) { return !captures_.contains(entry.second.position.graph); });
}

Status Captures::refuse_event(u64 event) {
  const auto capture = captures_.find(events_.at(event).graph);
  if (capture == captures_.end()) return Status::kInvalidValue;
  capture->second.is_valid = false;
  return Status::kCapturedEvent;
}

Status Captures::add(const Stream& stream, Command command, bool overlaps_previous) {
  Member& member = streams_.at(stream.serial);
  const Position& position = member.position;
  if (is_invalidated(position.graph)) return Status::kCaptureInvalidated;
  Edges edges = position.edges;
  for (const u64 other : position.nodes) {
    if (overlaps_previous && !member.awaited.contains(other) &&
        graphs_.allows_edge(other, Edge::kProgrammatic, command.kind))
      edges.try_emplace(other, Edge::kProgrammatic);
  }
  const StatusOr<u64> node =
      graphs_.add(position.graph, position.nodes, std::move(command), std::move(edges));
  if (node) member.follow_only({.nodes = {*node}});
  return status_of(node);
}

Status Captures::record(u64 event, const Stream& stream, Edge edge) {
  const Position& position = streams_.at(stream.serial).position;
  if (is_invalidated(position.graph)) return Status::kCaptureInvalidated;
  events_[event] = position;
  if (edge != Edge::kOrdinary) set_edge(events_[event].edges, position.nodes.front(), edge);
  return Status::kSuccess;
}

Status Captures::wait(const Stream& stream, u64 event) {
  if (!is_captured(event)) return invalidate(stream, Status::kCaptureIsolation);
  const Position& recorded = events_.at(event);
  if (!captures_.contains(recorded.graph)) return Status::kInvalidValue;
  if (stream.is_legacy_default()) return invalidate_all(Status::kCaptureImplicit);
  Member& member = streams_.try_emplace(stream.serial, Member{{recorded.graph}, stream}).first->second;
  if (member.position.graph != recorded.graph) return invalidate(stream, Status::kCaptureMerge);
  member.follow(recorded);
  member.awaited.insert(recorded.nodes.begin(), recorded.nodes.end());
  return Status::kSuccess;
}

}  // namespace warpsan::cuda
