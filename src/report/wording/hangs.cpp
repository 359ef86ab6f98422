// Hangs, and waits that ended only by luck.
#include "report/wording/draft.h"
#include "report/wording/host_waits.h"
#include "report/wording/tmem.h"

namespace warpsan::report {
namespace {

using machine::Wait;

std::string state_of(const Draft& draft, const Wait& wait) {
  switch (wait.kind) {
    case Wait::Kind::kSpin:
      if (wait.object == nullptr) return "looping";
      if (wait.mbarrier != nullptr) {
        return fmt::format("waiting for phase {} (parity {}) of {}", wait.mbarrier->phase,
                           wait.mbarrier->phase % 2, mbarrier_name(location_of(wait)));
      }
      return fmt::format("spinning on {}, which stays {}", draft.location(location_of(wait)),
                         static_cast<s32>(wait.value));
    case Wait::Kind::kWarpgroup:
      return "waiting for the other warps of its warpgroup";
    case Wait::Kind::kRegisters:
      return fmt::format("waiting to have {} registers each", wait.value);
    case Wait::Kind::kColumns:
      return fmt::format("waiting for {} of tensor memory", counted(wait.value, "column"));
    case Wait::Kind::kPeer:
      return "waiting for the other block of its pair";
    case Wait::Kind::kBarrier:
    case Wait::Kind::kCluster:
      return fmt::format("waiting, with {} of {} threads arrived", wait.arrived, wait.expected);
    case Wait::Kind::kCollective:
      return "waiting for " + lanes_name(wait.missing);
    case Wait::Kind::kJoin:
      return "held here until the other lanes catch up";
    case Wait::Kind::kStarved:
      break;
  }
  return "never given a turn";
}

std::string awaited_by(const Draft& draft, const Wait& wait) {
  switch (wait.kind) {
    case Wait::Kind::kSpin:
      if (wait.object == nullptr) return "its loop to end";
      return (wait.mbarrier != nullptr ? "the mbarrier " : "a change to ") +
             draft.location(location_of(wait));
    case Wait::Kind::kBarrier:
      return fmt::format("barrier {}", wait.barrier);
    case Wait::Kind::kCollective:
      return lanes_name(wait.missing);
    case Wait::Kind::kCluster:
      return "the cluster's barrier";
    case Wait::Kind::kWarpgroup:
      return "the rest of its warpgroup";
    case Wait::Kind::kRegisters:
      return "registers from its block's pool";
    case Wait::Kind::kColumns:
      return "tensor memory to be freed";
    case Wait::Kind::kPeer:
      return "the other block of its pair";
    case Wait::Kind::kJoin:
      return "the other lanes of its warp";
    case Wait::Kind::kStarved:
      break;
  }
  return "a turn to run";
}

struct HangWording {
  Draft& draft;
  const fault::Hang& hang;

  const Wait& spin() const { return hang.groups[0].example; }
  std::string word_read_by(const Wait& wait) const { return draft.location(location_of(wait)); }

  void word(const cause::HoistedLoad& cause) const {
    draft.headline("a spin loop never ends, because the compiler moved its read out of the loop");
    draft.note(
        "the variable is neither atomic nor `volatile`, so the compiler assumes that no other thread changes "
        "it: it reads it once, and what is left of the loop is a jump to itself");
    if (draft.line(cause.load) != draft.line(spin().where.pc))
      draft.site({.pc = cause.load}, "read only once, before the loop");
  }

  void word(const cause::StarvedLanes& cause) const {
    if (cause.holds_lock) {
      draft.headline("a spin lock freezes its warp: the lane that holds it waits for the lanes that want it");
    } else {
      draft.headline("lanes spin while the lanes of their own warp that could end the wait cannot run");
    }
    draft.note(
        "before Volta the 32 lanes of a warp execute one instruction at a time, together; when they disagree "
        "at a branch or a loop's test, one group runs while the other waits, until all are at the point "
        "where their ways meet again");
    draft.note("the spinning lanes never get there, so {} never {} on", lanes_name(cause.lanes),
               lane_count(cause.lanes) == 1 ? "goes" : "go");
  }

  void word(const cause::EndlessLoop& /*cause*/) const {
    draft.headline("a loop never ends");
    draft.note("it comes back to its start with the same values in all that its exits depend on");
  }

  void word(const cause::LockCycle& cause) const {
    draft.headline("threads each hold a lock, and wait for one that another of them holds");
    constexpr size_t kMostShown = 4;
    for (const cause::LockCycle::Link& link :
         std::span(cause.links).first(std::min(cause.links.size(), kMostShown)))
      draft.note("{} wants {}, which {} holds", draft.who(link.spin.where), word_read_by(link.spin),
                 draft.who(link.holder));
  }

