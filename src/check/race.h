// A race: two conflicting accesses that nothing orders, whichever agents made them.
#pragma once

#include "check/finding_key.h"
#include "check/vocabulary.h"
#include "report/diagnosis/conflict.h"

namespace warpsan::check {

struct AsyncState;

using report::Conflict;
using report::Relation;

// The one table of severities.
bool is_error(Conflict conflict);

// It points into the checkers' state, and so is valid only until the next event.
struct Race {
  Party earlier;
  Party later;
  Conflict conflict = Conflict::kOrdinary;
  const machine::Region* region = nullptr;
  u32 offset = 0;
  // Of the later side. It may be null if the two belong to different operations.
  const BlockOrder* order = nullptr;
  // It may be null if neither side is an asynchronous operation.
  const AsyncState* async = nullptr;

  Relation relation() const;
  // Whether it is between an asynchronous operation and anything else of the same launch.
  bool is_async() const {
    return earlier.owner == later.owner && (earlier.async_op != nullptr || later.async_op != nullptr);
  }
  // Races with equal keys are repeats of one finding.
  FindingKey key() const;
  // Of the races between two source lines, the one with the highest rank is shown.
  u32 rank() const;
};

}  // namespace warpsan::check
