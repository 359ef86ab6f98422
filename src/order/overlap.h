// Programmatic dependent launch: a *dependent* launch may start before its *primaries* have ended.
// CUDA C++ Programming Guide, "Programmatic Dependent Launch and Synchronization"; PTX ISA, "griddepcontrol".
//
// A dependent launch has three pasts, each of which includes the one before:
//
// - At its start, it follows its ordinary predecessors, and what every block of each primary had waited for
//   when it gave its signal. This is the operation's `past`.
// - After `griddepcontrol.wait`, a thread follows the primaries too, and what they had waited for.
// - Later operations inherit its *whole past*, which is what it would have followed as an ordinary launch.
//
// The simulator still runs a dependent only after its primaries have ended, as a GPU may. So what they had
// waited for is known by then, and a primary that waits for its dependent hangs.
//
// One step errs towards order: a launch that has waited passes on its whole past, even if one of its own
// primaries never waited.
#pragma once

#include <memory>
#include <vector>

#include "order/clock.h"
#include "order/operation.h"

namespace warpsan::order {

// What lets a dependent start: that each block of the primary has triggered or exited, or only that each has
// started.
enum class Signal : u8 { kTrigger, kStart };

// What a launch followed at each stage. For a dependent launch, this grows until it has run.
struct Milestones {
  StreamClock past_at_start;
  StreamClock past_at_trigger;
  // It is a dependent launch of which no thread has waited, so its end says nothing of its primaries.
  bool ends_alone = false;
  Clock learnt;  // by such a launch's threads
};

struct Primary {
  Completion end;
  std::shared_ptr<const Milestones> milestones;
  Signal signal = Signal::kTrigger;

  const StreamClock& past_at_signal() const {
    return signal == Signal::kStart ? milestones->past_at_start : milestones->past_at_trigger;
  }
  // For work that cannot wait for the rest. It runs after the primary, but is not ordered after it.
  Completion signalled() const { return {end.position, past_at_signal()}; }
};

using Primaries = std::vector<Primary>;

struct Overlap {
  StreamClock whole_past;
  Primaries primaries;
  std::shared_ptr<Milestones> milestones;  // its own
};

// What the threads of a dependent launch have done about its primaries.
struct WaitRecord {
  bool has_waited = false;      // any of them
  bool triggers_early = false;  // some block has triggered, or ended, with no wait before that

  void add(WaitRecord other) {
    has_waited |= other.has_waited;
    triggers_early |= other.triggers_early;
  }
};

}  // namespace warpsan::order
