// Says why two accesses are unordered, from the synchronisation that their threads did execute, and what
// would order them. The first cause for which there is evidence is the one given.
#include <fmt/format.h>

#include "check/race/races.h"

namespace warpsan::check {
namespace {

void explain_streams(const Race& race, diag::Finding& finding) {
  const Operation& first = race.earlier.owner->operation;
  const Operation& second = race.later.owner->operation;
  finding.notes.push_back(
      fmt::format("nothing makes {} wait for {}, so their work may overlap or run in either order",
                  second.stream_name, first.stream_name));
  const auto is_non_blocking = [](const Operation& operation) {
    return operation.stream_name.starts_with("non-blocking");
  };
  if ((first.stream == 0 && is_non_blocking(second)) || (second.stream == 0 && is_non_blocking(first))) {
    finding.notes.emplace_back(
        "the default stream is not ordered with a stream created with `cudaStreamNonBlocking`");
  }
  finding.help.emplace_back(
      "issue both on one stream, or make one wait for the other:\n"
      "cudaEventRecord(done, producer);\n"
      "cudaStreamWaitEvent(consumer, done);");
}

class Explainer {
 public:
  Explainer(const Race& race, diag::Finding& finding)
      : race_(race),
        finding_(finding),
        launch_(race.later.launch()),
        since_(race.earlier.stamp.time),
        in_one_block_(race.relation() <= Relation::kBlock),
        warp_(race.order->warp(race.later.warp())),
        writer_(in_one_block_ ? race.order->warp(race.earlier.warp()).trail : race.earlier.block->trail),
        reader_(in_one_block_ ? warp_.trail : race.later.block->trail) {}

  void explain() {
    if (missing_acquire() || missing_release() || one_instruction()) return;
    if (race_.relation() == Relation::kLaunch) return between_blocks();
    if (exited_before_barrier()) return;
    if (race_.relation() == Relation::kBlock) return between_warps();
    between_lanes();
  }

 private:
  template <typename... Args>
  void note(fmt::format_string<Args...> format, Args&&... args) {
    finding_.notes.push_back(fmt::format(format, std::forward<Args>(args)...));
  }
  template <typename... Args>
  void help(fmt::format_string<Args...> format, Args&&... args) {
    finding_.help.push_back(fmt::format(format, std::forward<Args>(args)...));
  }

  std::string line(Pc pc) const { return launch_.line_of(pc, race_.later.pc()); }
  std::string call_on_line(const Mark& mark) const {
    return fmt::format("{} on {}", launch_.call_at(mark.pc), line(mark.pc));
  }
  std::string fence() const { return in_one_block_ ? "`__threadfence_block()`" : "`__threadfence()`"; }

  std::string between() const {
    const std::string first = line(std::min(race_.earlier.pc(), race_.later.pc()));
    const std::string second = line(std::max(race_.earlier.pc(), race_.later.pc()));
    return first == second ? fmt::format("between the two accesses on {}", first)
                           : fmt::format("between {} and {}", first, second);
  }

  // Both accesses are in a loop that has a barrier already, so they belong to different passes.
  bool is_across_passes() const {
    const Pc first = std::min(race_.earlier.pc(), race_.later.pc());
    const Pc second = std::max(race_.earlier.pc(), race_.later.pc());
    const Mark& barrier = race_.order->last_barrier();
    return barrier.time != 0 && first < barrier.pc && barrier.pc < second &&
           launch_.program->leads_to(second, first);
  }

