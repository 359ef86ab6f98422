#include "check/judge/judge.h"

namespace warpsan::check {
namespace {

// Lanes take effect in turn, so what one has stored is what the next at that address has overwritten.
WordValue value_left_by(const machine::AccessEvent& event, u32 lane, u32 word) {
  if (event.access->route.is_async && event.access->kind != lower::Access::Kind::kLoad)
    return {};  // not yet written
  const bool may_be_overwritten =
      event.access->kind == lower::Access::Kind::kStore && !event.pattern->is_distinct;
  for (const u32 later : EachLane(may_be_overwritten ? event.where.lanes & ~low_bits(lane + 1) : 0)) {
    if (event.offset(later) == event.offset(lane)) return overwritten_by(event, later, word);
  }
  return WordValue::in(*event.region, word);
}

WordValue value_before(const machine::AccessEvent& event, u32 word) {
  WordValue value = WordValue::in(*event.region, word);
  if (event.access->kind == lower::Access::Kind::kLoad) return value;
  ByteMask undone = 0;
  for (const u32 lane : EachLane(event.where.lanes & ~event.failed)) {
    const Span span{event.offset(lane), event.offset(lane) + event.access->bytes()};
    if (!span.overlaps({4 * word, 4 * word + 4})) continue;
    value = value.with(overwritten_by(event, lane, word), bytes_in(span, word) & ~undone);
    undone |= bytes_in(span, word);
    if (undone == kWholeWord) break;
  }
  return value;
}

}  // namespace

// `present` gives the word's value after the trace's last entry.
template <typename Present>
History& Judge::history_of(u32 word, const EpochView& view, const Present& present) {
  if (slots_ == nullptr) slots_ = zeroed_array<u32>(region_.size / 4 + 1);
  u32& slot = slots_.get()[word];
  if (slot != 0) return histories_[slot - 1];

  History& history = histories_.emplace_back(replay_.history_of(word, present(), trace_, view));
  words_.push_back(word);
  slot = histories_.size();
  history.exact_since = forgotten_.exact_since(word);
  if (disputed_.contains_all({4 * word, 4 * word + 4})) {
    history.has_rivals = history.has_race = true;
    for (History::Group& group : history.groups()) group.rivals = ~u32{0};
  }
  return history;
}

void Judge::put_away(u32 word) {
  if (slots_.get()[word] == 0) return;
  const History& history = histories_[slots_.get()[word] - 1];
  has_stale_load_ |= history.has_stale_load;
  if (history.has_rivals) disputed_.add({4 * word, 4 * word + 4});
  const bool is_spare = history.has_error || !history.has_stale_load;
  if (histories_.size() <= kMostHistories || words_.back() != word || !is_spare) return;
  if (!history.has_rivals) suspects_.erase(word);
  histories_.pop_back();
  words_.pop_back();
  slots_.get()[word] = 0;
}

void Judge::drop_histories() {
  for (const u32 word : words_) slots_.get()[word] = 0;
  words_.clear();
  histories_.clear();
  has_stale_load_ = false;
}

void Judge::end_disputes() {
  for (History& history : histories_) history.has_rivals = false;
  disputed_.clear();
}

bool Judge::check(Scene& scene, const machine::AccessEvent& event, const Viewpoint& viewpoint) {
  const lower::Access& access = *event.access;
  const BlockOrder& order = *viewpoint.order;
  Viewpoint of_lane = viewpoint;
  for (const u32 lane : EachLane(event.where.lanes)) {
    const Span span{event.offset(lane), event.offset(lane) + access.bytes()};
    const bool writes = access.kind != lower::Access::Kind::kLoad && !has_lane(event.failed, lane);
    const Stamp stamp{order.warp(viewpoint.warp).time, viewpoint.warp * kWarpSize + lane};
    of_lane.lanes = lane_bit(lane);
    u64 count = 1;
    suspects_.for_each_in(span, [&](u32 word) {
      History& history = history_of(word, scene.view, [&] { return value_before(event, word); });
      AccessKind kind = AccessKind::of(access, writes, bytes_in(span, word));
      if (access.atomic.is_cas && writes) kind.changed_bytes = event.changed_bytes[lane];
      if (access.kind != lower::Access::Kind::kAtomic)
        history.note_found(writes ? overwritten_by(event, lane, word) : WordValue::in(region_, word));
      WordCheck(scene, history, word, of_lane)
          .run({kind, stamp, value_left_by(event, lane, word), nullptr, has_lane(event.unchanged, lane)},
               Party::thread(order.record(), stamp, access, writes), count);
      count = 0;
      judged_.push_back(word);
    });
  }
  const bool is_judged = !judged_.empty();
  // Not before, since the trace does not yet have the event's earlier lanes.
  for (; !judged_.empty(); judged_.pop_back()) put_away(judged_.back());
  return is_judged;
}

bool Judge::check(Scene& scene, const RangeAccess& range, const Viewpoint& viewpoint,
                  const RangeValues& values) {
  const Party party = range.async_op != nullptr ? Party::async(*range.async_op, range.lane, range.writes())
                                                : Party::host_call(*range.host_call, range.writes());
  const Stamp stamp{range.time(), party.stamp.thread};
  // Then it has no race, and a history that is made later will have it from the trace.
  const bool follows_all = party.is_host_call() && party.owner->follows_all_earlier() && disputed_.is_empty();
  bool is_judged = false;
  const auto check_word = [&](Span span, u32 position, u32 word) {
    is_judged = true;
    if (follows_all && (slots_ == nullptr || slots_.get()[word] == 0)) return;
    const std::pair<WordValue, WordValue> change = values(span, position, word);
    History& history = history_of(word, scene.view, [&] { return change.first; });
    history.note_found(change.first.only(bytes_in(span, word)));
    const WordAccess access{AccessKind::of(range, bytes_in(span, word)), stamp, change.second, &range};
    WordCheck(scene, history, word, viewpoint).run(access, party, 1);
    put_away(word);
  };
  u32 position = 0;
  for (const Span span : range.spans()) {
    suspects_.for_each_in(span, [&](u32 word) { check_word(span, position, word); });
    position += span.size();
  }
  return is_judged;
}

void Judge::look_for_rivals(Scene& scene, const Viewpoint& viewpoint) {
  disputed_.for_each_in(disputed_.bounds(), [&](u32 word) {
    if (!scene.reporter.awaits_excuse()) return;
    History& history = history_of(word, scene.view, [&] { return WordValue::in(region_, word); });
    WordCheck(scene, history, word, viewpoint).look_for_rivals(kWholeWord);
    put_away(word);
  });
}

void Judge::for_each_recent_write(u32 word, Time since, const EpochView& view, const VisitWrite& visit) {
  const History history = replay_.history_of(word, {}, trace_, view);
  ByteMask hidden = 0;
  for (u32 index = history.size(); index-- > 0 && hidden != kWholeWord;) {
    const AccessKind& kind = history.kind_of(index);
    if (!kind.writes || (kind.bytes & ~hidden) == 0 || history[index].time < since) continue;
    visit(history.party_of(index, view), 4 * word + std::countr_zero(kind.bytes));
    if (kind.is_store() && !kind.is_strong()) hidden |= kind.bytes;
  }
}

}  // namespace warpsan::check
