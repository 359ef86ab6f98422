#include "check/race.h"

namespace warpsan::check {
namespace {

// Null for a host call.
const void* instruction_of(const Party& party) {
  if (party.async_op != nullptr) return party.launch().op(party.pc());
  return party.access;
}

}  // namespace

bool is_error(Conflict conflict) {
  switch (conflict) {
    case Conflict::kOrdinary:
    case Conflict::kNarrowScope:
    case Conflict::kSteering:
    case Conflict::kReadOnlyCache:
    case Conflict::kStaleLine:
    case Conflict::kVolatileData:
    case Conflict::kVolatileWrites:
    case Conflict::kVolatileOverAtomic:
    case Conflict::kUnfencedShared:
    case Conflict::kUnfencedGlobal:
    case Conflict::kUnfencedMap:
    case Conflict::kUnfencedLoad:
    case Conflict::kUnfencedStore:
    case Conflict::kUnpolled:
      return true;
    case Conflict::kNone:
    case Conflict::kVolatilePeek:
    case Conflict::kStopFlag:
    case Conflict::kStoppedByCopy:
    case Conflict::kSameValue:
    case Conflict::kOverwritten:
    case Conflict::kGuess:
    case Conflict::kMixedSize:
    case Conflict::kHandedOver:
    case Conflict::kUnfencedCopy:
    case Conflict::kUnfencedTarget:
    case Conflict::kUnfencedUsedLoad:
    case Conflict::kUnawaitedLoad:
      return false;
  }
  return true;
}

Relation Race::relation() const {
  if (earlier.owner != later.owner) return Relation::kDevice;
  if (earlier.block != later.block) return Relation::kLaunch;
  if (earlier.warp() != later.warp()) return Relation::kBlock;
  return earlier.lane() != later.lane() ? Relation::kWarp : Relation::kThread;
}

// A repair for lanes of one warp would not serve for two warps, so the widest example is the one to show. The
// repair for an asynchronous operation is a wait, whoever the other side is.
u32 Race::rank() const {
  if (is_async()) return 0;
  switch (relation()) {
    case Relation::kThread:
      return 0;
    case Relation::kWarp:
      return 1;
    case Relation::kBlock:
      return 2;
    case Relation::kLaunch:
      return 3;
    case Relation::kDevice:
      break;
  }
  return 4;
}

FindingKey Race::key() const {
  // One asynchronous instruction both reads and writes, so there the direction is part of the key.
  const u32 directions = is_async() ? (earlier.writes ? 2 : 0) | (later.writes ? 1 : 0) : 0;
  FindingKey key{Checker::kRace, instruction_of(earlier), instruction_of(later),
                 static_cast<u32>(conflict) << 8 | directions << 4 | rank()};
  for (const Party* party : {&earlier, &later}) {
    const u32 serial = party->is_host_code() ? party->owner->operation.host_code : party->owner->start;
    if (party->is_host_call()) key.serial = key.serial << 32 | serial;
  }
  return key;
}

}  // namespace warpsan::check
