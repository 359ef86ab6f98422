#include "check/judge/rule.h"

#include "lower/stop_test.h"

namespace warpsan::check {
namespace {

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

// For a load that is a first guess, against an atomic that its kind of guess allows for. Otherwise kNone.
Conflict guess_conflict(const AccessKind& load, const AccessKind& atomic, lower::Scope distance,
                        WordFacts facts) {
  if (load.access() == nullptr || !is_threads_atomic(atomic)) return Conflict::kNone;
  const lower::ValueUse& use = load.access()->use;
  const lower::AtomicTraits& traits = atomic.access()->atomic;
  const bool is_only_expected =
      has_lane(use.expected_words, facts.index % divide_up(load.access()->bytes(), 4U));
  const bool is_guarded =
      use.guarded == traits.arithmetic.global || use.guarded == atomic.access()->use.guarded;
  const bool is_allowed = use.guess == lower::Guess::kSeed || is_only_expected ||
                          (use.guess == lower::Guess::kPretest && is_guarded) ||
                          (use.guess == lower::Guess::kProbe && traits.is_cas && !facts.has_changed_twice);
  if (!is_allowed) return Conflict::kNone;
  // With the other value, its own atomic would have met that one.
  return std::min(use.guess_scope, atomic.access()->scope) < distance ? Conflict::kNarrowScope
                                                                      : Conflict::kGuess;
}

Conflict volatile_load_conflict(const AccessKind& load, const AccessKind& write, lower::Scope distance,
                                WordFacts facts) {
  const lower::ValueUse& use = load.access()->use;
  if (use.steers && facts.has_several_testers) return Conflict::kSteering;
  if (use.is_poll || use.is_discarded) return Conflict::kNone;
  if (const Conflict guess = guess_conflict(load, write, distance, facts); guess != Conflict::kNone)
    return guess;
  if (write.access()->is_volatile) return facts.is_polled ? Conflict::kNone : Conflict::kVolatileData;
  return facts.is_shared ? Conflict::kVolatileData : Conflict::kVolatilePeek;
}

// The memory model has no race between two strong accesses, but `volatile` does not say that one is meant.
Conflict volatile_conflict(const AccessKind& a, const AccessKind& b, lower::Scope distance, WordFacts facts) {
  if (!a.writes || !b.writes) {
    const auto& [read, write] = a.writes ? std::tie(b, a) : std::tie(a, b);
    return read.access()->is_volatile ? volatile_load_conflict(read, write, distance, facts)
                                      : Conflict::kNone;
  }
  const bool is_a_volatile = a.access()->is_volatile;
  if (facts.is_polled || (!is_a_volatile && !b.access()->is_volatile)) return Conflict::kNone;
  if (is_a_volatile == b.access()->is_volatile) return Conflict::kVolatileWrites;
  return facts.is_shared ? Conflict::kVolatileOverAtomic : Conflict::kNone;
}

// The host's accesses do not say whether they are strong, so it is the other side that makes a word a flag.
Conflict host_conflict(const AccessKind& host, const AccessKind& other, WordFacts facts) {
  if (other.is_host_code) return Conflict::kNone;
  if (!other.is_strong()) return Conflict::kOrdinary;
  const lower::Access& access = *other.access();
  if (host.writes && access.use.steers && facts.has_several_testers) return Conflict::kSteering;
  if (host.writes && access.use.is_poll) return Conflict::kNone;
  if (other.writes) return Conflict::kUnpolled;
  const bool is_data = access.is_volatile && !access.use.is_discarded && !facts.is_polled;
  return is_data ? Conflict::kVolatileData : Conflict::kNone;
}

// Whether the load is of a stop flag, and the write is one that raises it.
bool raises_stop_flag(UnorderedPair::Side write, const AccessKind& load, WordFacts facts) {
  if (load.access() == nullptr || (write.kind.access() == nullptr && !write.kind.is_store())) return false;
  const lower::Access& flag = *load.access();
  if (flag.use.stop_test == nullptr || (facts.is_shared && flag.use.stop_test->is_answer())) return false;
  const auto literal = [&]() -> const std::optional<u32>& { return write.kind.access()->atomic.literal; };
  const bool is_known = write.kind.is_store() ? (load.bytes & ~(write.value.known & write.kind.bytes)) == 0
                                              : literal().has_value() && write.kind.bytes == load.bytes;
  const u32 value = write.kind.is_store()
                        ? write.value.only(load.bytes).bits >> 8 * std::countr_zero(load.bytes)
                        : literal().value_or(0);
  const u32 spare = flag.sign_extends ? 32 - 8 * flag.element_bytes : 0;
  return is_known && flag.use.stop_test->stops_at(static_cast<s32>(value << spare) >> spare, facts.index);
}

// Whether it is a poll that takes nothing, as a lock's does, and on which no block can fall out of step.
bool only_waits(const AccessKind& kind, WordFacts facts) {
  const lower::Access* const read = kind.access();
  if (read == nullptr || !read->use.is_poll || (read->use.steers && facts.has_several_testers)) return false;
  return !kind.writes || (read->atomic.is_cas ? kind.changed_bytes == 0 : !read->atomic.is_exchange);
}

// What an atomic or a poll does depends on which write it meets, so it has no one value.
bool has_value(const AccessKind& kind) { return kind.is_store() || !kind.synchronises(); }

}  // namespace

AccessKind AccessKind::of(const RangeAccess& range, ByteMask bytes) {
  AccessKind kind{nullptr, Agent::kHostCall, range.kind, range.writes(), bytes};
  kind.is_host_code = range.owner().operation.host_code != 0;
  if (range.async_op == nullptr) return kind;
  kind.instruction = range.owner().launch->op(range.async_op->where.pc);
  kind.agent = Agent::kAsync;
  return kind;
}

Conflict conflict_between(const AccessKind& a, const AccessKind& b, lower::Scope distance, WordFacts facts) {
  if (!a.writes && !b.writes) return Conflict::kNone;
  if (a.is_host_code) return host_conflict(a, b, facts);
  if (b.is_host_code) return host_conflict(b, a, facts);
  if (a.is_strong() && b.is_strong()) {
    if (std::min(a.access()->scope, b.access()->scope) < distance) return Conflict::kNarrowScope;
    const bool is_untouched = leaves_alone(a, b) || leaves_alone(b, a);
    const Conflict conflict = is_untouched ? Conflict::kNone : volatile_conflict(a, b, distance, facts);
    return conflict != Conflict::kNone || are_morally_strong(a, b, distance) ? conflict
                                                                             : Conflict::kMixedSize;
  }
  if (is_reduction_beside_atomic(a, b) || is_reduction_beside_atomic(b, a)) return Conflict::kNone;
  const Conflict guess =
      a.is_load() ? guess_conflict(a, b, distance, facts) : guess_conflict(b, a, distance, facts);
  if (guess != Conflict::kNone) return guess;
  return leaves_alone(a, b) || leaves_alone(b, a) ? Conflict::kMixedSize : Conflict::kOrdinary;
}

Conflict classify(const UnorderedPair& pair, WordFacts facts) {
  const auto& [earlier, later, distance, has_whole_history, is_between_operations, is_handed_over,
               has_late_word_transfer] = pair;
  const Conflict conflict = conflict_between(earlier.kind, later.kind, distance, facts);
  if (!is_error(conflict) || conflict == Conflict::kUnpolled) return conflict;

  // From here on it is an error, unless it is shown to be harmless.
  const bool has_values = has_whole_history && has_value(earlier.kind) && has_value(later.kind);
  if (has_values && earlier.value.equals(later.value, earlier.kind.bytes & later.kind.bytes))
    return Conflict::kSameValue;
  const auto only_stops = [&](UnorderedPair::Side first, UnorderedPair::Side second) {
    return first.kind.writes ? raises_stop_flag(first, second.kind, facts)
                             : raises_stop_flag(second, first.kind, facts);
  };
  if (conflict == Conflict::kVolatileData)
    return has_whole_history && only_stops(earlier, later) ? Conflict::kStopFlag : conflict;
  if (conflict != Conflict::kOrdinary) return conflict;
  if (has_late_word_transfer &&
      (only_waits(earlier.kind, facts) || only_waits(later.kind, facts) || only_stops(earlier, later)))
    return Conflict::kStoppedByCopy;
  if (has_values && is_between_operations && earlier.kind.is_store() && later.kind.is_store())
    return Conflict::kOverwritten;
  return is_handed_over ? Conflict::kHandedOver : conflict;
}

}  // namespace warpsan::check
