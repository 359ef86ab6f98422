#include "report/wording/conflicts.h"

#include "report/diagnostic.h"

namespace warpsan::report {

std::string_view name_of(Conflict conflict) {
  switch (conflict) {
    case Conflict::kNone:
      break;
    case Conflict::kOrdinary:
      return "ordinary";
    case Conflict::kNarrowScope:
      return "narrow-scope";
    case Conflict::kSteering:
      return "steering";
    case Conflict::kReadOnlyCache:
      return "read-only-cache";
    case Conflict::kStaleLine:
      return "stale-line";
    case Conflict::kVolatileData:
      return "volatile-data";
    case Conflict::kVolatileWrites:
      return "volatile-writes";
    case Conflict::kVolatileOverAtomic:
      return "volatile-over-atomic";
    case Conflict::kUnfencedShared:
      return "unfenced-shared";
    case Conflict::kUnfencedGlobal:
      return "unfenced-global";
    case Conflict::kUnfencedMap:
      return "unfenced-tensor-map";
    case Conflict::kUnfencedLoad:
      return "unfenced-load";
    case Conflict::kUnfencedStore:
      return "unfenced-store";
    case Conflict::kUnfencedUsedLoad:
      return "unfenced-finished-load";
    case Conflict::kUnawaitedLoad:
      return "unawaited-load";
    case Conflict::kUnpolled:
      return "unpolled";
    case Conflict::kVolatilePeek:
      return "volatile-peek";
    case Conflict::kStopFlag:
      return "stop-flag";
    case Conflict::kStoppedByCopy:
      return "stopped-by-copy";
    case Conflict::kSameValue:
      return "same-value";
    case Conflict::kOverwritten:
      return "overwritten";
    case Conflict::kGuess:
      return "first-guess";
    case Conflict::kMixedSize:
      return "mixed-size";
    case Conflict::kHandedOver:
      return "handed-over";
    case Conflict::kUnfencedCopy:
      return "unfenced-copy";
    case Conflict::kUnfencedTarget:
      return "unfenced-target";
  }
  return "";
}

std::string_view name_of(Relation relation) {
  static_assert(kExtents.size() == static_cast<size_t>(Relation::kDevice) + 1);
  return kExtents.at(static_cast<size_t>(relation));
}

}  // namespace warpsan::report
