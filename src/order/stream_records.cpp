#include "order/stream_records.h"

#include <algorithm>
#include <bit>

#include "support/invariant.h"

namespace warpsan::order {
namespace {

// Asking a range of fewer streams costs less than looking it up.
constexpr u32 kLowestCachedHeight = 3;

// The cache starts again when it has this many answers for each stream, so that refilling it is paid for.
constexpr size_t kCachedPerStream = 4;
constexpr size_t kSmallestCache = 1024;

bool has_learnt(const OperationRecord& record) {
  return !record.learnt.is_empty() && !record.learnt.is_copy_of(record.known);
}

}  // namespace

// A record that has learnt is never dropped.
Clock StreamRecords::Stream::learnt() const {
  if (starts.empty()) return {};
  if (records.empty() || !has_learnt(*records.back())) return starts.back().learnt_before;
  Clock clock = records.back()->known;
  clock.join(records.back()->learnt);
  clock.join(starts.back().learnt_before);  // which a dependent launch need not have known
  return clock;
}

void StreamRecords::add(std::shared_ptr<OperationRecord> record) {
  const Operation& operation = record->operation;
  invariant(!settled_.includes(operation.end()), "an operation begins before it is settled");
  if (cache_.size() > kSmallestCache + kCachedPerStream * streams_.size()) cache_.clear();

  if (operation.overlap != nullptr) resolve_overlap(*record);
  look_back(*record);

  Stream& stream = streams_[operation.stream];
  stream.starts.push_back({operation.index, record->start, stream.learnt()});
  update_ranges(operation.stream);
  stream.records.push_back(std::move(record));
  ++record_count_;
}

void StreamRecords::look_back(OperationRecord& record) {
  record.watermark = record.start;
  record.known = known_to_host_;
  if (is_empty()) return;
  const u32 top = ranges_.size() - 1;
  const StreamClock* part = &record.operation.past;
  while (part->height() > top) part = &part->half(part->height(), 0);
  const Answer answer = ask_range(*part, top, 0);
  record.watermark = std::min(record.start, answer.first_unordered);
  record.known.join(answer.known);
}

void StreamRecords::resolve_overlap(OperationRecord& record) {
  Operation& operation = record.operation;
  const Overlap& overlap = *operation.overlap;
  for (const Primary& primary : overlap.primaries) operation.past.join(primary.past_at_signal());
  overlap.milestones->past_at_start = overlap.milestones->past_at_trigger = operation.past;

  OperationRecord after_wait{.operation = {operation.stream, operation.index, operation.past},
                             .start = record.start};
  Clock gained;
  gained.raise(record.wait_agent(), operation.index + 1);
  for (const Primary& primary : overlap.primaries) {
    if (primary.milestones->ends_alone) {
      gained.raise(OperationRecord::lone_agent(primary.end.position), 1);
      gained.join(primary.milestones->learnt);
    } else {
      after_wait.operation.past.join(primary.end.clock);
    }
  }
  look_back(after_wait);
  after_wait.known.join(gained);
  record.after_wait = std::make_shared<OperationRecord>(std::move(after_wait));
}

StreamRecords::Answer StreamRecords::ask_range(const StreamClock& part, u32 height, u32 index) {
  const Range range = range_at(height, index);
  if (range.first_start == kNever || part.is_empty()) return {range.first_start};
  if (height == 0) return ask_stream(index, part.at(0));

  // A node serves one range at its own height, and may also stand for wider ones that hold nothing else.
  const bool is_cached = height >= kLowestCachedHeight && part.height() == height;
  if (is_cached) {
    const auto entry = cache_.find(part.identity());
    if (entry != cache_.end() && entry->second.made_at >= range.changed_at) return entry->second.answer;
  }
  Answer answer = ask_range(part.half(height, 0), height - 1, 2 * index);
  const Answer upper = ask_range(part.half(height, 1), height - 1, 2 * index + 1);
  answer.first_unordered = std::min(answer.first_unordered, upper.first_unordered);
  answer.known.join(upper.known);
  if (is_cached) cache_[part.identity()] = {part, changes_, answer};
  return answer;
}

StreamRecords::Answer StreamRecords::ask_stream(u32 id, u64 preceding) const {
  const Stream& stream = streams_.at(id);
  const auto unordered = std::ranges::lower_bound(stream.starts, preceding, {}, &Start::index);
  if (unordered == stream.starts.begin()) return {unordered->time};
  Answer answer = unordered == stream.starts.end() ? Answer{kNever, stream.learnt()}
                                                   : Answer{unordered->time, unordered->learnt_before};
  answer.known.raise(OperationRecord::stream_agent(id), std::prev(unordered)->index + 1);
  return answer;
}

void StreamRecords::settle(const StreamClock& past) {
  past.for_each_ahead_of(settled_, [&](StreamPosition end) { settle_stream(end); });
  settled_ = past;
  if (!is_empty()) return;
  // Logical time may now start again, so no clock can be kept.
  known_to_host_ = {};
  if (!cache_.empty()) cache_ = decltype(cache_)();
}

void StreamRecords::settle_stream(StreamPosition end) {
  const auto entry = streams_.find(end.stream);
  if (entry == streams_.end()) return;
  auto& [starts, records] = entry->second;
  while (!starts.empty() && starts.front().index < end.count) starts.pop_front();
  for (; !records.empty() && records.front()->operation.index < end.count; records.pop_front()) {
    OperationRecord& record = *records.front();
    record.is_settled = true;
    if (has_learnt(record)) known_to_host_.join(record.learnt);
    --record_count_;
  }
  if (starts.empty()) streams_.erase(entry);
  update_ranges(end.stream);
}

void StreamRecords::forget_unused() {
  for (auto& [id, stream] : streams_) {
    record_count_ -= std::erase_if(stream.records, [](const std::shared_ptr<OperationRecord>& record) {
      return record.use_count() == 1 && !has_learnt(*record);
    });
  }
}

StreamRecords::Range StreamRecords::range_at(u32 height, u32 index) const {
  return index < ranges_[height].size() ? ranges_[height][index] : Range{};
}

void StreamRecords::update_ranges(u32 id) {
  const u32 needed_height = std::bit_width(id);
  while (ranges_.size() <= needed_height) ranges_.push_back({ranges_.empty() ? Range{} : ranges_.back()[0]});

  const auto stream = streams_.find(id);
  Range range{stream == streams_.end() ? kNever : stream->second.starts.front().time, ++changes_};
  for (u32 height = 0, index = id; height < ranges_.size(); ++height, index /= 2) {
    if (index >= ranges_[height].size()) ranges_[height].resize(index + 1);
    ranges_[height][index] = range;
    range.first_start = std::min(range.first_start, range_at(height, index ^ 1).first_start);
  }
}

}  // namespace warpsan::order
