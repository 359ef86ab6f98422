// Every live access to one suspect word, with its value, in the order of execution.
//
// The records of one kind form a group, so that a check can pass over those that cannot conflict. A history
// is exact until it grows long. Then records are folded into later ones that stand for them, and where their
// values differ, the value becomes unknown. That can only turn a note into an error.
#pragma once

#include <span>

#include "check/judge/rule.h"
#include "check/trace/epoch_view.h"

namespace warpsan::check {

// An access to one word. It borrows what it points to.
struct WordAccess {
  AccessKind kind;
  Stamp stamp;
  WordValue value;                     // as in UnorderedPair; for an atomic, what it left
  const RangeAccess* range = nullptr;  // unless it is a thread's
  bool is_quiet = false;               // a thread's store that has left memory as it was
};

class History {
 public:
  static constexpr u32 kNone = ~u32{0};

  struct Record {
    Time time = 0;
    u32 bits = 0;
    u32 previous = kNone;        // in its group
    u32 previous_value = kNone;  // the latest before it in its group that has another value
    u32 agent = 0;               // an index into the agents, unless it is a thread's
    u16 group = 0;
    u16 thread : 10 = 0;
    u16 known : 4 = 0;
  };

  struct Group {
    AccessKind kind;
    u32 first = kNone;
    u32 last = kNone;
    // Two ways to cut a search short. Its records before `witness`, which is a write, all precede that write.
    // And those from `known_from` to `known_until` precede the whole block that started at `known_by`.
    u32 witness = kNone;
    Time known_by = 0;
    u32 known_from = 0;
    u32 known_until = 0;
    // Its stores have met stores of other values in the groups with these bits, in other operations.
    u32 rivals = 0;
  };

  static u32 rival_bit(u32 group) { return 1U << group % 32; }

  explicit History(WordValue initial) : initial_(initial), present_(initial) {}

  u32 size() const { return records_.size(); }
  const Record& operator[](u32 index) const { return records_[index]; }
  std::span<Group> groups() { return groups_; }
  std::span<const Group> groups() const { return groups_; }
  const AccessKind& kind_of(u32 index) const { return groups_[records_[index].group].kind; }
  Party party_of(u32 index, const EpochView& view) const;
  WordValue value_of(u32 index) const;
  // These two are kNone if there is none.
  u32 last_write() const { return last_write_; }
  u32 last_store() const { return last_store_; }

  // What the latest writes that a load follows have left there. `follows` takes the index of a write.
  template <typename Follows>
  WordValue value_for_load(const WordAccess& load, const EpochView& view, const Follows& follows) const;

  // For what an access has found in the word. The host, or a launch that is not checked, may have changed
  // that. Their write is taken to precede all that comes after it.
  void note_found(WordValue found);

  Group& group_for(const AccessKind& kind);
  // A write that synchronises, unless it is quiet, makes the earlier values of its bytes unknown: a trace
  // does not keep them.
  void add(const WordAccess& access);
  // For a write that was added last, and that follows all that shares a byte with it.
  void make_last_the_witness();
  // These change the indices of the records.
  void compact(const EpochView& view);
  void compact_if_long(const EpochView& view) {
    if (size() >= compact_at_) compact(view);
  }

  Time exact_since = 0;  // see Forgotten
  bool has_rivals = false;
  bool has_race = false;
  bool has_error = false;
  // A load has seen a value that no write before it had left. A replay from the trace would not know that.
  bool has_stale_load = false;

 private:
  static constexpr u32 kFirstCompaction = 64;
  // A word that has had this many accesses is contended. If a load of it is sure to be in a race that no
  // value excuses, only the last few writes are searched for its value.
  static constexpr u32 kContended = 8192;
  static constexpr u32 kFewWrites = 8;

  bool is_dead(u32 index, const EpochView& view) const;
  bool may_pass(const WordAccess& load, u32 write, const EpochView& view) const;
  // The bytes whose value in that record is still known.
  ByteMask remembered_in(u32 index) const {
    ByteMask remembered = 0;
    for (u32 byte = 0; byte < 4; ++byte) remembered |= index >= known_from_[byte] ? 1 << byte : 0;
    return remembered;
  }
  void forget(ByteMask bytes, WordValue now);
  void append(Record record, WordValue value);
  std::vector<u32> fold(u32 first_live, const EpochView& view, std::vector<WordValue>& values) const;

  std::vector<Record> records_;
  std::vector<Group> groups_;
  std::vector<std::shared_ptr<const void>> agents_;  // each is an AsyncOp or an OperationRecord
  std::array<u32, 4> known_from_{};                  // by byte: the first record whose value is still known
  WordValue initial_;                                // before that record
  WordValue present_;
  u32 accesses_ = 0;
  u32 last_write_ = kNone;
  u32 last_store_ = kNone;
  u32 compact_at_ = kFirstCompaction;
};

template <typename Follows>
WordValue History::value_for_load(const WordAccess& load, const EpochView& view,
                                  const Follows& follows) const {
  if (load.kind.synchronises()) return {};
  WordValue value = initial_;
  ByteMask wanted = load.kind.bytes;
  u32 passed = 0;
  bool have_differed = false;
  for (u32 index = last_write_; index != kNone && (wanted & remembered_in(index)) != 0; --index) {
    const ByteMask bytes = kind_of(index).writes ? kind_of(index).bytes & wanted & remembered_in(index) : 0;
    if (bytes == 0) continue;
    if (follows(index)) {
      value = value.with(may_pass(load, index, view) ? WordValue() : value_of(index), bytes);
      wanted &= ~bytes;
    } else if (accesses_ > kContended) {
      have_differed |= !value_of(index).equals(present_, bytes);
      if (++passed > kFewWrites && (has_error || have_differed)) return value.with({}, wanted);
    }
  }
  return value;
}

}  // namespace warpsan::check