  void word(const cause::BlocksDoNotFit& cause) const {
    draft.headline("resident blocks spin, and the blocks that have not started cannot start until they end");
    draft.note(
        "{} {} on the device, which holds {} of this kernel, and {} more cannot start; a block keeps its "
        "place until it ends, so only those could change {}",
        counted(cause.resident, "block"), cause.resident == 1 ? "is" : "are", cause.capacity, cause.unstarted,
        word_read_by(spin()));
    if (cause.registers == 0) return;
    draft.note(
        "its {} registers for each thread are what limits it; ask the occupancy calls about this very "
        "kernel, or "
        "make room with the second argument of `__launch_bounds__`",
        cause.registers);
  }

  void word(const cause::TooFewRegisters& cause) const { word_too_few_registers(draft, cause.wait); }

  void word(const cause::StuckAllocation& cause) const { word_stuck_allocation(draft, cause.wait); }

  void word(const cause::NoWriterLeft& cause) const {
    draft.headline("threads wait for {} to change, and no thread is left that could change it",
                   word_read_by(spin()));
    const u64 ended = cause.ended_blocks;
    draft.note("{}every other thread has exited or is waiting as shown",
               ended == 0 ? ""
                          : fmt::format("{} of the {} blocks {} ended; ", ended, draft.launch->grid.volume(),
                                        ended == 1 ? "has" : "have"));
    if (!cause.holder) return;
    draft.note("{} took {} on {}, and has not given it back", draft.who(*cause.holder), word_read_by(spin()),
               draft.line(cause.holder->pc));
  }

  void word(const cause::MissingThreads& cause) const {
    const Wait& wait = cause.wait;
    if (wait.kind == Wait::Kind::kCollective) {
      draft.headline("{} waits for ever for lanes that its mask names", draft.call(wait.where.pc));
      draft.note(
          "the mask is {:#010x}, and a collective goes on only when every live lane of it has executed one "
          "of the same kind with the same mask; {} cannot, being blocked as shown",
          wait.named, lanes_name(wait.missing));
    } else if (wait.kind == Wait::Kind::kWarpgroup) {
      draft.headline("a `wgmma` never ends, because only some warps of its warpgroup issue it");
    } else if (wait.kind == Wait::Kind::kCluster) {
      draft.headline("the cluster's barrier can never fill");
      draft.note("it needs all {} live threads of the cluster, and has {}", wait.expected, wait.arrived);
    } else {
      draft.headline("barrier {} can never fill", wait.barrier);
      draft.note("it needs {} threads and has {}; {}", wait.expected, wait.arrived,
                 hang.groups.size() > 1 ? "the others wait elsewhere, as shown" : "the others have exited");
      if (draft.launch->op(wait.where.pc)->as<lower::Barrier>().has_count)
        draft.note(
            "unlike `__syncthreads()`, a barrier with a count goes on waiting for warps that have exited");
    }
  }

  void word(const cause::StuckMbarriers& cause) const { word_stuck_mbarriers(draft, cause); }
};

}  // namespace

void word(Draft& draft, const fault::Hang& hang) {
  for (const auto& [example, threads] : hang.groups) {
    const u64 others = threads - lane_count(example.where.lanes);
    draft.site(example.where, "{}{}: {}", draft.who(example.where),
               others == 0 ? "" : " and " + counted(others, "more thread"), state_of(draft, example));
  }
  for (const auto& [wait, group, waits_for] : hang.waiters) {
    draft.finding.waiters.push_back({draft.launch->grid.position_of(wait.where.block), wait.where.warp,
                                     wait.where.lanes, group, awaited_by(draft, wait), waits_for});
  }
  const HangWording wording{draft, hang};
  std::visit([&](const auto& cause) { wording.word(cause); }, hang.cause);
  const Wait& first = hang.groups[0].example;
  const bool is_about_a_word = first.kind == Wait::Kind::kSpin && first.object != nullptr &&
                               !std::holds_alternative<cause::StuckMbarriers>(hang.cause);
  if (is_about_a_word) draft.note_allocation(*first.object);
  for (const std::string& note : notes_on(hang.host)) draft.note("{}", note);
}

void word(Draft& draft, const machine::FragileWait& wait) {
  draft.site(wait.where, "{} waited here", draft.who(wait.where));
  switch (wait.kind) {
    case machine::FragileWait::Kind::kOnOwnWarp:
      if (draft.launch->is_lockstep) {
        draft.headline("a bounded spin ran out while it kept the lanes that it waited for from running");
        return draft.note("a warp runs one side of a branch at a time, so this wait can never succeed");
      }
      draft.finding.is_advisory = true;  // the program cannot run on such a GPU
      draft.headline("a lane spins on another lane of its own warp, which may hang before Volta");
      return draft.note(
          "it ends here because each lane makes progress by itself; `--model lockstep` shows what older GPUs "
          "do");
    case machine::FragileWait::Kind::kOnLaterBlock:
      draft.headline("a block waits for one that starts after it");
      return draft.note(
          "it ends here because both fit on the device at once; with a larger grid or a smaller GPU it "
          "hangs");
    case machine::FragileWait::Kind::kOnOtherLaunch:
      draft.headline("a kernel waits for a kernel on another stream");
      return draft.note(
          "it ends here because both fit on the device at once, but CUDA never promises to run two kernels "
          "together");
  }
}

}  // namespace warpsan::report
