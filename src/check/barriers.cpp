#include "check/barriers.h"

#include <fmt/format.h>

#include "check/vocabulary.h"

namespace warpsan::check {
namespace {

using report::Kind;
using report::Severity;

enum Fault : u32 { kSplit, kOperands, kSites, kTwice, kMixed, kCounts, kWentRound, kExited, kUnmatched };

constexpr std::string_view kHoistHelp =
    "move the barrier out of the branch, and keep only the work inside:\n"
    "if (active) { ... }\n"
    "__syncthreads();\n"
    "if (active) { ... }";

}  // namespace

void BarrierChecker::block_started(u32 block_slot) {
  if (block_slot == blocks_.size()) blocks_.emplace_back();
  for (Barrier& barrier : blocks_[block_slot]) {
    barrier.current.clear();
    barrier.previous.clear();
    barrier.warps = 0;
  }
}

void BarrierChecker::block_finished(u32 block_slot) {
  for (const Barrier& barrier : blocks_[block_slot]) {
    if (barrier.current.empty()) continue;
    const Where& where = barrier.current[0].where;
    findings_.add({Checker::kBarrier, launch_.op(where.pc), nullptr, kUnmatched}, 1, [&] {
      report::Finding finding =
          launch_.finding(Kind::kBarrierMisuse, Severity::kNote,
                          "the block ended with a `bar.arrive` that nothing waited for");
      finding.sites = {launch_.site(where, fmt::format("{} arrived here", launch_.who(where)))};
      return finding;
    });
  }
}

void BarrierChecker::split(const Where& where, LaneMask absent) {
  findings_.add({Checker::kBarrier, launch_.op(where.pc), nullptr, kSplit}, lane_count(where.lanes), [&] {
    report::Finding finding =
        launch_.finding(Kind::kBarrierDivergence, Severity::kError,
                        fmt::format("{} is executed by only part of a warp", launch_.call_at(where.pc)));
    finding.sites = {launch_.site(
        where, fmt::format("reached by {}, without {}", launch_.who(where), lanes_name(absent)))};
    finding.notes = {
        "before Volta a barrier counts whole warps, so the lanes on the other side of the branch are taken "
        "to have arrived, and go on unsynchronised"};
    finding.help = {std::string(kHoistHelp)};
    return finding;
  });
}

bool BarrierChecker::check_operands(const machine::BarrierArrival& event) {
  const u32 most = launch_.warps() * kWarpSize;
  const bool has_bad_count =
      event.barrier.has_count && (event.count == 0 || event.count % kWarpSize != 0 || event.count > most);
  if (event.id < machine::kBarrierCount && !has_bad_count) return true;
  findings_.add({Checker::kBarrier, launch_.op(event.where.pc), nullptr, kOperands}, 1, [&] {
    std::string message = fmt::format("there is no barrier {}: the ids are 0 to 15", event.id);
    if (has_bad_count)
      message = fmt::format("barrier {} is given a count of {}", event.id, counted(event.count, "thread"));
    report::Finding finding = launch_.finding(Kind::kBarrierMisuse, Severity::kError, message);
    finding.sites = {launch_.site(event.where, fmt::format("executed by {}", launch_.who(event.where)))};
    if (has_bad_count) {
      finding.notes = {
          fmt::format("a barrier counts whole warps, so its count has to be a multiple of 32, from 32 to the "
                      "{} of this block",
                      most)};
      finding.help = {"pass 32 times the number of warps that take part"};
    }
    return finding;
  });
  return false;
}

void BarrierChecker::check_sites(const Where& first, const Where& second) {
  if (first.pc == second.pc || launch_.program->same_source(first.pc, second.pc)) return;
  findings_.add(
      {Checker::kBarrier, launch_.op(first.pc), launch_.op(second.pc), kSites}, lane_count(second.lanes),
      [&] {
        report::Finding finding = launch_.finding(Kind::kBarrierDivergence, Severity::kError,
                                                  fmt::format("threads of one {} wait at different barriers",
                                                              first.warp == second.warp ? "warp" : "block"));
        finding.sites = {launch_.site(first, fmt::format("reached by {}", launch_.who(first))),
                         launch_.site(second, fmt::format("reached by {} instead", launch_.who(second)))};
        finding.notes = {fmt::format(
            "all threads have to execute the same {}; two different ones may hang, or release each "
            "other before the work that they guard is done",
            launch_.call_at(first.pc))};
        finding.help = {std::string(kHoistHelp)};
        return finding;
      });
}

void BarrierChecker::report_counts(const Arrival& arrival, const Arrival& other, u32 id) {
  findings_.add(
      {Checker::kBarrier, launch_.op(arrival.where.pc), launch_.op(other.where.pc), kCounts}, 1, [&] {
        report::Finding finding =
            launch_.finding(Kind::kBarrierMisuse, Severity::kError,
                            fmt::format("barrier {} is used with two different counts at once", id));
        for (const Arrival* each : {&arrival, &other}) {
          finding.sites.push_back(launch_.site(
              each->where,
              fmt::format("{} expects {}", launch_.who(each->where), counted(each->threads, "thread"))));
        }
        finding.notes = {
            "nothing makes one use end before the other begins, so a warp can be counted for the wrong one"};
        if (id == 0) finding.notes.emplace_back("`__syncthreads()` is barrier 0");
        finding.help = {
            "give each group of warps a barrier id of its own, from 1 to 15, such as the group's number plus "
            "1"};
        if (std::min(arrival.threads, other.threads) == kWarpSize)
          finding.help.emplace_back("for a single warp, `__syncwarp()` needs no id");
        return finding;
      });
}

void BarrierChecker::check_against_phase(const Arrival& arrival, const Barrier& barrier, u32 id) {
  const Arrival& first = barrier.current[0];
  const auto report = [&](Fault fault, const Arrival& other, std::string_view problem) {
    findings_.add(
        {Checker::kBarrier, launch_.op(arrival.where.pc), launch_.op(other.where.pc), fault}, 1, [&] {
          report::Finding finding = launch_.finding(Kind::kBarrierMisuse, Severity::kError,
                                                    fmt::format("barrier {} {}", id, problem));
          finding.sites = {
              launch_.site(arrival.where, fmt::format("{} arrives here", launch_.who(arrival.where))),
              launch_.site(other.where, fmt::format("{} has arrived here", launch_.who(other.where)))};
          return finding;
        });
  };
  if (arrival.threads != first.threads) return report_counts(arrival, first, id);
  if (has_lane(barrier.warps, arrival.where.warp)) {
    const auto own = std::ranges::find(barrier.current, arrival.where.warp,
                                       [](const Arrival& each) { return each.where.warp; });
    report(kTwice, *own, "counts one warp twice in one phase");
  }
  const bool must_agree = arrival.barrier.aligned && first.barrier.aligned && id == 0 &&
                          !arrival.barrier.has_count && !first.barrier.has_count;
  if (must_agree) {
    check_sites(first.where, arrival.where);
  } else if (arrival.barrier.reduces() != first.barrier.reduces()) {
    report(kMixed, first, "is used with and without a reduction in one phase");
  }
}

void BarrierChecker::check_against_previous_phase(const Arrival& arrival, const Barrier& barrier, u32 id,
                                                  const BlockOrder& order) {
  if (barrier.previous.empty() || barrier.previous[0].threads == arrival.threads) return;
  for (const Arrival& earlier : barrier.previous) {
    const Stamp stamp{earlier.time, earlier.where.first_thread()};
    if (!viewer_at(order, arrival.where).follows(order.record(), stamp) &&
        earlier.where.warp != arrival.where.warp) {
      return report_counts(arrival, earlier, id);
    }
  }
}

void BarrierChecker::arrived(const machine::BarrierArrival& event, const BlockOrder& order) {
  const auto where_is = [&](machine::BarrierPart part) {
    Where where = event.where.with_lanes(part.lanes);
    where.pc = part.pc;
    return where;
  };
  for (const machine::BarrierPart part : event.parts.subspan(1)) {
    if (event.barrier.aligned) check_sites(where_is(event.parts[0]), where_is(part));
  }
  const bool is_valid = check_operands(event);
  Barrier& barrier = blocks_[event.where.block_slot][event.id % machine::kBarrierCount];
  const Arrival arrival{where_is(event.parts[0]), event.barrier,
                        event.barrier.has_count ? event.count : launch_.warps() * kWarpSize,
                        order.warp(event.where.warp).time};
  if (is_valid && !barrier.current.empty()) check_against_phase(arrival, barrier, event.id);
  if (is_valid) check_against_previous_phase(arrival, barrier, event.id, order);
  barrier.current.push_back(arrival);
  barrier.warps |= 1U << event.where.warp;
}

void BarrierChecker::report_departure(const Departure& departure, const Where& waiting, bool went_round) {
  Where at = departure.where;
  if (went_round) at.pc = departure.last_access;
  const Findings::Key key{Checker::kBarrier, launch_.op(waiting.pc), went_round ? launch_.op(at.pc) : nullptr,
                          went_round ? kWentRound : kExited};
  findings_.add(key, lane_count(at.lanes), [&] {
    const std::string call = launch_.call_at(waiting.pc);
    report::Finding finding = launch_.finding(
        Kind::kBarrierDivergence, went_round ? Severity::kError : Severity::kNote,
        fmt::format(fmt::runtime(went_round ? "some threads go round a {} that the others wait at"
                                            : "some threads exit without reaching a {}"),
                    call));
    finding.sites = {launch_.site(
        waiting, fmt::format("reached by {}, but never by {}", launch_.who(waiting), launch_.who(at)))};
    if (!went_round) {
      finding.notes = {
          "hardware does not wait for threads that have exited, so this works; the programming guide does "
          "not promise it"};
      return finding;
    }
    finding.sites.push_back(
        launch_.site(at, fmt::format("{} went on here without waiting", launch_.who(at))));
    finding.notes = {
        "every thread of the block has to reach the barrier; those that skip it run ahead unsynchronised, "
        "and if they come to another barrier the block can hang"};
    finding.help = {std::string(kHoistHelp)};
    return finding;
  });
}

void BarrierChecker::completed(u32 block_slot, u32 id) {
  Barrier& barrier = blocks_[block_slot][id];
  const Arrival& first = barrier.current[0];
  for (Departure& departure : departures_.of_block(block_slot)) {
    if (first.barrier.has_count || departure.judged_at == first.where.pc) continue;
    const bool is_first_missed = std::exchange(departure.judged_at, first.where.pc) == lower::kNone;
    const bool went_round = !departure.is_reported && departures_.went_round(departure, first.where.pc);
    departure.is_reported |= went_round;
    if (went_round || is_first_missed) report_departure(departure, first.where, went_round);
  }
  std::swap(barrier.previous, barrier.current);
  barrier.current.clear();
  barrier.warps = 0;
}

}  // namespace warpsan::check
