#include "check/hangs.h"

#include <fmt/format.h>

#include <algorithm>

#include "check/async/hangs.h"
#include "check/masks.h"
#include "check/primitives.h"
#include "check/waiters.h"

namespace warpsan::check {
namespace {

using machine::Wait;

// The threads that wait at one place in the source.
struct Group {
  Wait example;
  u64 threads = 0;
};

bool in_one_warp(const Wait& a, const Wait& b) {
  return a.where.block == b.where.block && a.where.warp == b.where.warp;
}

class StallReport {
 public:
  StallReport(const LaunchInfo& launch, const machine::Stall& stall, const Locks& locks)
      : launch_(launch), stall_(stall), locks_(locks) {
    // Each group shows its first wait, and a warp that starves its own lanes makes the best example.
    std::vector<Wait> waits = stall.waits;
    const auto starved =
        std::ranges::find_if(stall.waits, [](const Wait& wait) { return wait.kind >= Wait::Kind::kJoin; });
    if (starved != stall.waits.end()) {
      std::stable_partition(waits.begin(), waits.end(),
                            [&](const Wait& wait) { return in_one_warp(wait, *starved); });
    }
    for (const Wait& wait : waits) {
      auto group = group_of(wait);
      if (group == groups_.end()) group = groups_.insert(group, {wait});
      group->threads += lane_count(wait.where.lanes);
    }
    std::ranges::stable_sort(groups_, {}, [](const Group& group) { return group.example.kind; });
  }

  report::Finding describe() {
    finding_ = launch_.finding(report::Kind::kDeadlock, report::Severity::kError, "");
    const Wait& first = groups_[0].example;
    const bool has_mbarriers =
        std::ranges::any_of(stall_.waits, [](const Wait& wait) { return wait.mbarrier != nullptr; });
    if (has_mbarriers) {
      add_sites();
      explain_mbarrier_waits(launch_, stall_, finding_);
      return std::move(finding_);
    }
    const auto gate = std::ranges::find_if(groups_, [](const Group& group) {
      return group.example.kind == Wait::Kind::kCluster || group.example.kind == Wait::Kind::kWarpgroup;
    });
    if (first.kind == Wait::Kind::kSpin) {
      explain_spin(first);
    } else if (gate != groups_.end()) {
      explain_gate(gate->example);
    } else if (groups_.back().example.kind == Wait::Kind::kCollective) {
      const auto kind_of = [](const Group& group) { return group.example.kind; };
      std::rotate(groups_.begin(), std::ranges::find(groups_, Wait::Kind::kCollective, kind_of),
                  groups_.end());
      explain_collective(groups_[0].example);
    } else {
      explain_barrier(first);
    }
    add_sites();
    if (first.kind == Wait::Kind::kSpin && first.loop->hoisted_load != lower::kNone) add_hoisted_load(first);
    return std::move(finding_);
  }

 private:
  template <typename... Args>
  void note(fmt::format_string<Args...> format, Args&&... args) {
    finding_.notes.push_back(fmt::format(format, std::forward<Args>(args)...));
  }

  std::vector<Group>::iterator group_of(const Wait& wait) {
    return std::ranges::find_if(groups_, [&](const Group& each) {
      return each.example.kind == wait.kind &&
             launch_.program->same_source(each.example.where.pc, wait.where.pc);
    });
  }

  void add_sites() {
    std::vector<Wait> examples;
    for (const Group& group : groups_) {
      finding_.sites.push_back(launch_.site(group.example.where, label(group)));
      examples.push_back(group.example);
    }
    finding_.waiters = describe_waiters(launch_, stall_, locks_, examples,
                                        [&](const Wait& wait) { return group_of(wait) - groups_.begin(); });
  }

