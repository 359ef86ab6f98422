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
};

struct TrialResult {
  std::string program;  // the PTX with its line numbers, and what the host did
  std::vector<std::string> disagreements;
  bool has_error_for_note = false;
  bool has_errors = false;
  bool has_ordered_conflicts = false;
};

TrialResult run_trial(const TrialKind& kind, u64 seed);

}  // namespace warpsan::testing
