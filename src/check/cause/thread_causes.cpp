// Races between two threads of one launch: a flag that fails, accesses that should be atomics, or no barrier.
#include "check/cause/evidence.h"

namespace warpsan::check {
namespace {

using namespace cause;
using namespace repair;

// Whether the two are the halves of a statement such as `x += 1`.
bool are_one_update(const Evidence& evidence, Pc load, Pc store) {
  const lower::Op& read = *evidence.launch.op(load);
  const lower::Op& write = *evidence.launch.op(store);
  return read.code == lower::Code::kLoad && write.code == lower::Code::kStore && load < store &&
         read.offset == write.offset &&
         read.operands.sources[lower::kAddressLow] == write.operands.sources[lower::kAddressLow] &&
         evidence.are_on_one_line(load, store);
}

bool explain_lost_update(const Evidence& evidence) {
  const Pc first = evidence.first;
  const Pc store = evidence.second;
  constexpr Pc kLongestStatement = 16;  // in operations
  bool is_update = are_one_update(evidence, first, store);
  // If a store races with itself, its load is a little before it.
  for (Pc load = first - std::min(first, kLongestStatement); first == store && load < store; ++load) {
    is_update |= are_one_update(evidence, load, store);
  }
  if (!is_update) return false;
  const bool is_narrow = evidence.launch.access_at(store).element_bytes < 4;
  evidence.out.blame(AccessCause::kLostUpdate);
  evidence.out.suggest(
      ChangeAccess{is_narrow ? ChangeAccess::kAtomicUpdateOfWord : ChangeAccess::kAtomicUpdate, store});
  return true;
}

bool explain_rival_stores(const Evidence& evidence) {
  const bool are_both_stores = evidence.race.earlier.is_store() && evidence.race.later.is_store();
  if (!are_both_stores || !evidence.program.same_source(evidence.first, evidence.second)) return false;
  evidence.out.blame(AccessCause::kRivalStores);
  evidence.out.suggest(ChangeAccess{ChangeAccess::kOneWriter, evidence.first});
  return true;
}

}  // namespace

void explain_threads(const Race& race, Explanation& out) {
  const Evidence evidence(race, out);
  if (explain_weak_signal(evidence) || explain_lost_update(evidence) || explain_rival_stores(evidence))
    return;
  const bool is_half_atomic =
      race.earlier.is_atomic() != race.later.is_atomic() && race.conflict == Conflict::kOrdinary;
  if (is_half_atomic) out.blame(AccessCause::kAtomicAgainstPlain);
  explain_missing_barrier(evidence);
  if (is_half_atomic && !(race.earlier.writes && race.later.writes))
    out.suggest(
        ChangeAccess{ChangeAccess::kAtomicLoad, (race.earlier.writes ? race.later : race.earlier).pc()});
}

}  // namespace warpsan::check
