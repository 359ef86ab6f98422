// Races across a flag or a lock that lacks a fence, has too narrow a one, or has it in the wrong place.
#include "check/cause/evidence.h"
#include "check/primitives.h"

namespace warpsan::check {
namespace {

class FlagCauses : Evidence {
 public:
  explicit FlagCauses(const Evidence& evidence) : Evidence(evidence) {}

  bool explain() const { return missing_acquire() || missing_release(); }

 private:
  std::string fence() const { return in_one_block ? "`__threadfence_block()`" : "`__threadfence()`"; }
  static std::string_view unit_of(lower::Scope scope) {
    return scope == lower::Scope::kCta ? "block" : "cluster";
  }
  lower::Scope scope_of_fence(const Mark& mark) const { return launch.op(mark.pc)->as<lower::Fence>().scope; }

  // Whether the thread has read a release that covers the earlier access, and has not acquired it.
  bool holds_release(const ThreadSync& thread) const {
    const auto covers = [&](const Clock& clock) {
      return race.earlier.block->is_known_to(clock, race.earlier.stamp, !race.earlier.writes);
    };
    return covers(thread.held.narrow) || covers(thread.held.middle) || covers(thread.held.wide);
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
    const std::string read = line(holder->held_at);
    note(
        "the other thread released its work, but the read of the flag on {} does not acquire it, so what "
        "follows may still see the older values",
        read);
    if (reader.fence.time > reader.sense.time && reader.fence.is_narrow && !in_one_block) {
      note("the {} acquires only from its own {}", call_on_line(reader.fence),
           unit_of(scope_of_fence(reader.fence)));
    }
    help("on {}, read the flag with `cuda::memory_order_acquire`, or put {} after it", read, fence());
    suggest_primitive(finding, is_lock(access_at(holder->held_at)) ? "Mutex::with_lock" : "Flag");
    return true;
  }

  bool missing_release() const {
    const Mark& signal = writer.signal;
    const Mark& sense = reader.sense;
    const bool has_flag = signal.object != nullptr && signal.object == sense.object && signal.time >= since;
    const auto is_own = [&](Pc pc) { return pc == race.earlier.pc() || pc == race.later.pc(); };
    if (!has_flag || is_own(signal.pc) || is_own(sense.pc) || is_data(access_at(sense.pc))) return false;

    if (!in_one_block && (signal.is_narrow || sense.is_narrow)) {
      const Pc narrow = signal.is_narrow ? signal.pc : sense.pc;
      note("the flag is accessed with {0} scope on {1}, which orders nothing between {0}s",
           unit_of(access_at(narrow).scope), line(narrow));
      help("use device scope for the flag");
    } else if (writer.fence.time <= since || writer.fence.time > signal.time) {
      missing_fence(signal.pc, sense.pc);
    } else if (!in_one_block && writer.fence.is_narrow) {
      note("the {} orders the signal on {} only for threads of the same {}", call_on_line(writer.fence),
           line(signal.pc), unit_of(scope_of_fence(writer.fence)));
      help("use `__threadfence()` on {}", line(writer.fence.pc));
    } else if (is_by_earlier_thread(writer.fence) && is_by_earlier_thread(signal)) {
      note(
          "the signal on {} does release the {} on {}, but the other thread did not wait for it: the two "
          "threads pass their synchronisation in either order",
          line(signal.pc), type_name(*race.earlier.access), line(race.earlier.pc()));
      help("move both accesses under the lock, or wait for that signal before {}", line(race.later.pc()));
    } else {
      note(
          "the {} does not carry this access through the flag on {}: a fence covers only what its own thread "
          "has done or waited for, and only for that thread's signal",
          call_on_line(writer.fence), line(signal.pc));
      help("let the threads meet at a barrier, and then let the one that signals execute {} just before {}",
           fence(), line(signal.pc));
    }
    return true;
  }

  bool is_by_earlier_thread(const Mark& mark) const {
    return mark.warp == race.earlier.warp() && has_lane(mark.lanes, race.earlier.lane());
  }

  static bool is_lock(const lower::Access& wait) { return wait.use.is_poll && wait.atomic.replaces; }

  // A volatile load that is used as data signals nothing.
  static bool is_data(const lower::Access& access) {
    return access.is_volatile && access.use.volatile_class == lower::VolatileClass::kData;
  }

  void missing_fence(Pc signal, Pc sense) const {
    const std::string early =
        fmt::format("the {} on {}", type_name(*race.earlier.access), line(race.earlier.pc()));
    if (is_lock(access_at(sense)) && signal != sense) {
      note(
          "the lock on {} lets in one thread at a time, but its atomics do not order other memory: the next "
          "thread can see the unlock on {} before {} has taken effect",
          line(sense), line(signal), early);
      help("put {} after taking the lock on {}, and another before releasing it on {}", fence(), line(sense),
           line(signal));
      return suggest_primitive(finding, "Mutex::with_lock");
    }
    note("{}, but with no fence before it the signal can become visible before {} has taken effect",
         line(signal) == line(sense)
             ? fmt::format("the threads signal to each other on {}", line(signal))
             : fmt::format("the write on {} signals to the read on {}", line(signal), line(sense)),
         early);
    help("put {} before {}, or write the flag with `cuda::memory_order_release`", fence(), line(signal));
    if (access_at(sense).use.is_poll && !access_at(signal).atomic.adds) suggest_primitive(finding, "Flag");
  }
};

}  // namespace

bool explain_weak_signal(const Evidence& evidence) { return FlagCauses(evidence).explain(); }

}  // namespace warpsan::check
