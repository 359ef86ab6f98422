#include "check/judge/rule.h"

namespace warpsan::check {
namespace {

using lower::VolatileClass;

Conflict volatile_conflict(const lower::Access& load, const lower::Access& write) {
  if (load.kind != lower::Access::Kind::kLoad || !load.is_volatile) return Conflict::kNone;
  const VolatileClass use = load.use.volatile_class;
  if (use == VolatileClass::kSteering) return Conflict::kSteering;
  if (use == VolatileClass::kPoll || !write.is_volatile) return Conflict::kNone;
  return use == VolatileClass::kData ? Conflict::kVolatileData : Conflict::kVolatileHint;
}

bool is_threads_atomic(const AccessKind& kind) { return kind.is_atomic() && kind.access() != nullptr; }

bool is_reduction_beside_atomic(const AccessKind& a, const AccessKind& b) {
  return a.agent == AccessKind::Agent::kAsync && a.is_atomic() && b.is_atomic() &&
         b.agent != AccessKind::Agent::kHostCall;
}

bool leaves_alone(const AccessKind& cas, const AccessKind& neighbour) {
  return is_threads_atomic(cas) && cas.access()->atomic.is_cas && cas.access()->element_bytes == 4 &&
         neighbour.access() != nullptr && neighbour.access()->element_bytes < 4 &&
         (cas.changed_bytes & neighbour.bytes) == 0;
}

bool guesses_at(const AccessKind& load, const AccessKind& atomic) {
  return load.access() != nullptr && load.access()->use.is_guess && !load.is_strong() &&
         is_threads_atomic(atomic);
}

// What an atomic or a poll does depends on which write it meets, so it has no one value.
bool has_value(const AccessKind& kind) { return kind.is_store() || !kind.synchronises(); }

}  // namespace

AccessKind AccessKind::of(const RangeAccess& range, ByteMask bytes) {
  AccessKind kind{nullptr, Agent::kHostCall, range.kind, range.writes(), bytes};
  if (range.async_op == nullptr) return kind;
  kind.instruction = range.owner().launch->op(range.async_op->where.pc);
  kind.agent = Agent::kAsync;
  return kind;
}

Conflict conflict_between(const AccessKind& a, const AccessKind& b, lower::Scope distance) {
  if (!a.writes && !b.writes) return Conflict::kNone;
  if (are_morally_strong(a, b, distance)) {
    if (!a.writes) return volatile_conflict(*a.access(), *b.access());
    if (!b.writes) return volatile_conflict(*b.access(), *a.access());
    return a.access()->is_volatile && b.access()->is_volatile ? Conflict::kVolatileWrites : Conflict::kNone;
  }
  if (are_morally_strong(a, b, lower::Scope::kCta)) return Conflict::kNarrowScope;
  if (is_reduction_beside_atomic(a, b) || is_reduction_beside_atomic(b, a)) return Conflict::kNone;
  if (guesses_at(a, b) || guesses_at(b, a)) return Conflict::kGuess;
  if ((is_threads_atomic(a) && is_threads_atomic(b)) || leaves_alone(a, b) || leaves_alone(b, a))
    return Conflict::kMixedSize;
  return Conflict::kOrdinary;
}

Conflict classify(const UnorderedPair& pair) {
  const auto& [earlier, later, distance, has_whole_history, is_between_operations, is_handed_over] = pair;
  const Conflict conflict = conflict_between(earlier.kind, later.kind, distance);
  if (!is_error(conflict)) return conflict;

  // From here on it is an error, unless it is shown to be harmless.
  const bool has_values = has_whole_history && has_value(earlier.kind) && has_value(later.kind);
  if (has_values && earlier.value.equals(later.value, earlier.kind.bytes & later.kind.bytes))
    return conflict == Conflict::kVolatileData ? Conflict::kVolatileSameValue : Conflict::kSameValue;
  if (conflict != Conflict::kOrdinary) return conflict;
  if (has_values && is_between_operations && earlier.kind.is_store() && later.kind.is_store())
    return Conflict::kOverwritten;
  return is_handed_over ? Conflict::kHandedOver : conflict;
}

}  // namespace warpsan::check
