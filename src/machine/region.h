// Memory that threads can share: its bytes, and which of them are defined.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <unordered_map>

#include "machine/earlier_values.h"
#include "machine/taint.h"
#include "machine/word_set.h"

namespace warpsan::machine {

class PoolMap;

// An allocation or a variable. It outlives its memory, so that reports can name it.
struct Object {
  enum class Kind : u8 { kDevice, kPinned, kManaged, kVariable, kConstant, kShared, kParameters, kTensor };

  Kind kind = Kind::kDevice;
  u64 address = 0;  // within its space
  u64 size = 0;
  std::string name;  // a variable's, as declared; or the call that allocated it
  std::function<source::Stack()> allocated_at;
  std::function<source::Stack()> freed_at;
  bool is_freed = false;
  bool is_dynamic = false;         // shared memory whose size comes with the launch
  bool is_on_heap = false;         // from `malloc` in a kernel
  bool is_read_only = false;       // the host has registered it so
  bool is_piece = false;           // of a pool, whose regions hold its bytes
  std::string label;               // that the program gave an allocation
  std::shared_ptr<PoolMap> pools;  // null unless the program has declared some in it

  bool is_allocation() const { return allocated_at != nullptr; }
  bool is_host_visible() const { return kind == Kind::kPinned || kind == Kind::kManaged; }
};

// The live piece of a pool that holds this byte of the object, or else the object.
const Object& innermost_object(const Object& object, u64 offset);

// What a checker remembers about a region. It goes when the region does.
struct RegionNotes {
  virtual ~RegionNotes() = default;
};

// An object, or a piece of one that is large: no region crosses a multiple of 2 GB.
class Region {
 public:
  static constexpr u64 kLargest = u64{1} << 31;
  static constexpr u32 kPageBytes = 1024;

  // `bytes` has kGatherSlack more after its end.
  Region(const Object& owner, u64 first_address, u32 length, u8* bytes);

  const Object* object;
  u64 address;
  u32 size;
  u8* data;
  std::unique_ptr<RegionNotes> notes;
  std::unique_ptr<EarlierValues> earlier_values;  // null unless the host can reach it
  u32 block_slot = 0;                             // of the block that has it, for shared memory

  // It belongs to a block: shared memory, or tensor memory.
  bool is_shared() const { return is_shared_; }
  bool is_tensor_memory() const { return object->kind == Object::Kind::kTensor; }
  // It cannot reach a copy of pinned or managed memory, such as a saved launch has.
  bool host_can_reach() const { return earlier_values != nullptr; }
  // Shared memory that no other block can reach.
  bool is_private() const { return is_private_; }
  void open_to_cluster() { is_private_ = false; }
  u64 offset_in_object(u32 offset) const { return address - object->address + offset; }

  bool is_all_defined() const { return incomplete_words_ == 0; }
  bool is_word_defined(u32 offset) const { return complete_.contains(offset / 4); }
  // Of the words that the range touches.
  bool is_range_defined(u32 offset, u32 bytes) const {
    return is_all_defined() || complete_.contains_all(offset / 4, divide_up(offset + bytes, 4U));
  }
  // Whether no byte of these words has been written.
  bool is_unwritten(u32 offset, u32 count) const;
  const WordSet& defined_words() const { return complete_; }
  bool has_stored_taints() const { return !stored_taints_.empty(); }

  // Whether a word that is not defined can have bytes that are.
  bool may_have_partly_defined_words() const { return __atomic_load_n(&has_states_, __ATOMIC_RELAXED); }
  // A bit for each of up to 32 bytes.
  u32 defined_bytes(u32 offset, u32 bytes) const;
  // For up to four bytes within one word, in the low bits. The source is 0 if they were never written.
  Taint taint(u32 offset, u32 bytes) const;
  void set_taint(u32 offset, u32 bytes, Taint taint);
  // The same, but bytes that were never written in the source become so here.
  void copy_taint(u32 offset, u32 bytes, Taint taint);
  void define_words(u32 offset, u32 count);
  // For `count` words of which none is defined or has a stored taint.
  void define_fresh_words(const Footprint& footprint, u32 count) {
    if (is_contended_) return complete_.insert_atomically(footprint);
    complete_.insert(footprint);
    incomplete_words_ -= count;
  }
  void define_range(u32 offset, u32 bytes);
  void forget_contents();
  void forget_range(u32 offset, u32 bytes);
  // Into a new region of the same size.
  void copy_definedness(const Region& original);

  // While several threads may store defined values here, the count of undefined words stands still.
  void set_contended(bool is_contended) {
    is_contended_ = is_contended;
    complete_.widen(0, divide_up(size, 4U));
  }
  void count_as_defined(u32 words) { __atomic_fetch_sub(&incomplete_words_, words, __ATOMIC_RELAXED); }

  // Of one page, which has no stored taints.
  struct Definedness {
    std::array<u64, kPageBytes / 256> complete;
    std::array<u8, kPageBytes / 4> states;
  };
  void save_definedness(u32 offset, Definedness& saved) const;
  void restore_definedness(u32 offset, const Definedness& saved);
  u32 words_defined_since(u32 offset, const Definedness& saved) const;

 private:
  // A word's state has a bit for each byte that has been written, and one for a stored taint.
  static constexpr u8 kDefined = 0xF;
  static constexpr u8 kHasStoredTaint = 0x10;

  u8 state_of(u32 word) const;
  void set_state(u32 word, u8 state);

  bool is_shared_;
  bool is_private_;
  bool is_contended_ = false;
  u32 incomplete_words_ = 0;
  WordSet complete_;
  Zeroed<u8> states_;        // of the other words
  bool has_states_ = false;  // whether any has ever been set
  std::unordered_map<u32, Taint> stored_taints_;
};

}  // namespace warpsan::machine