  // The spins that each wait for a lock which the next one holds, the last for the first; or none.
  std::vector<const Wait*> ring_from(const Wait& spin) const {
    std::vector<const Wait*> chain{&spin};
    constexpr size_t kLongestChain = 64;
    while (chain.size() < kLongestChain && locks_.holder_for(*chain.back()) != nullptr) {
      const auto next = std::ranges::find_if(stall_.waits, [&](const Wait& wait) {
        return wait.kind == Wait::Kind::kSpin && waits_for(*chain.back(), wait, locks_);
      });
      if (next == stall_.waits.end()) break;
      const auto again = std::ranges::find(chain, &*next);
      if (again != chain.end()) return {again, chain.end()};
      chain.push_back(&*next);
    }
    return {};
  }

  void note_holder(const Wait& spin) {
    const Where* const holder = locks_.holder_for(spin);
    if (holder == nullptr) return;
    note("{} took {} on {}, and has not given it back", launch_.who(*holder), word_of(spin),
         launch_.line_of(holder->pc, spin.where.pc));
  }

  void explain_ring(const std::vector<const Wait*>& ring) {
    finding_.message = "threads each hold a lock, and wait for one that another of them holds";
    constexpr size_t kMostShown = 4;
    for (const Wait* spin : std::span(ring).first(std::min(ring.size(), kMostShown)))
      note("{} wants {}, which {} holds", launch_.who(spin->where), word_of(*spin),
           launch_.who(*locks_.holder_for(*spin)));
    finding_.help = {"take the locks in one order everywhere, such as that of their addresses"};
  }

  std::string word_of(const Wait& spin) const { return location_name(*spin.object, spin.offset, &launch_); }

  std::string label(const Group& group) const {
    const Wait& wait = group.example;
    const u64 others = group.threads - lane_count(wait.where.lanes);
    std::string who = launch_.who(wait.where);
    if (others != 0) who += fmt::format(" and {}", counted(others, "more thread"));
    switch (wait.kind) {
      case Wait::Kind::kSpin:
        if (wait.object == nullptr) return fmt::format("{}: looping", who);
        if (wait.mbarrier != nullptr) return fmt::format("{}: waiting for {}", who, awaited_phase(wait));
        return fmt::format("{}: spinning on {}, which stays {}", who, word_of(wait),
                           static_cast<s32>(wait.value));
      case Wait::Kind::kWarpgroup:
        return fmt::format("{}: waiting for the other warps of its warpgroup", who);
      case Wait::Kind::kBarrier:
      case Wait::Kind::kCluster:
        return fmt::format("{}: waiting, with {} of {} threads arrived", who, wait.arrived, wait.expected);
      case Wait::Kind::kCollective:
        return fmt::format("{}: waiting for {}", who, lanes_name(wait.missing));
      case Wait::Kind::kJoin:
        return fmt::format("{}: held here until the other lanes catch up", who);
      case Wait::Kind::kStarved:
        break;
    }
    return fmt::format("{}: never given a turn", who);
  }

  void add_hoisted_load(const Wait& spin) {
    const Where load{.pc = spin.loop->hoisted_load};
    if (launch_.line_of(load.pc, load.pc) == launch_.line_of(spin.where.pc, load.pc)) return;
    finding_.sites.push_back(launch_.site(load, "read only once, before the loop"));
  }

  const lower::Access* access_at(Pc pc) const {
    const lower::Op& op = *launch_.op(pc);
    const bool reads = op.code == lower::Code::kLoad || op.code == lower::Code::kAtomic;
    return reads ? &launch_.program->accesses[op.detail] : nullptr;
  }

