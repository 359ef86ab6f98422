// Runs a few generated kernels, copies and memsets on random streams, under both race checkers at once.
#pragma once

#include <string>
#include <vector>

#include "support/settings.h"

namespace warpsan::testing {

struct TrialKind {
  Model model = Model::kIts;
  bool strict = false;
  bool repeats_values = false;
  bool mixes_widths = false;
  bool has_streams = false;
  // Unless this is 0, each launch is first tried in parallel. The reference can watch only one worker.
  u32 workers = 0;
};

struct TrialResult {
  std::string program;  // the PTX with its line numbers, and what the host did
  std::vector<std::string> disagreements;
  bool has_error_for_note = false;
  bool has_errors = false;
  bool has_ordered_conflicts = false;
  u32 parallel_launches = 0;
  std::string outcome;  // the findings, the steps taken and what memory holds
};

TrialResult run_trial(const TrialKind& kind, u64 seed);

}  // namespace warpsan::testing
