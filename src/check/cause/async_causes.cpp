#include "check/cause/async_causes.h"

#include <fmt/format.h>

#include "check/async/names.h"
#include "check/words.h"

namespace warpsan::check {
namespace {

using lower::kNone;
using lower::Queue;

std::string wait_on_line(const Words& words, Pc pc) {
  return fmt::format("{} on {}", wait_name(words.launch.async_at(pc)), words.line(pc));
}

// Work in a group that no wait of its issuer has covered.
struct Unwaited {
  Queue queue = Queue::kCopies;
  std::string work;
  std::string issuer;
  Pc issue = 0;
  AsyncOp::MissedWait missed;
  bool is_own = false;  // the access is the issuer's
  bool needs_source_only = false;
};

Pc next_wait(const lower::Program& program, const Unwaited& work) {
  Pc first = kNone;
  for (const lower::Async& op : program.async) {
    if (op.kind != lower::Async::Kind::kWait || op.queue != work.queue || op.pc == kNone ||
        !program.leads_to(work.issue, op.pc))
      continue;
    // In a loop, those further down come before those of the next pass.
    if (first == kNone || op.pc - work.issue < first - work.issue) first = op.pc;
  }
  return first;
}

void explain_unwaited(const Words& words, const Unwaited& work) {
  const auto wait_leaving = [&](u32 pending) {
    return wait_name(work.queue, pending, work.needs_source_only);
  };
  const Pc wait = next_wait(*words.launch.program, work);
  if (!work.is_own && work.missed.pc == kNone && work.issue < wait && wait < words.near) {
    words.note("{} has yet to reach the {}, and nothing makes this thread wait for that", work.issuer,
               wait_on_line(words, wait));
    return words.help("put a barrier between that wait and {}", words.line(words.near));
  }
  if (work.missed.pc != kNone && work.missed.commits_since == 0) {
    words.note("the {} covers only committed groups, and the {} had not been committed",
               wait_on_line(words, work.missed.pc), work.work);
    return words.help("put {} between {} and that wait", commit_name(work.queue), words.line(work.issue));
  }
  if (work.missed.pc != kNone) {
    const u32 newer = work.missed.commits_since - 1;
    words.note("the {} lets the {}'s group stay in flight, since {} been committed after it",
               wait_on_line(words, work.missed.pc), work.work,
               newer == 0 ? "no group had" : fmt::format("only {} had", counted(newer, "group")));
    words.help("{} would cover it{}", wait_leaving(newer),
               work.is_own ? "" : ", if a barrier or an arrival follows it");
    return words.help("if more groups were meant to follow it, a {} is missing", commit_name(work.queue));
  }
  words.note("{} has not waited since it issued the {}{}", work.issuer, work.work,
             work.is_own ? "" : "; a barrier does not wait for it, and nor does another thread's wait");
  const std::string_view then = work.is_own ? "" : ", and the barrier or arrival after the wait";
  if (wait != kNone)
    return words.help("the {} comes too late; have a wait that covers it before {}{}",
                      wait_on_line(words, wait), words.line(words.near), then);
  words.help("put {} and {} before {}{}", commit_name(work.queue), wait_leaving(0), words.line(words.near),
             then);
}

void explain_unpassed(const Words& words, Pc wait, const std::string& issuer) {
  words.note("the {} ends it only for {}, and nothing orders this thread after that wait",
             wait_on_line(words, wait), issuer);
  words.help("put the barrier, or the arrival that lets this thread go on, after the wait on {}",
             words.line(wait));
}

bool is_same_thread(const Where& a, const Where& b) {
  return a.block == b.block && a.warp == b.warp && (a.lanes & b.lanes) != 0;
}

Unwaited unwaited_product(const LaunchInfo& launch, const Groups::Products::Issue& issue,
                          const Groups::Products& products) {
  Unwaited work{.queue = Queue::kProducts,
                .work = "`wgmma`",
                .issuer = launch.who(issue.where),
                .issue = issue.where.pc};
  if (products.commits_at_last_wait + (products.had_uncommitted_at_last_wait ? 1 : 0) > issue.group)
    work.missed = {products.last_wait, products.commits_at_last_wait - issue.group};
  return work;
}

void explain_product(const Words& words, const Race& race) {
  const AsyncOp& async_op = *race.earlier.async_op;
  const Groups::Products& products =
      race.async->groups[async_op.where.block_slot].products(async_op.where.warp);
  if (products.ended > async_op.ticket) return explain_unpassed(words, products.last_wait, "its warpgroup");
  Unwaited work = unwaited_product(words.launch, {async_op.where, async_op.ticket}, products);
  work.is_own =
      race.later.where().block == async_op.where.block &&
      race.later.where().warp / lower::kWarpsInWarpgroup == async_op.where.warp / lower::kWarpsInWarpgroup;
  explain_unwaited(words, work);
}

void explain_grouped_copy(const Words& words, const Race& race) {
  const AsyncOp& async_op = *race.earlier.async_op;
  const LaneMask issuers = async_op.issuers(first_lane(race.earlier.where().lanes));
  const LaneMask unwaited = issuers & ~nonzero_lanes(race.earlier.writes ? async_op.ended : async_op.freed);
  const std::string issuer = words.launch.who(async_op.where.with_lanes(unwaited != 0 ? unwaited : issuers));
  if (unwaited == 0)
    return explain_unpassed(words, race.earlier.writes ? async_op.target_wait : async_op.source_wait, issuer);
  if ((unwaited & ~nonzero_lanes(async_op.freed)) == 0) {
    words.note("the {} frees only its source", wait_on_line(words, async_op.source_wait));
    return words.help("wait without `.read` before its target is used");
  }
  const auto arrives_for_copies = [](const lower::Async& op) {
    return op.kind == lower::Async::Kind::kArriveForCopies;
  };
  if (async_op.is_small_copy() && std::ranges::any_of(words.launch.program->async, arrives_for_copies)) {
    words.help(
        "if an mbarrier is to cover it, let its issuer run `cp.async.mbarrier.arrive` after {}, and wait for "
        "that phase before {}",
        words.line(async_op.where.pc), words.line(words.near));
  }
  explain_unwaited(words, {.queue = async_op.copy->queue,
                           .work = work_name(async_op.copy),
                           .issuer = issuer,
                           .issue = async_op.where.pc,
                           .missed = async_op.missed,
                           .is_own = is_same_thread(async_op.where.with_lanes(unwaited), race.later.where()),
                           .needs_source_only = async_op.copy->is_bulk() && !race.earlier.writes});
}

const Mbarriers::Use* last_wait(const Mbarriers::State& state, const Where& thread) {
  const auto wait = std::ranges::find_if(state.uses, [&](const Mbarriers::Use& use) {
    return use.is_wait && is_same_thread(use.moment.where, thread);
  });
  return wait != state.uses.end() ? &*wait : nullptr;
}

// Returns whether the earlier access may have been meant to follow the copy, and came behind a stale wait.
bool explain_stale_wait(const Words& words, const Mbarriers& mbarriers, const Race& race) {
  const std::optional<machine::ByteRange>& place = race.later.async_op->mbarrier;
  const Mbarriers::Use* const wait =
      place ? last_wait(mbarriers.state_of(*place), race.earlier.where()) : nullptr;
  if (wait == nullptr || !wait->is_stale) return false;
  const u32 phase = mbarriers.state_of(*place).ended;
  words.note(
      "it ends with phase {} of {}, counted from 0; the other thread's wait on {} was for parity {}, and "
      "passed on a phase that had ended before",
      phase, mbarrier_name(*place), words.line(wait->moment.where.pc), wait->parity);
  words.help("wait for parity {} there, flipping the parity each time that this mbarrier is used", phase % 2);
  return true;
}

void explain_mbarrier_copy(const Words& words, const Mbarriers& mbarriers, const Race& race) {
  const AsyncOp& async_op = *race.earlier.async_op;
  const std::string name = mbarrier_name(*async_op.mbarrier);
  // Its mbarrier may have gone with its block, or have been set up again.
  if (async_op.block->is_finished || async_op.ticket < mbarriers.state_of(*async_op.mbarrier).base)
    return words.note("it ends on {}, and no wait on that comes before this access", name);
  const Mbarriers::State& state = mbarriers.state_of(*async_op.mbarrier);
  const u32 phase = async_op.ticket - state.base;
  words.note("it ends with phase {} of {}, counted from 0, which a wait for parity {} would cover", phase,
             name, phase % 2);
  const Mbarriers::Use* const wait = last_wait(state, race.later.where());
  if (wait == nullptr) {
    words.note("this thread has not waited on that mbarrier, nor for a thread that has");
    return words.help("wait on it before {}, or for an arrival by the threads that have",
                      words.line(words.near));
  }
  const std::string line = words.line(wait->moment.where.pc);
  if (!wait->has_passed) {
    words.note("its last test of that mbarrier, on {}, failed", line);
    return words.help("repeat the test until it succeeds");
  }
  if (wait->phases > phase) {
    words.note("its last wait, on {}, is relaxed, so it orders no other access", line);
    return words.help("make it an acquire, or put a fence after it");
  }
  words.note("its last wait, on {}, was for parity {}, and so could return {}", line, wait->parity,
             wait->phases == 0 ? "at once" : fmt::format("as soon as phase {} had ended", wait->phases - 1));
  words.help("wait for each phase in turn, flipping the parity each time that this mbarrier is used");
}

void explain_early_issue(const Words& words, const Mbarriers& mbarriers, const Race& race) {
  const Party& earlier = race.earlier;
  const std::string work = work_name(race.later.async_op->copy);
  const std::string access =
      fmt::format("the {} on {}", type_name(*earlier.access), words.line(earlier.where().pc));
  if (explain_stale_wait(words, mbarriers, race)) return;
  words.note("a {} may begin as soon as it is issued, and nothing makes its issuer wait for {}", work,
             access);
  const std::optional<Moment> arrival = mbarriers.last_arrival(earlier.where());
  if (!arrival) return words.help("put a barrier between {} and the {}", access, work);
  const std::string line = words.line(arrival->where.pc);
  if (arrival->time < earlier.stamp.time) {
    words.note("that thread's last arrival, on {}, came before its access", line);
    return words.help("arrive only after {}, and wait for that arrival before the {} is issued", access,
                      work);
  }
  words.help("wait for the phase of the arrival on {} before the {} is issued", line, work);
}

}  // namespace

void explain_unordered(const LaunchInfo& launch, const Mbarriers& mbarriers, const Race& race,
                       report::Finding& finding) {
  const Words words{launch, race.later.where().pc, finding};
  const AsyncOp* const async_op = race.earlier.async_op;
  if (async_op == nullptr) return explain_early_issue(words, mbarriers, race);
  if (async_op == race.later.async_op)
    return words.note("two lanes of one `cp.async` have the same target, and nothing says whose bytes stay");
  const Stamp issue = async_op->issue_stamp(first_lane(race.earlier.where().lanes));
  if (race.earlier.writes && !race.later.writes &&
      !viewer_at(*race.order, race.later.where()).follows(*async_op->block, issue)) {
    words.note("nothing orders the read even with the issue of the {}", work_name(async_op->copy));
    words.help(
        "if the read is meant to get the bytes from before, put a barrier or an arrival after {}, and wait "
        "for it before the next {}",
        words.line(words.near), work_name(async_op->copy));
  }
  if (async_op->copy == nullptr) return explain_product(words, race);
  async_op->mbarrier ? explain_mbarrier_copy(words, mbarriers, race) : explain_grouped_copy(words, race);
}

void explain_pending_product(const LaunchInfo& launch, const Groups::Products::Issue& issue,
                             const Groups::Products& products, Pc near, report::Finding& finding) {
  Unwaited work = unwaited_product(launch, issue, products);
  work.is_own = true;
  explain_unwaited({launch, near, finding}, work);
}

}  // namespace warpsan::check
