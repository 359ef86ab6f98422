#include "check/async/misuse.h"

#include <fmt/format.h>

#include "check/async/names.h"

namespace warpsan::check {
namespace {

using report::Kind;
using report::Severity;
using Misuse = machine::AsyncMisuse::Kind;

enum Fault : u32 {
  kEarlyUse,
  kLateUse,
  kEarlyArrival,
  kArrivalBeforeBytes,
  kEarlyBytes,
  kLateExpectation,
  kPartialProduct,
  kNarrowArrival,
  kPending,
  kUnstarted,
  kExited,
  kFromMachine
};

constexpr std::string_view kCountRange = "it has to be from 1 to 1048575";

void explain(const machine::AsyncMisuse& event, report::Finding& finding) {
  const std::string name = event.mbarrier ? mbarrier_name(*event.mbarrier) : "";
  switch (event.kind) {
    case Misuse::kUninitialised:
      finding.message = fmt::format("{} is used while it is not initialised", name);
      finding.notes = {
          "no `mbarrier.init` has run on it yet, or it has been invalidated or overwritten since"};
      finding.help = {"let one thread initialise it, and put a barrier of all its users after that"};
      break;
    case Misuse::kBadCount:
      finding.message = fmt::format("{} is given a count of {}", name, event.value);
      finding.notes = {std::string(kCountRange)};
      break;
    case Misuse::kTooManyArrivals:
      finding.message = fmt::format("{} gets more arrivals than its phase has room for", name);
      finding.notes = {
          fmt::format("this makes {}, with {} pending", counted(event.value, "arrival"), event.limit)};
      finding.help = {
          "initialise it with the number of arrivals in one phase, and arrive only once the phase before has "
          "ended"};
      break;
    case Misuse::kTooManyBytes:
      finding.message = fmt::format("{} has more bytes pending than it can count", name);
      finding.notes = {
          fmt::format("they come to {}, and the limit is {} either way", event.value, event.limit)};
      break;
    case Misuse::kCompletes:
      finding.message = fmt::format("a `noComplete` arrival ends the phase of {}", name);
      break;
    case Misuse::kArrivesTwice:
      finding.message = "threads arrive at the cluster's barrier again without having waited";
      finding.help = {"put `barrier.cluster.wait` between one arrival and the next"};
      break;
    case Misuse::kBadOperands:
      break;
  }
}

}  // namespace

report::Finding MisuseReport::finding_at(const Where& where, Kind kind, Severity severity,
                                         std::string message, std::string_view deed) const {
  report::Finding finding = launch_.finding(kind, severity, std::move(message));
  finding.sites = {launch_.site(where, fmt::format("{} by {}", deed, launch_.who(where)))};
  return finding;
}

void MisuseReport::machine_found(const machine::AsyncMisuse& event) const {
  add(kFromMachine + static_cast<u32>(event.kind), event.where, nullptr, [&] {
    if (event.kind == Misuse::kBadOperands) {
      const std::string work = work_name(&launch_.async_at(event.where.pc));
      return finding_at(event.where, Kind::kInvalidAccess, Severity::kError,
                        fmt::format("invalid {}: {}", work, event.problem), "issued");
    }
    report::Finding finding = finding_at(event.where, Kind::kBarrierMisuse, Severity::kError, "", "executed");
    explain(event, finding);
    return finding;
  });
}

void MisuseReport::early_use(const machine::ByteRange& mbarrier, const Where& use, const Where& set_up,
                             bool has_run) const {
  add(kEarlyUse, use, &set_up, [&] {
    report::Finding finding =
        finding_at(use, Kind::kBarrierMisuse, Severity::kError,
                   fmt::format("{} may be used before it is initialised", mbarrier_name(mbarrier)), "used");
    finding.sites.push_back(launch_.site(set_up, "initialised by " + launch_.who(set_up)));
    if (has_run) {
      finding.notes = {
          "a relaxed arrival lies between the two, and that does not make the initialisation visible"};
      finding.help = {"put `fence.mbarrier_init.release.cluster` after the initialisation"};
    } else {
      finding.notes = {"it came first in this run, but nothing makes these threads wait for it"};
      finding.help = {fmt::format("put `{}` between the two",
                                  use.block == set_up.block ? "__syncthreads()" : "cluster.sync()")};
    }
    return finding;
  });
}

void MisuseReport::late_use(const machine::ByteRange& mbarrier, const Where& use, const Where& end) const {
  add(kLateUse, use, &end, [&] {
    const bool is_reset = launch_.async_at(end.pc).kind == lower::Async::Kind::kInit;
    const std::string_view deed = is_reset ? "initialised again" : "invalidated";
    report::Finding finding =
        finding_at(end, Kind::kBarrierMisuse, Severity::kError,
                   fmt::format("{} may be {} while it is in use", mbarrier_name(mbarrier), deed), deed);
    finding.sites.push_back(launch_.site(use, "used by " + launch_.who(use)));
    finding.notes = {"the use came first in this run, but nothing waits for it"};
    const bool is_copy = launch_.op(use.pc)->code == lower::Code::kAsync && launch_.async_at(use.pc).copies();
    finding.help = {is_copy ? "wait for the phase that the copy ends with"
                            : fmt::format("put `{}` between the two",
                                          use.block == end.block ? "__syncthreads()" : "cluster.sync()")};
    return finding;
  });
}

void MisuseReport::early_arrival(const machine::ByteRange& mbarrier, const Where& where, u32 phase) const {
  add(kEarlyArrival, where, nullptr, [&] {
    report::Finding finding = finding_at(
        where, Kind::kBarrierMisuse, Severity::kNote,
        fmt::format("an arrival on {} may be counted for the phase before", mbarrier_name(mbarrier)),
        "arrival");
    finding.notes = {
        fmt::format("it counted for phase {} in this run, but nothing makes it wait for the end of phase {}",
                    phase, phase - 1)};
    return finding;
  });
}

void MisuseReport::arrival_before_bytes(const machine::ByteRange& mbarrier, const Where& where,
                                        u32 phase) const {
  add(kArrivalBeforeBytes, where, nullptr, [&] {
    report::Finding finding = finding_at(
        where, Kind::kBarrierMisuse, Severity::kError,
        fmt::format("{} may get more arrivals than its phase has room for", mbarrier_name(mbarrier)),
        "arrival");
    finding.notes = {
        fmt::format("phase {} has all its arrivals, but its copies may still be in flight, and nothing makes "
                    "this one wait for them",
                    phase - 1)};
    finding.help = {"wait for that phase, or for the threads that have, before arriving again"};
    return finding;
  });
}

void MisuseReport::early_bytes(const machine::ByteRange& mbarrier, const Where& where, u32 phase) const {
  add(kEarlyBytes, where, nullptr, [&] {
    report::Finding finding =
        finding_at(where, Kind::kBarrierMisuse, Severity::kError,
                   fmt::format("the bytes of a {} may be counted for an earlier phase of {}",
                               work_name(&launch_.async_at(where.pc)), mbarrier_name(mbarrier)),
                   "issued");
    finding.notes = {fmt::format(
        "they counted for phase {} in this run, but nothing makes the issue wait for the end of phase {}",
        phase, phase - 1)};
    finding.help = {
        "expect the bytes of all the copies of one phase, and issue those of the next only after a wait for "
        "it"};
    return finding;
  });
}

void MisuseReport::late_expectation(const machine::ByteRange& mbarrier, const Where& where) const {
  add(kLateExpectation, where, nullptr, [&] {
    report::Finding finding = finding_at(
        where, Kind::kBarrierMisuse, Severity::kError,
        fmt::format("a phase of {} may end before its bytes are expected", mbarrier_name(mbarrier)),
        "expected");
    finding.notes = {"no arrival of that phase has to wait for this, so the phase does not cover its copies"};
    finding.help = {"expect the bytes before an arrival, or with one: `mbarrier.arrive.expect_tx`"};
    return finding;
  });
}

void MisuseReport::narrow_arrival(const machine::ByteRange& mbarrier, const Where& where) const {
  add(kNarrowArrival, where, nullptr, [&] {
    report::Finding finding = finding_at(
        where, Kind::kBarrierMisuse, Severity::kNote,
        fmt::format("an arrival on {} in another block has only block scope", mbarrier_name(mbarrier)),
        "arrival");
    finding.notes = {
        "by the memory model it releases nothing to that block; production code relies on it all the same, "
        "so it is taken to give order"};
    finding.help = {"to make it right by the model, write `.release.cluster`"};
    return finding;
  });
}

void MisuseReport::pending_at_exit(const AsyncOp& async_op) const {
  add(kPending, async_op.where, nullptr, [&] {
    report::Finding finding =
        finding_at(async_op.where, Kind::kDataRace, Severity::kNote,
                   fmt::format("a block exits while a {} may still be reading its shared memory",
                               work_name(async_op.copy)),
                   "issued");
    finding.help = {async_op.mbarrier
                        ? "put `cluster.sync()` after the receiver's wait, before any block returns"
                        : fmt::format("end with {} and {}", commit_name(lower::Queue::kBulkCopies),
                                      wait_name(lower::Queue::kBulkCopies, 0, true))};
    return finding;
  });
}

void MisuseReport::lands_after_exit(const AsyncOp& async_op, const machine::Object& target, u64 owner) const {
  add(kExited, async_op.where, nullptr, [&] {
    report::Finding finding =
        finding_at(async_op.where, Kind::kInvalidAccess, Severity::kError,
                   fmt::format("a {} may write {} of another block after that block has exited",
                               work_name(async_op.copy), object_name(target, nullptr)),
                   "issued");
    finding.notes = {fmt::format("it belongs to {}, and nothing makes that block wait for its end",
                                 launch_.block_name(owner))};
    finding.help = {
        fmt::format("let that block wait on {} before it returns", mbarrier_name(*async_op.mbarrier))};
    return finding;
  });
}

void MisuseReport::partial_product(const Where& where, u32 absent) const {
  add(kPartialProduct, where, nullptr, [&] {
    report::Finding finding = finding_at(where, Kind::kBarrierMisuse, Severity::kError,
                                         "a `wgmma` is issued by only some warps of its warpgroup", "issued");
    finding.notes = {absent < launch_.warps()
                         ? fmt::format("warp {} has issued fewer by the end of the block", absent)
                         : fmt::format("a warpgroup has four warps, and the block has no warp {}", absent)};
    finding.help = {"let all 128 threads of the warpgroup issue the same products"};
    return finding;
  });
}

void MisuseReport::outside_lifetime(const Where& where, const machine::Object& object, u64 owner,
                                    bool is_early) const {
  add(is_early ? kUnstarted : kExited, where, nullptr, [&] {
    report::Finding finding =
        finding_at(where, Kind::kInvalidAccess, Severity::kError,
                   fmt::format("{} of another block may be accessed {}", object_name(object, nullptr),
                               is_early ? "before that block has started" : "after that block has exited"),
                   "accessed");
    finding.notes = {fmt::format(
        "it belongs to {}, and nothing {}", launch_.block_name(owner),
        is_early ? "makes this access wait for that block" : "makes that block wait for this access")};
    finding.help = {is_early
                        ? "put `cluster.sync()` before the first access to a peer"
                        : "put `cluster.sync()` after the last access to a peer, before any block returns"};
    return finding;
  });
}

}  // namespace warpsan::check
