// Shows asynchronous work to the probes of the loops that it is in: see probe.h.
#include "machine/async/async_step.h"

namespace warpsan::machine {
namespace {

template <typename Visit>
void for_each_word(const ByteRange& range, const Visit& visit) {
  const auto* const words = reinterpret_cast<const u32*>(range.region->data);
  for (u32 word = range.begin / 4; 4 * word < range.end; ++word) visit(words + word);
}

// Those who wait for these watch no word, or see counts that no word has.
bool is_hidden_from_probes(const Async& op) {
  using enum Async::Kind;
  if (op.is_tmem()) return !op.tmem.is_fence() && !op.tmem.is_wait();
  return op.kind == kClusterArrive || op.kind == kInit || op.kind == kInvalidate || op.kind == kReplace ||
         op.kind == kCancel || op.sets_registers() ||
         (op.kind == kCommit && op.queue == lower::Queue::kProducts);
}

}  // namespace

void prepare_probes(const AsyncStep& at) {
  drop_departed_probes(at.step);
  if (is_hidden_from_probes(at.op)) drop_probes(at.step.cta, at.step.warp, at.lanes);
}

void show_probes_copy(const AsyncStep& at, const IssueEvent& event) {
  const bool only_copies = !at.op.reduces() && at.op.kind != Async::Kind::kStore;
  for (Probe& probe : at.step.warp.probes) {
    if ((probe.lanes() & at.lanes) == 0) continue;
    const auto show_source = [&](const ByteRange& range) {
      for_each_word(range, [&](const u32* word) { probe.copied_from(word, *range.region); });
    };
    if (event.tensor_map) show_source(*event.tensor_map);
    for (const ByteRange& range : event.reads) show_source(range);
    for (const ByteRange& range : event.writes) {
      for_each_word(
          range, [&](const u32* word) { only_copies ? probe.copied_to(word) : probe.accumulated_in(word); });
    }
  }
}

void show_probes_signal(const AsyncStep& at, const u32* phase) {
  for (Probe& probe : at.step.warp.probes) {
    if ((probe.lanes() & at.lanes) == 0) continue;
    probe.accumulated_in(phase);
    probe.cooperates = true;
  }
}

}  // namespace warpsan::machine