  bool missing_acquire() {
    const auto holds = [&](const ThreadSync& thread) {
      const auto covers = [&](const Clock& clock) {
        return race_.earlier.block->is_known_to(clock, race_.earlier.stamp, !race_.earlier.writes);
      };
      return covers(thread.held.narrow) || covers(thread.held.wide);
    };
    bool is_held = false;
    for (u32 warp = 0; warp < launch_.warps(); ++warp)
      is_held |= std::ranges::any_of(race_.order->warp(warp).threads, holds);
    if (!is_held || reader_.sense.object == nullptr) return false;
    note(
        "the other thread released its work, but the read of the flag on {} is relaxed, so later accesses "
        "may be "
        "satisfied before it",
        line(reader_.sense.pc));
    if (reader_.fence.time > reader_.sense.time && reader_.fence.is_narrow && !in_one_block_) {
      note("the {} acquires only from its own block", call_on_line(reader_.fence));
    }
    help("read the flag with `cuda::memory_order_acquire`, or put {} after {}", fence(),
         line(reader_.sense.pc));
    return true;
  }

  bool missing_release() {
    const Mark& signal = writer_.signal;
    const Mark& sense = reader_.sense;
    const bool has_flag = signal.object != nullptr && signal.object == sense.object && signal.time >= since_;
    const auto is_own = [&](Pc pc) { return pc == race_.earlier.pc() || pc == race_.later.pc(); };
    if (!has_flag || is_own(signal.pc) || is_own(sense.pc) || !is_flag(sense.pc)) return false;

    if (!in_one_block_ && (signal.is_narrow || sense.is_narrow)) {
      note("the flag is accessed with block scope on {}, which orders nothing between blocks",
           line(signal.is_narrow ? signal.pc : sense.pc));
      help("use device scope for the flag");
    } else if (writer_.fence.time <= since_) {
      note(
          "the write on {} signals to the read on {}, but with no fence before it the signal can become "
          "visible "
          "before the {} on {} has taken effect",
          line(signal.pc), line(sense.pc), type_name(*race_.earlier.site->access), line(race_.earlier.pc()));
      help("put {} before {}, or write the flag with `cuda::memory_order_release`", fence(), line(signal.pc));
    } else if (!in_one_block_ && writer_.fence.is_narrow) {
      note("the {} orders the signal on {} only for threads of the same block", call_on_line(writer_.fence),
           line(signal.pc));
      help("use `__threadfence()` on {}", line(writer_.fence.pc));
    } else {
      note(
          "the {} does not pass this access on through the flag on {}: the fence has to come after the "
          "access and "
          "before the signal, and the reader has to acquire after it sees the flag",
          call_on_line(writer_.fence), line(signal.pc));
    }
    return true;
  }

  // A volatile load that is used as data signals nothing.
  bool is_flag(Pc pc) const {
    const lower::Access& access = launch_.program->accesses[launch_.op(pc)->detail];
    return !access.is_volatile || access.volatile_class != lower::VolatileClass::kData;
  }

  bool one_instruction() {
    const bool are_both_stores = race_.earlier.site->is_store() && race_.later.site->is_store();
    if (!are_both_stores || !launch_.program->same_source(race_.earlier.pc(), race_.later.pc())) return false;
    note(
        "several threads store to one address here; which value stays is not defined, and no barrier changes "
        "that");
    help("let one thread store, give each its own element, or combine the values with an atomic");
    return true;
  }

  void plain_against_atomic() {
    if (race_.earlier.site->is_atomic() != race_.later.site->is_atomic()) {
      note(
          "an atomic is safe only against other atomics; a plain access to the same bytes still needs "
          "ordering");
    }
  }

  void between_blocks() {
    plain_against_atomic();
    note("blocks run in any order, and {}nothing orders these two",
         race_.order->last_barrier().time != 0
             ? fmt::format("the {} joins only one block, so ", call_on_line(race_.order->last_barrier()))
             : "");
    help(
        "finish the first access in an earlier launch, or put `grid.sync()` between them in a cooperative "
        "launch; "
        "if both update the value, use an atomic");
  }

  bool exited_before_barrier() {
    if (race_.order->last_barrier().time <= since_) return false;
    note("{} exited without reaching the {}, and a barrier orders only the threads that arrive at it",
         launch_.thread_name(race_.earlier.stamp.thread), call_on_line(race_.order->last_barrier()));
    help("let it reach the barrier before it returns");
    return true;
  }

