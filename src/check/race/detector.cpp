#include "check/race/detector.h"

#include <cstring>

namespace warpsan::check {
namespace {

using Kind = lower::Access::Kind;

bool leaves_unchanged(const machine::Region& region, Span span, Incoming incoming) {
  const u8* const target = region.data + span.begin;
  const u32 compared = incoming.period != 0 ? std::min(incoming.period, span.size()) : span.size();
  return std::memcmp(target, incoming.bytes, compared) == 0 &&
         std::memcmp(target + compared, target, span.size() - compared) == 0 &&
         region.is_range_defined(span.begin, span.size()) &&
         (incoming.source == nullptr ||
          incoming.source->is_range_defined(incoming.bytes - incoming.source->data, span.size()));
}

WordValue incoming_value(Span span, Incoming incoming, u32 word) {
  WordValue value;
  for (const u32 byte : EachLane(bytes_in(span, word))) {
    const u32 distance = 4 * word + byte - span.begin;
    const u8* const source = incoming.bytes + (incoming.period != 0 ? distance % incoming.period : distance);
    value.bits |= u32{*source} << 8 * byte;
    if (incoming.source == nullptr || incoming.source->defined_bytes(source - incoming.source->data, 1) != 0)
      value.known |= 1 << byte;
  }
  return value;
}

}  // namespace

Shadow& RaceDetector::new_shadow(machine::Region& region) {
  region.notes = std::make_unique<Shadow>(region, shadow_settings_);
  auto& shadow = static_cast<Shadow&>(*region.notes);
  if (region.is_shared()) return shadow;
  if (shadows_.size() == shadows_.capacity()) {
    std::erase_if(shadows_, std::mem_fn(&std::weak_ptr<Shadow*>::expired));
    shadows_.reserve(2 * shadows_.size());
  }
  shadows_.push_back(shadow.handle());
  shadow.awaits_listing = region.host_can_reach();
  return shadow;
}

void RaceDetector::list_as_touched(Shadow& shadow) {
  shadow.awaits_listing = false;
  touched_host_memory_.push_back(shadow.handle());
}

template <typename Visit>
void RaceDetector::for_each_shadow(const Visit& visit) {
  for (const std::weak_ptr<Shadow*>& handle : shadows_) {
    if (const std::shared_ptr<Shadow*> shadow = handle.lock()) visit(**shadow);
  }
}

void RaceDetector::access(machine::Region& region, RangeAccess range, const Judge::RangeValues& values,
                          const SavedBytes* old) {
  Shadow& shadow = shadow_of(region);
  const EpochView view = global_view();
  Scene scene{region, view, reporter_};
  const Viewpoint viewpoint = Viewpoint::host_call(*range.host_call);
  shadow.access(scene, std::move(range), viewpoint, values, old, 0);
  if (scene.has_rivals) note_dispute(shadow);
}

void RaceDetector::read(const std::shared_ptr<OperationRecord>& call, machine::Region& region, Span span) {
  const auto values = [&](Span /*piece*/, u32 /*position*/, u32 word) {
    return std::pair(WordValue::in(region, word), WordValue::in(region, word));
  };
  access(region, {.host_call = call, .span = span}, values, nullptr);
}

void RaceDetector::write(const std::shared_ptr<OperationRecord>& call, machine::Region& region, Span span,
                         Incoming incoming) {
  const bool is_quiet = leaves_unchanged(region, span, incoming);
  const bool saves = !is_quiet && span.size() <= kMostOverwrittenBytes;
  overwritten_.clear();
  if (saves) overwritten_.append(region, span);
  const auto values = [&](Span /*piece*/, u32 /*position*/, u32 word) {
    return std::pair(WordValue::in(region, word), incoming_value(span, incoming, word));
  };
  access(region, {.host_call = call, .span = span, .kind = Kind::kStore, .is_quiet = is_quiet}, values,
         saves ? &overwritten_ : nullptr);
}

void RaceDetector::write_unknown(const std::shared_ptr<OperationRecord>& call, machine::Region& region,
                                 Span span, Kind kind) {
  const auto values = [&](Span /*piece*/, u32 /*position*/, u32 word) {
    return std::pair(WordValue::in(region, word), WordValue());
  };
  access(region, {.host_call = call, .span = span, .kind = kind}, values, nullptr);
}

void RaceDetector::claim(const std::shared_ptr<OperationRecord>& call, machine::Region& region) {
  write_unknown(call, region, {0, region.size}, Kind::kAtomic);
  shadow_of(region).sync_clocks().clear();
}

// The host may settle one of two rivals long before the other, so neither may be forgotten until it has both.
void RaceDetector::note_dispute(const Shadow& shadow) {
  if (disputed_.empty()) epochs_.keep_alive_from(epochs_.dead_watermark());
  disputed_until_ = epochs_.now();
  const std::shared_ptr<Shadow*> handle = shadow.handle().lock();
  if (std::ranges::find(disputed_, handle, &std::weak_ptr<Shadow*>::lock) == disputed_.end())
    disputed_.push_back(handle);
}

void RaceDetector::settle(const order::StreamClock& past) {
  const EpochView view = global_view();
  for (const std::weak_ptr<Shadow*>& handle : disputed_) {
    const std::shared_ptr<Shadow*> shadow = handle.lock();
    if (shadow == nullptr) continue;  // freeing the memory has looked for them
    Scene scene{(*shadow)->region(), view, reporter_};
    (*shadow)->look_for_rivals(scene, Viewpoint::host(past));
  }

  epochs_.settle(past);
  if (!disputed_.empty() && (epochs_.is_settled_until(disputed_until_) || !reporter_.awaits_excuse())) {
    reporter_.excuse_overwritten();
    for (const std::weak_ptr<Shadow*>& handle : std::exchange(disputed_, {})) {
      if (const std::shared_ptr<Shadow*> shadow = handle.lock()) (*shadow)->end_disputes();
    }
    epochs_.keep_alive_from(EpochTable::kLast);
  }
  for (; !journals_.empty() && journals_.front().first->launch().is_settled; journals_.pop_front()) {
    journals_.front().first->discard();
    journal_bytes_ -= journals_.front().second;
  }
  if (epochs_.rewind()) for_each_shadow([](Shadow& shadow) { shadow.region().notes.reset(); });
}

void RaceDetector::tidy() {
  for_each_shadow([&](Shadow& shadow) { shadow.tidy(global_view()); });
}

void RaceDetector::keep(std::shared_ptr<Journal> journal, u64 nominal_bytes) {
  // Each worker leaves some room unused, and each block has a record.
  constexpr u64 kSlack = 256 << 10;
  const u64 bytes = nominal_bytes + journal->value_bytes() + kSlack +
                    sizeof(BlockRecord) * journal->launch().launch->grid.volume();
  journals_.emplace_back(std::move(journal), bytes);
  journal_bytes_ += bytes;
}

void RaceDetector::shorten_journals() {
  if (journal_bytes_ <= shorten_at_) return;
  // They may also take a few times the memory that they are about.
  constexpr u64 kBytesPerByte = 4;
  shorten_at_ = kMostJournalBytes;
  for_each_shadow([&](const Shadow& shadow) {
    Span touched;
    for (const JournalParts::Part& part : shadow.journals()) {
      touched.add(part.reads);
      touched.add(part.writes);
    }
    shorten_at_ += touched.is_empty() ? 0 : kBytesPerByte * touched.size();
  });
  if (journal_bytes_ <= shorten_at_) return;

  // The newest stay, since they often make all the others redundant.
  constexpr u64 kShareKept = 4;
  for (; journal_bytes_ > shorten_at_ / kShareKept; journals_.pop_front())
    journal_bytes_ -= journals_.front().second;
  const Time kept_from = journals_.empty() ? ~Time{0} : journals_.front().first->launch().start;
  for_each_shadow([&](Shadow& shadow) { shadow.shorten_journals(global_view(), kept_from); });
}

void RaceDetector::sweep() {
  // The trace of a region of this size takes about as much room as the records of one launch.
  constexpr u64 kRegionBytesPerRecord = 256;
  u64 work = 0;
  std::unordered_set<const OperationRecord*> journalled;
  for_each_shadow([&](Shadow& shadow) {
    if (shadow.journals().empty() || shadow.region().size <= kRegionBytesPerRecord * sweep_at_)
      shadow.compact(global_view(), epochs_.now() + 1);
    for (const JournalParts::Part& part : shadow.journals()) journalled.insert(&part.journal->launch());
    work += 1 + shadow.mark_times(epochs_);
  });
  epochs_.forget_unmarked(journalled);
  // Each launch pays for looking at this many times, at most.
  constexpr u64 kWorkPerRecord = 256;
  sweep_at_ = std::max({kFirstSweep, 2 * u64{epochs_.record_count()}, work / kWorkPerRecord});
}

}  // namespace warpsan::check
