// Says why two accesses are unordered, from the synchronisation that their threads did execute, and what
// would order them. The first cause for which there is evidence is the one given.
#include <algorithm>

#include "check/cause/evidence.h"

namespace warpsan::check {
namespace {

void explain_streams(const Race& race, report::Finding& finding) {
  const Operation& first = race.earlier.owner->operation;
  const Operation& second = race.later.owner->operation;
  if (first.is_in_graph && second.is_in_graph && first.stream_name == second.stream_name) {
    finding.notes.push_back(
        fmt::format("no path in {} leads from one of these nodes to the other, so they may overlap or run in "
                    "either order",
                    first.stream_name));
    finding.help.emplace_back(
        "name one among the other's dependencies; in a capture, put both on one stream or make one wait for "
        "an event");
    return;
  }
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

// Whether the two are the halves of a statement such as `x += 1`.
bool are_one_update(const Evidence& evidence, Pc load, Pc store) {
  const lower::Op& read = *evidence.launch.op(load);
  const lower::Op& write = *evidence.launch.op(store);
  return read.code == lower::Code::kLoad && write.code == lower::Code::kStore && load < store &&
         read.offset == write.offset &&
         read.operands.sources[lower::kAddressLow] == write.operands.sources[lower::kAddressLow] &&
         evidence.line(load) == evidence.line(store);
}

bool explain_lost_update(const Evidence& evidence) {
  const Pc first = std::min(evidence.race.earlier.pc(), evidence.race.later.pc());
  const Pc second = std::max(evidence.race.earlier.pc(), evidence.race.later.pc());
  constexpr Pc kLongestStatement = 16;  // in operations
  bool is_update = are_one_update(evidence, first, second);
  for (Pc load = first - std::min(first, kLongestStatement); first == second && load < first; ++load) {
    is_update |= are_one_update(evidence, load, second);
  }
  if (!is_update) return false;
  evidence.note(
      "each thread reads the value, changes it and writes it back, so one update can overwrite another");
  evidence.help(
      "{}",
      evidence.access_at(second).element_bytes < 4
          ? "update the whole word with an atomic, such as `atomicOr`, or give each thread bytes of its own"
          : "make the update one atomic, such as `atomicAdd(&x, n)` for `x += n`");
  return true;
}

bool explain_rival_stores(const Evidence& evidence) {
  const Race& race = evidence.race;
  const bool are_both_stores = race.earlier.is_store() && race.later.is_store();
  if (!are_both_stores || !evidence.launch.program->same_source(race.earlier.pc(), race.later.pc()))
    return false;
  evidence.note(
      "several threads store to one address here; which value stays is not defined, and no barrier or fence "
      "changes that");
  evidence.help(
      "let one thread store, give each its own element, or combine the values with an atomic:\n"
      "if (threadIdx.x == 0) x = value;\n"
      "atomicMax(&x, value);  // or atomicMin, atomicAdd, atomicOr");
  return true;
}

}  // namespace

void explain_missing_order(const Race& race, report::Finding& finding) {
  if (race.relation() == Relation::kDevice) return explain_streams(race, finding);
  const Evidence evidence(race, finding);
  if (explain_weak_signal(evidence) || explain_lost_update(evidence) || explain_rival_stores(evidence))
    return;
  const bool is_half_atomic = race.earlier.is_atomic() != race.later.is_atomic();
  if (is_half_atomic) {
    evidence.note(
        "an atomic is safe only against other atomics; a plain access to the same bytes still needs "
        "ordering");
  }
  explain_missing_barrier(evidence);
  if (is_half_atomic && !(race.earlier.writes && race.later.writes)) {
    evidence.help("if any recent value will do, read it with `cuda::atomic_ref<T>::load()`");
  }
}

}  // namespace warpsan::check