  void explain_spin(const Wait& spin) {
    const auto starved =
        std::ranges::find_if(stall_.waits, [&](const Wait& wait) { return wait.kind >= Wait::Kind::kJoin; });
    if (spin.loop->hoisted_load != lower::kNone) {
      explain_hoisting();
    } else if (starved != stall_.waits.end() && spin.object != nullptr) {
      explain_starvation(*starved);
    } else if (spin.object == nullptr) {
      finding_.message = "a loop never ends";
      note("it comes back to its start with the same values in all that its exits depend on");
    } else if (const std::vector<const Wait*> ring = ring_from(spin); ring.size() > 1) {
      explain_ring(ring);
    } else if (stall_.unstarted_blocks > 0) {
      explain_residency(spin);
    } else {
      finding_.message = fmt::format(
          "threads wait for {} to change, and no thread is left that could change it", word_of(spin));
      const u64 ended = launch_.grid.volume() - stall_.resident_blocks;
      note("{}every other thread has exited or is waiting as shown, and the host is waiting for the device",
           ended == 0 ? ""
                      : fmt::format("{} of the {} blocks {} ended; ", ended, launch_.grid.volume(),
                                    ended == 1 ? "has" : "have"));
      note_holder(spin);
      finding_.help = {
          fmt::format("find the threads that should write {}: one has left without doing so, as by an early "
                      "`return`, or there are fewer of them than this wait expects",
                      word_of(spin))};
    }
    if (spin.object != nullptr) note_allocation(finding_, *spin.object, &launch_);
  }

  void explain_hoisting() {
    finding_.message = "a spin loop never ends, because the compiler moved its read out of the loop";
    note(
        "the variable is neither atomic nor `volatile`, so the compiler assumes that no other thread changes "
        "it: it reads it once, and what is left of the loop is a jump to itself");
    finding_.help = {
        "read it with `cuda::atomic_ref<T>::load(cuda::memory_order_acquire)`, or declare it `volatile` and "
        "add fences"};
    suggest_primitive(finding_, "Flag");
  }

  void explain_starvation(const Wait& starved) {
    const Wait& spin =
        *std::ranges::find_if(stall_.waits, [&](const Wait& wait) { return in_one_warp(wait, starved); });
    const lower::Access* access = access_at(spin.where.pc);
    const bool is_lock = access != nullptr && access->kind == lower::Access::Kind::kAtomic &&
                         access->atomic.replaces && starved.kind == Wait::Kind::kJoin;
    finding_.message =
        is_lock ? "a spin lock freezes its warp: the lane that holds it waits for the lanes that want it"
                : "lanes spin while the lanes of their own warp that could end the wait cannot run";
    note(
        "before Volta the 32 lanes of a warp execute one instruction at a time, together; when they disagree "
        "at a branch or a loop's test, one group runs while the other waits, until all are at the point "
        "where their ways meet again");
    note("the spinning lanes never get there, so {} never {} on", lanes_name(starved.where.lanes),
         lane_count(starved.where.lanes) == 1 ? "goes" : "go");
    if (is_lock) {
      finding_.help = {
          "let one lane of each warp at a time contend for the lock:\n"
          "for (int lane = 0; lane < warpSize; ++lane) {\n"
          "  if (threadIdx.x % warpSize == lane) { lock(); ...; unlock(); }\n"
          "  __syncwarp();\n"
          "}"};
    } else {
      finding_.help = {
          "put the waiting thread in another warp, or order the lanes with `__syncwarp()` instead of a "
          "spin:\n"
          "for (int lane = 0; lane < warpSize; ++lane) {\n"
          "  if (threadIdx.x % warpSize == lane) { ... }\n"
          "  __syncwarp();\n"
          "}"};
    }
    suggest_primitive(finding_, is_lock ? "Mutex::with_lock" : "OrderedSection");
    finding_.help.emplace_back(
        "or run only on Volta and later (`-arch=sm_70` and up), where each lane makes progress by itself");
  }

  void explain_residency(const Wait& spin) {
    finding_.message =
        "resident blocks spin, and the blocks that have not started cannot start until they end";
    note(
        "{} on the device, which holds {} of this kernel, and {} more cannot start; a block keeps its place "
        "until it ends, so only those could change {}",
        counted(stall_.resident_blocks, "block") + (stall_.resident_blocks == 1 ? " is" : " are"),
        stall_.capacity, stall_.unstarted_blocks, word_of(spin));
    finding_.help = {
        "split the kernel in two at the wait, or launch no more blocks than fit, with "
        "`cudaLaunchCooperativeKernel`, which checks that they do"};
    suggest_primitive(finding_, "GridBarrier");
  }

