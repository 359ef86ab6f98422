// Races that a barrier would prevent: why those that were executed did not, and where one has to go.
#include <algorithm>

#include "check/cause/evidence.h"
#include "check/primitives.h"

namespace warpsan::check {
namespace {

// The user's lines that lead to an operation, outermost first.
std::vector<u32> user_lines(const lower::Program& program, Pc pc) {
  std::vector<u32> lines;
  for (const source::Frame& frame : program.site(pc).stack) {
    if (frame.is_users()) lines.insert(lines.begin(), frame.line);
  }
  return lines;
}

class BarrierCauses : Evidence {
 public:
  explicit BarrierCauses(const Evidence& evidence)
      : Evidence(evidence),
        program_(*launch.program),
        barrier_(race.order->last_barrier()),
        first_(std::min(race.earlier.pc(), race.later.pc())),
        second_(std::max(race.earlier.pc(), race.later.pc())) {}

  void explain() const {
    if (race.relation() == Relation::kLaunch) return between_blocks();
    if (barrier_.time > since) return exited_before_barrier();
    if (race.relation() == Relation::kBlock) return between_warps();
    between_lanes();
  }

 private:
  void between_blocks() const {
    note("blocks run in any order, and {}nothing orders these two",
         barrier_.time != 0 ? fmt::format("the {} joins only one block, so ", call_on_line(barrier_)) : "");
    if (race.earlier.block->scope_with(*race.later.block) == lower::Scope::kCluster)
      return help("put `cluster.sync()` between them, where all the threads of the cluster reach it");
    help(
        "finish the first access in an earlier launch, or put `grid.sync()` between them in a cooperative "
        "launch");
    suggest_primitive(finding, "GridBarrier");
  }

  void exited_before_barrier() const {
    note("{} exited without reaching the {}, and a barrier orders only the threads that arrive at it",
         launch.thread_name(race.earlier.stamp.thread), call_on_line(barrier_));
    help("let it reach the barrier before it returns");
  }

  void between_warps() const {
    const WarpOrder& other = race.order->warp(race.earlier.warp());
    for (const Mark& mark : {other.warp_barrier, warp.warp_barrier}) {
      if (mark.time <= barrier_.time || !lies_between(mark.pc)) continue;
      note("the {} orders only the lanes of one warp", call_on_line(mark));
      return help("use `__syncthreads()` on {}", line(mark.pc));
    }
    if (std::min(warp.mbarrier.time, other.mbarrier.time) >= std::max(barrier_.time, Time{1})) {
      if (blame_relaxed(other.mbarrier) || blame_relaxed(warp.mbarrier)) return;
      const auto [earlier, later] = std::pair(line(race.earlier.pc()), line(race.later.pc()));
      note(
          "these warps use mbarriers, but no arrival after the first access is sure to be waited for before "
          "the second");
      return help(
          "whichever of {} and {} should come first, arrive after it, and wait for that very phase before "
          "the other",
          earlier, later);
    }
    if (warp.named_barrier.time > barrier_.time && lies_between(warp.named_barrier.pc)) {
      note("the {} did not join these two warps", call_on_line(warp.named_barrier));
    } else if (!blame_fence()) {
      note("warps run independently, so either access may come first unless a barrier parts them");
    }
    add_barrier("__syncthreads()");
  }

  void between_lanes() const {
    const LaneMask both = lane_bit(race.earlier.lane()) | lane_bit(race.later.lane());
    if (warp.warp_barrier.time > since && (warp.warp_barrier.lanes & both) != both) {
      note("the {} joined only {}", call_on_line(warp.warp_barrier), lanes_name(warp.warp_barrier.lanes));
      return help("have both lanes execute a `__syncwarp()` whose mask names them both");
    }
    if (first_ != second_ && !program_.leads_to(first_, second_) && !program_.leads_to(second_, first_)) {
      note("the two lanes are on different sides of a branch, and either side may run first");
      return help("move one access after the branch, with `__syncwarp()` before it");
    }
    if (warp.collective.time > since) {
      note("the {} exchanges registers, but does not order memory", call_on_line(warp.collective));
    } else if (launch.is_lockstep) {
      note(
          "the lanes of a warp run in step, but the compiler does not know that: it may keep a plain value "
          "in a register, or move the access");
    } else {
      note(
          "since Volta the lanes of a warp need not run in step: one may be several statements ahead of "
          "another");
      blame_fence();
    }
    add_barrier("__syncwarp()");
    if (race.region->is_shared() && race.earlier.writes != race.later.writes)
      suggest_primitive(finding, "WarpExchange");
  }

  bool blame_relaxed(const Mark& mark) const {
    const lower::Op& op = *launch.op(mark.pc);
    const bool is_signal = op.code == lower::Code::kAsync;
    if (is_signal ? !program_.async[op.detail].is_relaxed : program_.accesses[op.detail].acquires())
      return false;
    note("the {} on {} is relaxed, so it orders no other access", is_signal ? "arrival" : "wait",
         line(mark.pc));
    help("make it {}",
         is_signal ? "a release, or put a fence before it" : "an acquire, or put a fence after it");
    return true;
  }

  bool blame_fence() const {
    if (writer.fence.time <= since || !lies_between(writer.fence.pc)) return false;
    note("the {} orders one thread's own accesses, but makes no other thread wait",
         call_on_line(writer.fence));
    return true;
  }

  bool lies_between(Pc pc) const {
    return (program_.leads_to(first_, pc) && program_.leads_to(pc, second_)) ||
           (program_.leads_to(second_, pc) && program_.leads_to(pc, first_));
  }

  void add_barrier(std::string_view call) const {
    const std::vector<u32> early = user_lines(program_, first_);
    const std::vector<u32> late = user_lines(program_, second_);
    const auto [from, to] = std::ranges::mismatch(early, late);
    const bool has_two_lines = from != early.end() && to != late.end();
    if (has_two_lines && *from < *to && early.back() != *from && late.back() != *to) {
      return help("put `{}` between the calls on lines {} and {}, where all the threads reach it", call,
                  *from, *to);
    }
    // An unrolled loop has no back edge, but its lines start again.
    const bool is_unrolled = has_two_lines && *from > *to;
    const bool barrier_is_inside = barrier_.time != 0 && first_ < barrier_.pc && barrier_.pc < second_;
    if (is_unrolled || (barrier_is_inside && program_.leads_to(second_, first_))) {
      const Pc last = is_unrolled ? first_ : second_;
      note("the two belong to different passes of a loop, and no barrier lies between one pass and the next");
      return help("add `{}` after {}, where all the threads reach it before the loop goes round", call,
                  line(last));
    }
    if (race.earlier.is_store() && race.later.is_store()) {
      return help("let only one of them store, or put `{}` between {} and {}", call, line(first_),
                  line(second_));
    }
    if (line(first_) != line(second_)) {
      return help("put `{}` between {} and {}, where all the threads reach it", call, line(first_),
                  line(second_));
    }
    help(
        "split {0}, so that all the threads read before any writes, and write before any reads again:\n"
        "auto value = ...;  // the reads\n"
        "{1};\n"
        "... = value;\n"
        "{1};",
        line(first_), call);
  }

  const lower::Program& program_;
  const Mark& barrier_;
  Pc first_;
  Pc second_;
};

}  // namespace

void explain_missing_barrier(const Evidence& evidence) { BarrierCauses(evidence).explain(); }

}  // namespace warpsan::check
