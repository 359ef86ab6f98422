// The race rule: what it means that two accesses to one word are unordered. docs/rulebook.md has it in words.
//
// `classify` is the only place that gives a race its severity, whichever agents made the accesses.
#pragma once

#include "check/race.h"
#include "check/trace/values.h"

namespace warpsan::check {

// An instruction or a host call, with what is particular to one execution of it on one word.
struct AccessKind {
  enum class Agent : u8 { kThread, kAsync, kHostCall };

  // A lower::Access for a thread, a lower::Op for an asynchronous operation, and null for a host call.
  const void* instruction = nullptr;
  Agent agent = Agent::kThread;
  lower::Access::Kind kind = lower::Access::Kind::kLoad;
  bool writes = false;  // a failed CAS does not
  ByteMask bytes = kWholeWord;
  ByteMask changed_bytes = 0;  // by a CAS

  static AccessKind of(const lower::Access& access, bool writes, ByteMask bytes = kWholeWord) {
    return {&access, Agent::kThread, access.kind, writes, bytes};
  }
  static AccessKind of(const RangeAccess& range, ByteMask bytes);

  // Null unless it is a thread's.
  const lower::Access* access() const {
    return agent == Agent::kThread ? static_cast<const lower::Access*>(instruction) : nullptr;
  }
  bool is_load() const { return kind == lower::Access::Kind::kLoad; }
  bool is_store() const { return kind == lower::Access::Kind::kStore; }
  bool is_atomic() const { return kind == lower::Access::Kind::kAtomic; }
  bool is_strong() const { return access() != nullptr && access()->is_strong(); }
  bool synchronises() const { return is_atomic() || (access() != nullptr && is_synchronising(*access())); }
  // Whether its thread learns of the strong write that it reads.
  bool observes() const { return is_strong() && !is_store() && access()->observes(); }
  bool operator==(const AccessKind&) const = default;
};

// `distance` is the narrowest scope that has both threads.
inline bool are_morally_strong(const AccessKind& a, const AccessKind& b, lower::Scope distance) {
  return a.is_strong() && b.is_strong() && a.access()->atomic_bytes() == b.access()->atomic_bytes() &&
         std::min(a.access()->scope, b.access()->scope) >= distance;
}

// What else is known of the word.
struct WordFacts {
  bool is_shared = false;
  u32 index = 0;  // in its region
  // These are about the launches of the two sides. Once one is true it stays so.
  bool is_polled = false;
  bool has_several_testers = false;  // threads of one block, whose loads of it steer
  bool has_changed_twice = false;

  // Those under which a race is the most serious.
  static WordFacts worst(bool is_shared) {
    return {.is_shared = is_shared, .has_several_testers = true, .has_changed_twice = true};
  }
};

// For two accesses that share a byte, whatever their values. It is no milder at a greater distance.
Conflict conflict_between(const AccessKind& a, const AccessKind& b, lower::Scope distance, WordFacts facts);

// Two accesses that share a byte, and of which neither happens before the other.
struct UnorderedPair {
  struct Side {
    const AccessKind& kind;
    // For a store, what it wrote. For a load, what the writes that precede it had left there.
    WordValue value;
  };

  Side earlier;
  Side later;
  lower::Scope distance = lower::Scope::kGpu;
  bool has_whole_history = true;  // no value that could matter to it has been forgotten
  bool is_between_operations = false;
  bool is_handed_over = false;  // see order/handover.h
  // One side is a copy or a memset that writes at most 8 bytes, and that ran after the other's launch had
  // begun.
  bool has_late_word_transfer = false;
};

// kOverwritten is a claim that the later accesses to the word have yet to bear out: see Judge.
Conflict classify(const UnorderedPair& pair, WordFacts facts);

}  // namespace warpsan::check
