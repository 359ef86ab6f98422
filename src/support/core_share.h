// Divides the cores among the checked processes of one user, as when `ctest -j` runs several at once.
//
// Each process writes the time into a table in shared memory for as long as it runs kernels. One that has
// died, or is busy with something else, soon stops counting. The table changes only how fast a run is.
#pragma once

#include <chrono>
#include <string>

#include "support/zeroed.h"

namespace warpsan {

// How many cores this process may use, by its affinity and its control group.
u32 available_cores();

class CoreShare {
 public:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kClaimLasts{200};

  static std::string usual_table();

  // A process that cannot open the table takes itself to be alone.
  explicit CoreShare(const std::string& table);
  ~CoreShare();

  // Renews this process's claim, and returns its part of the cores: at least one.
  u32 claim(u32 cores, Clock::time_point now);

 private:
  struct Table;

  Zeroed<Table> table_;
  u32 row_ = 0;
  Clock::time_point renewed_;
  u32 claimants_ = 1;
  u32 rank_ = 0;  // among them
};

}  // namespace warpsan
