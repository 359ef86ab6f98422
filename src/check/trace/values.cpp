#include "check/trace/values.h"

#include <cstring>

namespace warpsan::check {
namespace {

// machine::Overwritten, wherever it is kept.
struct OverwrittenView {
  LaneMask defined = 0;
  LaneMask partly_defined = 0;
  const u32* pieces = nullptr;
  const void* defined_bytes = nullptr;

  WordValue value_of(const lower::Access& access, u32 lane, u32 offset, u32 word) const {
    if (!has_lane(defined | partly_defined, lane)) return {};
    u16 known = 0xFFFF;
    if (has_lane(partly_defined, lane))
      std::memcpy(&known, static_cast<const u16*>(defined_bytes) + lane, sizeof known);
    const u32 piece_bytes = std::min<u32>(access.element_bytes, 4);
    WordValue value;
    for (u32 at = std::max(offset, 4 * word); at < std::min(offset + access.bytes(), 4 * word + 4);
         at += piece_bytes) {
      const u32 piece = pieces[(at - offset) / piece_bytes * kWarpSize + lane];
      value.bits |= (piece & low_bits(8 * piece_bytes)) << 8 * (at % 4);
      value.known |= (known >> (at - offset) & low_bits(piece_bytes)) << at % 4;
    }
    return value;
  }
};

u32 piece_count(const lower::Access& access) { return std::max<u32>(access.elements, access.bytes() / 4); }

// `defined` is null if all are.
WordValue value_among(const u8* bytes, const u8* defined, Span span, u32 word) {
  WordValue value;
  for (u32 at = std::max(span.begin, 4 * word); at < std::min(span.end, 4 * word + 4); ++at) {
    value.bits |= u32{bytes[at - span.begin]} << 8 * (at % 4);
    value.known |= defined == nullptr || defined[at - span.begin] != 0 ? 1 << at % 4 : 0;
  }
  return value;
}

}  // namespace

WordValue WordValue::in(const machine::Region& region, u32 word) {
  WordValue value;
  const u32 bytes = std::min(region.size - 4 * word, 4U);
  std::memcpy(&value.bits, region.data + size_t{4} * word, sizeof value.bits);
  value.known = region.is_word_defined(4 * word) ? kWholeWord : region.defined_bytes(4 * word, bytes);
  return value;
}

WordValue overwritten_by(const machine::AccessEvent& event, u32 lane, u32 word) {
  const machine::Overwritten& old = event.overwritten;
  const OverwrittenView view{old.defined, old.partly_defined, old.pieces[0].data(), old.defined_bytes.data()};
  return view.value_of(*event.access, lane, event.offset(lane), word);
}

void SavedBytes::append(const machine::Region& region, Span span) {
  const size_t first = bytes_.size();
  const bool is_defined = region.is_range_defined(span.begin, span.size());
  bytes_.insert(bytes_.end(), region.data + span.begin, region.data + span.end);
  defined_.resize(bytes_.size(), is_defined ? 1 : 0);
  if (is_defined) return;
  const bool has_partial_words = region.may_have_partly_defined_words();
  for (u32 word = span.first_word(); word < span.end_word(); ++word) {
    if (!has_partial_words && !region.is_word_defined(4 * word)) continue;
    for (const u32 byte : EachLane(WordValue::in(region, word).known & bytes_in(span, word)))
      defined_[first + (4 * word + byte - span.begin)] = 1;
  }
}

void SavedBytes::clear() {
  bytes_.clear();
  defined_.clear();
}

WordValue SavedBytes::value_of(u32 position, Span span, u32 word) const {
  return value_among(&bytes_[position], &defined_[position], span, word);
}

u32 SavedValues::take(u32 words) {
  constexpr u32 kGrowth = 1024;
  if (size_ + words + 1 > words_.size()) words_.resize(size_ + words + kGrowth);
  words_[size_] = words;
  size_ += words + 1;
  return size_ - words;
}

// The record has the two masks, the pieces, and then the defined bytes if they are needed.
u32 SavedValues::add_store(const machine::AccessEvent& event) {
  const machine::Overwritten& old = event.overwritten;
  const u32 pieces = piece_count(*event.access);
  const u32 extra = old.partly_defined != 0 ? sizeof old.defined_bytes / sizeof(u32) : 0;
  const u32 position = take(2 + pieces * kWarpSize + extra);
  u32* next = &words_[position];
  *next++ = old.defined;
  *next++ = old.partly_defined;
  for (u32 piece = 0; piece < pieces; ++piece, next += kWarpSize)
    std::memcpy(next, &old.pieces[piece], sizeof(Lanes));
  if (extra != 0) std::memcpy(next, &old.defined_bytes, sizeof old.defined_bytes);
  return position;
}

u32 SavedValues::add_swap(const machine::AccessEvent& event) {
  const u32 position = take(sizeof event.changed_bytes / sizeof(u32));
  std::memcpy(&words_[position], &event.changed_bytes, sizeof event.changed_bytes);
  return position;
}

// The record has the bytes, after a word that says how far on a flag for each follows, or is 0 if all are
// defined.
u32 SavedValues::add(const SavedBytes& saved, u32 position, u32 size) {
  const u8* const defined = &saved.defined_[position];
  if (std::memchr(defined, 1, size) == nullptr) return 0;
  const bool has_undefined = std::memchr(defined, 0, size) != nullptr;
  const u32 words = divide_up(size, 4U);
  const u32 record = take(1 + words * (has_undefined ? 2 : 1));
  words_[record] = has_undefined ? sizeof(u32) * words : 0;
  std::memcpy(&words_[record + 1], &saved.bytes_[position], size);
  if (has_undefined) std::memcpy(&words_[record + 1 + words], defined, size);
  return record;
}

u32 SavedValues::add_copy(const SavedValues& other, u32 position) {
  if (position == 0) return 0;
  const u32 words = other.words_[position - 1];
  const u32 copy = take(words);
  std::copy_n(&other.words_[position], words, &words_[copy]);
  return copy;
}

WordValue SavedValues::overwritten_by(const WarpAccess& store, u32 lane, u32 offset, u32 word) const {
  if (store.saved == 0) return {};
  const u32* const pieces = &words_[store.saved + 2];
  const OverwrittenView view{words_[store.saved], words_[store.saved + 1], pieces,
                             pieces + size_t{piece_count(*store.access)} * kWarpSize};
  return view.value_of(*store.access, lane, offset, word);
}

WordValue SavedValues::overwritten_by(const RangeAccess& store, Span span, u32 position, u32 word) const {
  if (store.saved == 0) return {};
  const auto* const bytes = reinterpret_cast<const u8*>(&words_[store.saved + 1]) + position;
  const u8* const defined = words_[store.saved] != 0 ? bytes + words_[store.saved] : nullptr;
  return value_among(bytes, defined, span, word);
}

ByteMask SavedValues::bytes_changed_by(const WarpAccess& cas, u32 lane) const {
  if (has_lane(cas.quiet, lane)) return 0;
  return cas.saved == 0 ? kWholeWord : reinterpret_cast<const u8*>(&words_[cas.saved])[lane];
}

}  // namespace warpsan::check