  void explain_collective(const Wait& wait) {
    finding_.kind = report::Kind::kWarpMask;
    finding_.message =
        fmt::format("{} waits for ever for lanes that its mask names", launch_.call_at(wait.where.pc));
    note(
        "the mask is {:#010x}, and a collective goes on only when every live lane of it has executed one of "
        "the same kind with the same mask; {} cannot, being blocked as shown",
        wait.named, lanes_name(wait.missing));
    finding_.help = {std::string(kBallotHelp)};
  }

  void explain_gate(const Wait& wait) {
    if (wait.kind == Wait::Kind::kWarpgroup) {
      finding_.message = "a `wgmma` never ends, because only some warps of its warpgroup issue it";
      finding_.help = {"have all four warps execute the same `wgmma`, commit and wait"};
      return;
    }
    finding_.message = "the cluster's barrier can never fill";
    note("it needs all {} live threads of the cluster, and has {}", wait.expected, wait.arrived);
    finding_.help = {wait.missing != 0
                         ? "these threads wait without having arrived: put `barrier.cluster.arrive` first"
                         : "have every thread of every block reach it equally often"};
  }

  void explain_barrier(const Wait& wait) {
    finding_.message = fmt::format("barrier {} can never fill", wait.barrier);
    note("it needs {} threads and has {}; {}", wait.expected, wait.arrived,
         groups_.size() > 1 ? "the others wait elsewhere, as shown" : "the others have exited");
    if (launch_.op(wait.where.pc)->as<lower::Barrier>().has_count) {
      note("unlike `__syncthreads()`, a barrier with a count goes on waiting for warps that have exited");
      finding_.help = {
          "make the count match the warps that reach the barrier, and have each arrive equally often"};
    }
  }

  const LaunchInfo& launch_;
  const machine::Stall& stall_;
  const Locks& locks_;
  std::vector<Group> groups_;
  report::Finding finding_;
};

}  // namespace

void report_stall(const LaunchInfo& launch, const machine::Stall& stall, const Locks& locks,
                  Findings& findings) {
  if (stall.waits.empty()) return;  // it never found room, and the launch that fills the device reports
  findings.add({Checker::kHang, launch.op(stall.waits[0].where.pc)}, 1,
               [&] { return StallReport(launch, stall, locks).describe(); });
}

void report_fragile_wait(const LaunchInfo& launch, const machine::FragileWait& event, Findings& findings) {
  using Reason = machine::FragileWait::Kind;
  const Where& where = event.where;
  findings.add(
      {Checker::kHang, launch.op(where.pc), nullptr, 1 + static_cast<u32>(event.kind)},
      lane_count(where.lanes), [&] {
        report::Finding finding = launch.finding(report::Kind::kDeadlock, report::Severity::kNote, "");
        finding.sites = {launch.site(where, fmt::format("{} waited here", launch.who(where)))};
        if (event.kind == Reason::kOnOwnWarp && launch.is_lockstep) {
          finding.message = "a bounded spin ran out while it kept the lanes that it waited for from running";
          finding.notes = {"a warp runs one side of a branch at a time, so this wait can never succeed"};
        } else if (event.kind == Reason::kOnOwnWarp) {
          finding.message = "a lane spins on another lane of its own warp, which may hang before Volta";
          finding.notes = {
              "it ends here because each lane makes progress by itself; `--model lockstep` shows what older "
              "GPUs do"};
        } else if (event.kind == Reason::kOnLaterBlock) {
          finding.message = "a block waits for one that starts after it";
          finding.notes = {
              "it ends here because both fit on the device at once; with a larger grid or a smaller GPU it "
              "hangs"};
          finding.help = {
              "launch it with `cudaLaunchCooperativeKernel`, which checks that all the blocks fit"};
          suggest_primitive(finding, "launch_resident");
        } else {
          finding.message = "a kernel waits for a kernel on another stream";
          finding.notes = {
              "it ends here because both fit on the device at once, but CUDA never promises to run two "
              "kernels together"};
          finding.help = {"order the two with `cudaStreamWaitEvent` instead"};
        }
        return finding;
      });
}

}  // namespace warpsan::check
