#include "check/race/sites.h"

#include <stdexcept>

namespace warpsan::check {
namespace {

using Kind = lower::Access::Kind;
using lower::VolatileClass;

Conflict volatile_conflict(const AccessKind& load, const AccessKind& write) {
  if (load.access->kind != Kind::kLoad || !load.access->is_volatile) return Conflict::kNone;
  const VolatileClass use = load.access->use.volatile_class;
  if (use == VolatileClass::kSteering) return Conflict::kSteering;
  if (use == VolatileClass::kPoll || !write.access->is_volatile) return Conflict::kNone;
  return use == VolatileClass::kData ? Conflict::kVolatileData : Conflict::kVolatileHint;
}

bool leaves_alone(const AccessKind& cas, const AccessKind& neighbour, u32 offset) {
  const u32 bytes = neighbour.access->element_bytes;
  if (!cas.access->atomic.is_cas || cas.access->element_bytes != 4 || bytes >= 4) return false;
  return (cas.changed_bytes & low_bits(bytes) << (offset % 4 & -bytes)) == 0;
}

bool guesses_at(const AccessKind& load, const AccessKind& atomic) {
  return load.access->use.is_guess && !load.access->is_strong() && atomic.is_atomic();
}

}  // namespace

std::vector<u32>& AccessKinds::first_sites(const lower::Program& program) {
  return first_sites_.try_emplace(&program, program.accesses.size()).first->second;
}

u32 AccessKinds::add(const lower::Access& access) {
  constexpr size_t kMost = (1 << 22) - 32;
  if (sites_.size() > kMost) throw std::overflow_error("too many memory instructions have run");
  const u32 first = sites_.size();
  const AccessKind site{.access = &access,
                        .writes = access.kind != Kind::kLoad,
                        .is_plain = !access.is_strong() && !access.use.is_guess};
  if (access.atomic.is_cas) {
    for (u8 bytes = 0; bytes < kFailedCas; ++bytes) sites_.emplace_back(site).changed_bytes = bytes;
    sites_.emplace_back(site).writes = false;
  } else if (access.kind == Kind::kStore) {
    for (u32 effect = 0; effect <= static_cast<u32>(Effect::kSilentInBlock); ++effect) {
      sites_.emplace_back(site).effect = static_cast<Effect>(effect);
    }
  } else {
    sites_.push_back(site);
  }
  return first;
}

const std::vector<u32>& AccessKinds::add_all(const lower::Program& program) {
  std::vector<u32>& first = first_sites(program);
  for (size_t index = 0; index < first.size(); ++index) {
    if (first[index] == 0) first[index] = add(program.accesses[index]);
  }
  return first;
}

Conflict conflict_between(const AccessKind& a, const AccessKind& b, lower::Scope distance, u32 offset) {
  if (!a.writes && !b.writes) return Conflict::kNone;
  if (are_morally_strong(a, b, distance)) {
    if (!a.writes) return volatile_conflict(a, b);
    if (!b.writes) return volatile_conflict(b, a);
    return a.access->is_volatile && b.access->is_volatile ? Conflict::kVolatileWrites : Conflict::kNone;
  }
  if (are_morally_strong(a, b, lower::Scope::kCta)) return Conflict::kNarrowScope;
  if (guesses_at(a, b) || guesses_at(b, a)) return Conflict::kGuess;
  if ((a.is_atomic() && b.is_atomic()) || leaves_alone(a, b, offset) || leaves_alone(b, a, offset)) {
    return Conflict::kMixedSize;
  }
  return Conflict::kOrdinary;
}

}  // namespace warpsan::check
