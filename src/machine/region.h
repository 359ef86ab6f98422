// Memory that threads can share: its bytes, and which of them are defined.
#pragma once

#include <algorithm>
#include <cstring>
#include <functional>
#include <memory>
#include <string>
#include <unordered_map>

#include "machine/taint.h"
#include "support/zeroed.h"

namespace warpsan::machine {

// An allocation or a variable. It outlives its memory, so that reports can name it.
struct Object {
  enum class Kind : u8 { kDevice, kPinned, kManaged, kVariable, kConstant, kShared, kParameters };

  Kind kind = Kind::kDevice;
  u64 address = 0;  // within its space
  u64 size = 0;
  std::string name;  // a variable's, as declared; or the call that allocated it
  std::function<diag::Stack()> allocated_at;
  std::function<diag::Stack()> freed_at;
  bool is_freed = false;
  bool is_dynamic = false;  // shared memory whose size comes with the launch

  bool is_allocation() const { return allocated_at != nullptr; }
  bool is_host_visible() const { return kind == Kind::kPinned || kind == Kind::kManaged; }
};

// What a checker remembers about a region. It goes when the region does.
struct RegionNotes {
  virtual ~RegionNotes() = default;
};

// An object, or a piece of one that is large: no region crosses a multiple of 2 GB.
class Region {
 public:
  static constexpr u64 kLargest = u64{1} << 31;

  // A word's state has a bit for each byte that has been written, and one for a stored taint.
  static constexpr u8 kDefined = 0xF;

  // `bytes` has kGatherSlack more after its end.
  Region(const Object& owner, u64 first_address, u32 length, u8* bytes);

  const Object* object;
  u64 address;
  u32 size;
  u8* data;
  std::unique_ptr<RegionNotes> notes;

  bool is_shared() const { return object->kind == Object::Kind::kShared; }
  u64 offset_in_object(u32 offset) const { return address - object->address + offset; }

  bool is_all_defined() const { return incomplete_words_ == 0; }
  bool is_word_defined(u32 offset) const { return states_.get()[offset / 4] == kDefined; }
  // Of the words that the range touches.
  bool is_range_defined(u32 offset, u32 bytes) const {
    if (is_all_defined()) return true;
    const u32 end = divide_up(offset + bytes, 4U);
    u8 differences = 0;
    for (size_t word = offset / 4; word < end; ++word) differences |= states()[word] ^ kDefined;
    return differences == 0;
  }
  // For up to four bytes within one word, in the low bits. The source is 0 if they were never written.
  Taint taint(u32 offset, u32 bytes) const;
  void set_taint(u32 offset, u32 bytes, Taint taint);
  // The same, but bytes that were never written in the source become so here.
  void copy_taint(u32 offset, u32 bytes, Taint taint);
  void define_words(u32 offset, u32 count) {
    u8* const first = states() + offset / 4;
    u32 incomplete = 0;
    for (u32 word = 0; word < count; ++word) incomplete += first[word] != kDefined ? 1 : 0;
    for (u32 word = 0; has_stored_taints() && word < count; ++word) {
      if (first[word] > kDefined) stored_taints_.erase(offset / 4 + word);
    }
    std::memset(first, kDefined, count);
    count_defined(offset, offset + 4 * count, incomplete);
  }
  void define_range(u32 offset, u32 bytes);
  void forget_contents();

  // For code that defines many scattered words at once.
  u8* states() const { return states_.get(); }
  bool has_stored_taints() const { return !stored_taints_.empty(); }
  bool is_untouched(u32 begin, u32 end) const { return end <= written_begin_ || written_end_ <= begin; }
  void count_defined(u32 begin, u32 end, u32 words) {
    written_begin_ = std::min(written_begin_, begin);
    written_end_ = std::max(written_end_, end);
    incomplete_words_ -= words;
  }

 private:
  static constexpr u8 kHasStoredTaint = 0x10;

  Zeroed<u8> states_;
  u32 incomplete_words_ = 0;
  u32 written_begin_ = ~u32{0};
  u32 written_end_ = 0;
  std::unordered_map<u32, Taint> stored_taints_;
};

}  // namespace warpsan::machine
