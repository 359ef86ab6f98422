// What kind of access a stamp stands for, and what it means when two kinds are unordered.
#pragma once

#include <unordered_map>
#include <vector>

#include "check/race.h"

namespace warpsan::check {

// What a store did to the value in memory.
enum class Effect : u32 {
  kChanges,
  kChangesAgain,  // and its thread had just read or written another value there
  kOverwrites,    // and replaced a write of its own block
  kSilent,        // wrote what was there
  // The same, but the write that made the value is forgotten, and is known to precede only this much.
  kSilentInLaunch,
  kSilentInBlock,
};

// An instruction, with what is particular to one execution of it.
struct AccessKind {
  const lower::Access* access = nullptr;
  bool writes = false;  // a failed CAS does not
  Effect effect = Effect::kChanges;
  u8 changed_bytes = 0;   // of a CAS
  bool is_plain = false;  // weak, and no guess: whatever races with another access races with this one too

  bool is_silent() const { return effect >= Effect::kSilent; }
  bool changes() const { return writes && !is_silent(); }
  bool is_store() const { return access->kind == lower::Access::Kind::kStore; }
  bool is_atomic() const { return access->kind == lower::Access::Kind::kAtomic; }
};

class AccessKinds {
 public:
  // A store's sites follow its first in the order of Effect, and a CAS's by the bytes changed.
  static constexpr u32 kFailedCas = 16;

  // By access; 0 until `add` is called for it.
  std::vector<u32>& first_sites(const lower::Program& program);
  // Throws std::overflow_error if a stamp has no room for the number.
  u32 add(const lower::Access& access);
  const std::vector<u32>& add_all(const lower::Program& program);
  const AccessKind& operator[](u32 id) const { return sites_[id]; }

 private:
  std::vector<AccessKind> sites_{1};
  std::unordered_map<const lower::Program*, std::vector<u32>> first_sites_;
};

// For two unordered accesses that both touch the byte at `offset`. Equal values are not considered here.
// `distance` is the narrowest scope that has both threads.
Conflict conflict_between(const AccessKind& a, const AccessKind& b, lower::Scope distance, u32 offset);

inline bool are_morally_strong(const AccessKind& a, const AccessKind& b, lower::Scope distance) {
  return a.access->is_strong() && b.access->is_strong() &&
         a.access->element_bytes == b.access->element_bytes &&
         std::min(a.access->scope, b.access->scope) >= distance;
}

// Whether an access ordered after `old` races with at least all that `old` does.
inline bool stands_for(const AccessKind& fresh, const AccessKind& old) {
  return (fresh.is_plain || fresh.access == old.access) && (fresh.changes() || !old.writes);
}

}  // namespace warpsan::check
