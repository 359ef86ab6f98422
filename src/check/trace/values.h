// The values that writes have replaced. With memory as it stands, they give every earlier value of a word.
#pragma once

#include <vector>

#include "check/trace/warp_access.h"
#include "support/zeroed.h"

namespace warpsan::check {

// Some of a word's four bytes, with a bit for each.
using ByteMask = u8;
inline constexpr ByteMask kWholeWord = 0xF;

// The bytes of the word that lie in the span, which has to reach it.
inline ByteMask bytes_in(Span span, u32 word) {
  const u32 first = std::max(span.begin, 4 * word) - 4 * word;
  return low_bits(std::min(span.end - 4 * word, 4U)) & ~low_bits(first);
}

// What is known of a word's contents. A byte that is undefined or forgotten equals nothing, not even itself.
struct WordValue {
  u32 bits = 0;
  ByteMask known = 0;

  static WordValue in(const machine::Region& region, u32 word);

  // The bytes that both know, and in which they agree.
  ByteMask bytes_equal_to(WordValue other) const {
    ByteMask equal = 0;
    for (u32 byte = 0; byte < 4; ++byte)
      equal |= ((bits ^ other.bits) >> 8 * byte & 0xFF) == 0 ? 1 << byte : 0;
    return equal & known & other.known;
  }
  bool equals(WordValue other, ByteMask bytes) const { return (bytes & ~bytes_equal_to(other)) == 0; }
  // With these bytes taken from the other.
  WordValue with(WordValue other, ByteMask bytes) const {
    const u32 taken = (bytes * 0x0020'4081U & 0x0101'0101U) * 0xFF;
    return {(bits & ~taken) | (other.bits & taken),
            static_cast<ByteMask>((known & ~bytes) | (other.known & bytes))};
  }
  WordValue only(ByteMask bytes) const { return WordValue().with(*this, bytes); }
  bool operator==(const WordValue&) const = default;
};

// What one lane's store found in the word.
WordValue overwritten_by(const machine::AccessEvent& event, u32 lane, u32 word);

// A copy of some bytes, with whether each is defined.
class SavedBytes {
 public:
  void append(const machine::Region& region, Span span);
  void clear();
  // For the copy of `span` that begins at `position`.
  WordValue value_of(u32 position, Span span, u32 word) const;

 private:
  friend class SavedValues;

  std::vector<u8> bytes_;
  std::vector<u8> defined_;
};

// Room for what the entries of a trace or a journal have overwritten. The position 0 stands for nothing
// known.
class SavedValues {
 public:
  size_t bytes() const { return sizeof(u32) * (size_ - 1); }
  void clear() { size_ = 1; }

  // For a store, what it found. For a CAS, which bytes it changed.
  u32 add(const machine::AccessEvent& event) {
    if (event.access->kind == lower::Access::Kind::kLoad) return 0;
    const machine::Overwritten& old = event.overwritten;
    if (((old.defined & ~event.unchanged) | old.partly_defined) != 0) return add_store(event);
    return event.access->atomic.is_cas && event.failed != event.where.lanes ? add_swap(event) : 0;
  }
  u32 add(const SavedBytes& saved, u32 position, u32 size);
  u32 add_copy(const SavedValues& other, u32 position);

  // `offset` is the lane's.
  WordValue overwritten_by(const WarpAccess& store, u32 lane, u32 offset, u32 word) const;
  // For its piece with this span, which has `position` bytes before it.
  WordValue overwritten_by(const RangeAccess& store, Span span, u32 position, u32 word) const;
  ByteMask bytes_changed_by(const WarpAccess& cas, u32 lane) const;

 private:
  u32 add_store(const machine::AccessEvent& event);
  u32 add_swap(const machine::AccessEvent& event);
  // Each record starts with its length, which this fills in. It returns the position of the rest.
  u32 take(u32 words);

  std::vector<u32, LargeAllocator<u32>> words_;
  u32 size_ = 1;  // the rest of `words_` is room
};

}  // namespace warpsan::check
