// Races across a flag or a lock that lacks a fence, has too narrow a one, or has it in the wrong place.
#include "check/cause/evidence.h"

namespace warpsan::check {
namespace {

using namespace cause;
using namespace repair;

class FlagCauses : Evidence {
 public:
  explicit FlagCauses(const Evidence& evidence) : Evidence(evidence) {}

  bool explain() const { return missing_acquire() || missing_release(); }

 private:
  void suggest_fence(InsertFence::Placement placement, Pc at, Pc unlock = kNoPc) const {
    out.suggest(InsertFence{placement, in_one_block ? lower::Scope::kCta : lower::Scope::kGpu, at, unlock});
  }

  // Whether the thread has read a release that covers the earlier access, and has not acquired it.
  bool holds_release(const ThreadSync& thread) const {
    const auto covers = [&](const Clock& clock) {
      return race.earlier.block->is_known_to(clock, race.earlier.stamp, !race.earlier.writes);
    };
    return covers(thread.unacquired.narrow) || covers(thread.unacquired.middle) ||
           covers(thread.unacquired.wide);
  }

  const ThreadSync* find_holder() const {
    if (!warp.threads.empty() && holds_release(warp.threads[race.later.lane()])) {
      return &warp.threads[race.later.lane()];
    }
    for (u32 index = 0; index < launch.warps(); ++index) {
      for (const ThreadSync& thread : race.order->warp(index).threads) {
        if (holds_release(thread)) return &thread;
      }
    }
    return nullptr;
  }

  bool missing_acquire() const {
    const ThreadSync* holder = find_holder();
    if (holder == nullptr) return false;
    const Pc read = holder->unacquired_at;
    out.blame(FlagCause{.kind = FlagCause::kNoAcquire, .read = read});
    if (reader.fence.time > reader.sense.time && reader.fence.is_narrow && !in_one_block)
      out.blame(FlagCause{.kind = FlagCause::kNarrowAcquireFence, .read = read, .fence = reader.fence.pc});
    suggest_fence(InsertFence::kAfterFlagRead, read);
    out.suggest(is_lock(launch.access_at(read)) ? UsePrimitive::kMutex : UsePrimitive::kFlag);
    return true;
  }

  bool missing_release() const {
    const Mark& signal = writer.signal;
    const Mark& sense = reader.sense;
    const bool has_flag = signal.object != nullptr && signal.object == sense.object && signal.time >= since;
    const auto is_own = [&](Pc pc) { return pc == race.earlier.pc() || pc == race.later.pc(); };
    if (!has_flag || is_own(signal.pc) || is_own(sense.pc) || is_data(launch.access_at(sense.pc)))
      return false;

    const Mark& fence = writer.fence;
    if (!in_one_block && (signal.is_narrow || sense.is_narrow)) {
      out.blame(FlagCause{signal.is_narrow ? FlagCause::kNarrowWrite : FlagCause::kNarrowRead, signal.pc,
                          sense.pc});
      out.suggest(WidenScope{WidenScope::kFlag, signal.is_narrow ? signal.pc : sense.pc});
    } else if (fence.time <= since || fence.time > signal.time) {
      missing_fence(signal.pc, sense.pc);
    } else if (!in_one_block && fence.is_narrow) {
      out.blame(FlagCause{FlagCause::kNarrowReleaseFence, signal.pc, sense.pc, fence.pc});
      out.suggest(WidenScope{WidenScope::kFence, fence.pc});
    } else if (is_by_earlier_thread(fence) && is_by_earlier_thread(signal)) {
      out.blame(FlagCause{FlagCause::kSignalNotAwaited, signal.pc, sense.pc, fence.pc});
      out.suggest(ChangeControlFlow{ChangeControlFlow::kMoveUnderLock, race.later.pc()});
    } else {
      out.blame(FlagCause{FlagCause::kFenceOfOtherThread, signal.pc, sense.pc, fence.pc});
      suggest_fence(InsertFence::kAfterBarrierBeforeFlagWrite, signal.pc);
    }
    return true;
  }

  bool is_by_earlier_thread(const Mark& mark) const {
    return mark.warp == race.earlier.warp() && has_lane(mark.lanes, race.earlier.lane());
  }

  static bool is_lock(const lower::Access& wait) { return wait.use.is_poll && wait.atomic.replaces; }

  // A volatile load that is used as data signals nothing.
  static bool is_data(const lower::Access& access) {
    return access.is_volatile && !access.use.is_poll && !access.use.steers && access.use.stop_test == nullptr;
  }

  void missing_fence(Pc signal, Pc sense) const {
    if (is_lock(launch.access_at(sense)) && signal != sense) {
      out.blame(FlagCause{FlagCause::kUnfencedLock, signal, sense});
      suggest_fence(InsertFence::kInsideLock, sense, signal);
      return out.suggest(UsePrimitive::kMutex);
    }
    out.blame(FlagCause{FlagCause::kNoRelease, signal, sense});
    suggest_fence(InsertFence::kBeforeFlagWrite, signal);
    if (launch.access_at(sense).use.is_poll && !launch.access_at(signal).atomic.adds)
      out.suggest(UsePrimitive::kFlag);
  }
};

}  // namespace

bool explain_weak_signal(const Evidence& evidence) { return FlagCauses(evidence).explain(); }

}  // namespace warpsan::check
