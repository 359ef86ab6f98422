// Marks the loops that wait: those whose exits depend on a strong read or a clock, and those that change
// nothing that their exits depend on. The lowering's slices say which they are.
#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "listing/marker.h"

namespace warpsan::listing {
namespace {

class LoopMarker {
 public:
  LoopMarker(Marker& marker, const lower::Loop& loop, const lower::Cycle& cycle)
      : marker_(marker), program_(marker.program), loop_(loop) {
    for (const u32 block : cycle.nodes) {
      for (Pc pc = marker.flow.first(block); pc <= marker.flow.last(block); ++pc) {
        body_.push_back(pc);
        context_ = std::min(context_, program_.origins[pc].context);
      }
    }
  }

  void run() {
    const std::string text = description();
    if (text.empty()) return;
    for (const Pc pc : body_) {
      if (const auto origin = marker_.origin_within(pc, context_)) marker_.block_of(*origin).spins = true;
    }
    marker_.listing.add(marker_.arrival_at(origin_of(loop_.head)), Mark::Kind::kSpinLoop, text);
  }

 private:
  // In the function that holds the loop, rather than in one that it calls.
  lower::Origin origin_of(Pc pc) const {
    return marker_.origin_within(pc, context_).value_or(program_.origins[pc]);
  }

  const lower::Access& access_at(Pc pc) const { return program_.accesses[program_.ops[pc].detail]; }

  template <typename Predicate>
  bool has_op(const Predicate& predicate) const {
    return std::ranges::any_of(body_, [&](Pc pc) { return predicate(program_.ops[pc]); });
  }

  // Loop::timed is set for the heap and for `wgmma` too.
  bool watches_clock() const { return loop_.timed && has_op(std::mem_fn(&lower::Op::reads_time)); }

  // Whether each pass starts as the last one did, so that only another thread could end the loop.
  bool stands_still() const {
    const auto is_in_slice = [&](lower::Slot slot) { return std::ranges::count(loop_.slice, slot) != 0; };
    return !loop_.timed && !has_op([&](const lower::Op& op) {
      return std::ranges::any_of(results_of(program_, op), is_in_slice);
    });
  }

  bool site_reads() const {
    const lower::Code code = program_.ops[loop_.site].code;
    return code == lower::Code::kLoad || code == lower::Code::kAtomic;
  }

  // Whether a thread can come back to the instruction without meeting a barrier.
  bool repeats_without_barrier(Pc pc) const {
    const u32 start = marker_.flow.block_at(pc);
    std::set<u32> open;
    for (const Pc each : body_) open.insert(marker_.flow.block_at(each));
    for (const Pc each : body_) {
      if (program_.ops[each].code == lower::Code::kBarrier) open.erase(marker_.flow.block_at(each));
    }
    for (std::vector<u32> work = marker_.flow.next[start]; !work.empty();) {
      const u32 block = work.back();
      work.pop_back();
      if (open.erase(block) == 0) continue;
      if (block == start) return true;
      std::ranges::copy(marker_.flow.next[block], std::back_inserter(work));
    }
    return false;
  }

  bool spins() const {
    return !loop_.has_barrier || std::ranges::any_of(loop_.slice_reads, [&](Pc pc) {
      return access_at(pc).use.is_poll && repeats_without_barrier(pc);
    });
  }

  std::string reads_waited_on() const {
    std::set<std::string> memories;
    std::set<u32> lines;
    for (const Pc pc : loop_.slice_reads) {
      const lower::Access& access = access_at(pc);
      if (pc != loop_.site && !access.use.is_poll) continue;
      memories.insert((access.route.tests_mbarrier ? "an mbarrier in " : "") +
                      marker_.memory_of(pc, access.space));
      lines.insert(origin_of(pc).instruction->line);
    }
    return fmt::format("{}, read at {}", fmt::join(memories, " and "), ptx_lines(lines));
  }

  std::string describe_empty_loop() const {
    if (loop_.hoisted_load == kNone) return "never ends once entered";
    const ptx::Instruction& load = *program_.origins[loop_.hoisted_load].instruction;
    const std::string memory = marker_.memory_of(loop_.hoisted_load, access_at(loop_.hoisted_load).space);
    const u32 head = marker_.arrival_at(origin_of(loop_.head)).line;
    marker_.listing.add(
        load, Mark::Kind::kHoistedLoad,
        fmt::format("{} is read once, outside the loop at {}; make the read atomic or `volatile`", memory,
                    ptx_lines({head})));
    return fmt::format("never ends once entered: its read of {} was lifted out, to {}", memory,
                       ptx_lines({load.line}));
  }

  // Empty for an ordinary loop.
  std::string description() const {
    if (loop_.polls && !spins()) return "repeats its barriers, depending on " + reads_waited_on();
    if (loop_.polls) return "waits on " + reads_waited_on() + (watches_clock() ? ", or on the clock" : "");
    if (watches_clock()) return "waits on the clock";
    if (!stands_still()) return "";
    if (site_reads()) {
      // Between barriers, a plain load takes the next piece of work rather than waiting for it.
      if (loop_.has_barrier || access_at(loop_.site).space == lower::Space::kLocal) return "";
      return "waits on " + reads_waited_on() + " by a plain load";
    }
    // A vote or a barrier's reduction can bring news from other threads.
    const bool hears_others = has_op([](const lower::Op& op) {
      return op.result_count != 0 &&
             (op.code == lower::Code::kCollective || op.code == lower::Code::kBarrier ||
              op.code == lower::Code::kActiveMask);
    });
    return hears_others ? "" : describe_empty_loop();
  }

  Marker& marker_;
  const lower::Program& program_;
  const lower::Loop& loop_;
  std::vector<Pc> body_;
  u32 context_ = kNone;  // the outermost that has a part in it
};

std::vector<u32> blocks_after(const Function& function, u32 block) {
  std::vector<u32> next = function.blocks[block].targets;
  if (function.blocks[block].falls_through) next.push_back(block + 1);
  return next;
}

// A block that only passes lanes on has no operations, but is part of a loop that it leads from and back to.
void close_gaps(const Marker& marker, Function& function) {
  for (u32 from = 0; from < function.blocks.size(); ++from) {
    if (!function.blocks[from].spins) continue;
    for (u32 at : blocks_after(function, from)) {
      std::set<u32> passed;
      while (!function.blocks[at].spins && !marker.has_operations(function.blocks[at]) &&
             blocks_after(function, at).size() == 1 && passed.insert(at).second) {
        at = blocks_after(function, at)[0];
      }
      for (const u32 block : passed) function.blocks[block].spins = function.blocks[at].spins;
    }
  }
}

}  // namespace

void mark_spin_loops(Marker& marker) {
  std::map<u32, const lower::Loop*> loop_at;
  for (const lower::Loop& loop : marker.program.loops) loop_at[marker.flow.block_at(loop.head)] = &loop;
  lower::Budget unlimited({.steps = ~u64{0}});  // lowering has found these loops within its limit
  for (const lower::Cycle& cycle : lower::nested_cycles(marker.flow.next, unlimited)) {
    const lower::Loop& loop = *loop_at.at(cycle.nodes[0]);
    if (marker.program.origins[loop.head].instruction != nullptr) LoopMarker(marker, loop, cycle).run();
  }
  for (Function& function : marker.listing.functions) close_gaps(marker, function);
}

}  // namespace warpsan::listing
