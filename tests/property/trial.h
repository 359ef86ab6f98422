// Runs a few generated kernels, copies and memsets on random streams, under both race checkers at once.
#pragma once

#include <string>

#include "rig.h"

namespace warpsan::testing {

struct TrialKind {
  Model model = Model::kIts;
  bool strict = false;
  bool repeats_values = false;
  bool mixes_widths = false;
  bool has_streams = false;
  bool is_async = false;
  bool has_clusters = false;
  // Unless this is 0, each launch is first tried in parallel. The reference can watch only one worker.
  u32 workers = 0;
  bool has_reference = true;
  bool has_filters = true;
  // Traces are compacted all the time, and not only when they are long.
  bool compacts = false;
};

struct TrialResult {
  std::string program;  // the PTX, and what the host did
  Verdicts found;
  Verdicts expected;  // by the reference
  // For each word on which the reference has an error, the lines of all its races.
  std::set<std::set<LinePair>> harmful_words;
  bool has_ordered_conflicts = false;
  u32 parallel_launches = 0;
  std::string outcome;  // the steps taken, and what memory holds

  // With line numbers.
  std::string listing() const;
};

TrialResult run_trial(const TrialKind& kind, u64 seed);

}  // namespace warpsan::testing