  void add_barrier(std::string_view call) {
    if (race_.earlier.site->is_store() && race_.later.site->is_store()) {
      return help("let only one of them store, or put {} {}", call, between());
    }
    if (is_across_passes()) {
      const Pc last = std::max(race_.earlier.pc(), race_.later.pc());
      note(
          "the {} lies between them within one pass of the loop, but none lies between one pass and the next",
          call_on_line(race_.order->last_barrier()));
      return help("add {} after {}, where all threads reach it before the loop goes round", call, line(last));
    }
    help("put {} {}, where all the threads reach it", call, between());
  }

  void between_warps() {
    plain_against_atomic();
    const WarpOrder& other = race_.order->warp(race_.earlier.warp());
    const Time barrier = race_.order->last_barrier().time;
    for (const Mark& mark : {other.warp_barrier, warp_.warp_barrier}) {
      if (mark.time <= barrier || !lies_between(mark.pc)) continue;
      note("the {} orders only the lanes of one warp", call_on_line(mark));
      return help("use `__syncthreads()` on {}", line(mark.pc));
    }
    if (warp_.named_barrier.time > barrier && lies_between(warp_.named_barrier.pc)) {
      note("the {} did not join these two warps", call_on_line(warp_.named_barrier));
    } else if (writer_.fence.time > since_ && lies_between(writer_.fence.pc)) {
      note("the {} orders one thread's own accesses, but makes no other thread wait",
           call_on_line(writer_.fence));
    } else if (!is_across_passes()) {
      note("warps run independently, and no barrier lies between the two accesses");
    }
    add_barrier("`__syncthreads()`");
  }

  bool lies_between(Pc pc) const {
    const lower::Program& program = *launch_.program;
    const Pc first = race_.earlier.pc();
    const Pc second = race_.later.pc();
    return (program.leads_to(first, pc) && program.leads_to(pc, second)) ||
           (program.leads_to(second, pc) && program.leads_to(pc, first));
  }

  void between_lanes() {
    plain_against_atomic();
    const LaneMask both = lane_bit(race_.earlier.lane()) | lane_bit(race_.later.lane());
    const lower::Program& program = *launch_.program;
    const Pc first = race_.earlier.pc();
    const Pc second = race_.later.pc();
    if (warp_.warp_barrier.time > since_ && (warp_.warp_barrier.lanes & both) != both) {
      note("the {} joined only {}", call_on_line(warp_.warp_barrier), lanes_name(warp_.warp_barrier.lanes));
      return help("have both lanes execute a `__syncwarp()` whose mask names them both");
    }
    if (!program.leads_to(first, second) && !program.leads_to(second, first)) {
      note("the two lanes are on different sides of a branch, and either side may run first");
      return help("move one access after the branch, with `__syncwarp()` before it");
    }
    if (warp_.collective.time > since_) {
      note("the {} exchanges registers, but does not order memory", call_on_line(warp_.collective));
    } else if (launch_.is_lockstep) {
      note(
          "the lanes of a warp run in step, but the compiler does not know that: it may keep a plain value "
          "in a "
          "register, or move the access");
    } else if (!is_across_passes()) {
      note("since Volta the lanes of a warp need not run in step, so being in one warp orders nothing");
    }
    add_barrier("`__syncwarp()`");
  }

  const Race& race_;
  diag::Finding& finding_;
  const LaunchInfo& launch_;
  Time since_;
  bool in_one_block_;
  const WarpOrder& warp_;
  const Trail& writer_;
  const Trail& reader_;
};

}  // namespace

void explain_missing_order(const Race& race, diag::Finding& finding) {
  if (race.relation() == Relation::kDevice) return explain_streams(race, finding);
  Explainer(race, finding).explain();
}

}  // namespace warpsan::check
