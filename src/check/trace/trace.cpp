#include "check/trace/trace.h"

#include "support/invariant.h"

namespace warpsan::check {
namespace {

// A range keeps its share of an asynchronous operation alive.
constexpr size_t kBytesPerRange = sizeof(RangeAccess) + 64;

}  // namespace

u32* Trace::room_for_steps(u32 count) {
  if (steps_used_ % kStepsInChunk + count > kStepsInChunk)
    steps_used_ = align_up<size_t>(steps_used_, kStepsInChunk);
  const size_t chunk = steps_used_ / kStepsInChunk;
  if (chunk == step_chunks_.size())
    step_chunks_.push_back(std::make_unique_for_overwrite<std::array<u32, kStepsInChunk>>());
  u32* const room = step_chunks_[chunk]->data() + steps_used_ % kStepsInChunk;
  steps_used_ += count;
  entry_bytes_ += sizeof(u32) * count;
  return room;
}

void Trace::add(RangeAccess range, const SavedBytes* old, u32 position) {
  u32 size = 0;
  for (const Span span : range.spans()) size += span.size();
  range.saved = old != nullptr && !range.is_quiet ? values_.add(*old, position, size) : 0;
  range.position = accesses_.size();
  newest_ = std::max(newest_, range.time());
  entry_bytes_ += kBytesPerRange + sizeof(Span) * range.pieces.size();
  ranges_.push_back(std::move(range));
}

WarpAccess Trace::adopt(WarpAccess access, const SavedValues& values) {
  if (access.steps != nullptr) {
    u32* const room = room_for_steps(lane_count(access.lanes));
    std::copy_n(access.steps, lane_count(access.lanes), room);
    access.steps = room;
  }
  access.saved = values_.add_copy(values, access.saved);
  newest_ = std::max(newest_, access.time);
  grain_ |= grain_of(*access.access);
  entry_bytes_ += sizeof(WarpAccess);
  return access;
}

void Trace::insert(Position position, std::span<const WarpAccess> adopted) {
  invariant(position.accesses <= accesses_.size() && position.ranges <= ranges_.size(),
            "a journal's place lies within the trace");
  accesses_.insert(accesses_.begin() + position.accesses, adopted.begin(), adopted.end());
  for (RangeAccess& later : std::span(ranges_).subspan(position.ranges)) later.position += adopted.size();
}

void Trace::append(const WarpAccess& access, const SavedValues& values) {
  accesses_.push_back(adopt(access, values));
}

void Trace::append(RangeAccess range, const SavedValues& values) {
  const u32 saved = range.saved;
  add(std::move(range), nullptr, 0);
  ranges_.back().saved = values_.add_copy(values, saved);
}

void Trace::drop_dead(const EpochView& view) {
  invariant(newest_ < view.dead_watermark, "only dead accesses are dropped unread");
  accesses_.clear();
  entry_bytes_ = 0;
  // A few steps stay, since the next barrier interval or block is likely to have them again.
  constexpr size_t kFewSteps = 4096;
  if (steps_used_ > kFewSteps) {
    steps_used_ = 0;
    recent_steps_ = {};
  }
  if (ranges_.empty()) return values_.clear();

  std::vector<RangeAccess> ranges = std::exchange(ranges_, {});
  const SavedValues values = std::exchange(values_, {});
  for (RangeAccess& range : ranges) {
    if (!view.is_dead(range)) append(std::move(range), values);
  }
}

}  // namespace warpsan::check
