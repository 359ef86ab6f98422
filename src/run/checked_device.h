// The machine with its checkers, and the copies and memsets that both have to know of.
#pragma once

#include "check/findings.h"
#include "check/launch_checker.h"
#include "check/parallel/parallel_checker.h"
#include "check/race/host_races.h"
#include "machine/grid.h"
#include "run/exploration.h"
#include "run/launch_saver.h"
#include "run/pools.h"
#include "run/simulator.h"
#include "run/unchecked.h"
#include "support/core_share.h"
#include "support/launch_filter.h"

namespace warpsan::run {

class CheckedDevice {
 public:
  // The factory is needed only if the settings ask for other schedules.
  CheckedDevice(const Settings& settings, report::Sink& reports,
                ExplorationFactory* make_exploration = nullptr);

  report::Sink& sink;
  machine::Device machine;
  check::Findings findings;
  check::RaceDetector races;
  check::HostRaces host_races{races};
  Pools pools{machine};
  Unchecked no_checks;
  LaunchFilter filter;
  std::unique_ptr<Exploration> exploration;
  std::optional<LaunchSaver> saver;
  bool has_used_lockstep = false;
  u64 parallel_launches = 0;
  // Is called before a copy, a memset or a launch touches memory.
  std::function<void()> before_work = [] {};

  // Now and then, while a kernel runs.
  void claim_cores();
  // A large allocation foretells large launches. The workers get ready while the program prepares its input.
  void expect_work_on(u64 bytes);
  // Before the grid has run. If this succeeds, it has nothing left to run.
  void try_in_parallel(machine::Grid& grid, const check::LaunchChecker& checker, u32 fewest_blocks);
  void copy(const order::Operation& operation, u64 to, u64 from, u64 size);
  void fill(const order::Operation& operation, u64 to, Filler value, u64 size);
  void claim(const order::Operation& operation, u64 address);
  void settle(const order::StreamClock& past);
  void note_work(const order::Operation* actor) const {
    if (exploration) exploration->note_work(actor);
  }
  // Between operations.
  void sweep_if_due();

 private:
  // The part of a range that lies in one region, or all of one in the host's ordinary memory.
  struct Piece {
    machine::Region* region = nullptr;
    u32 offset = 0;
    u64 size = 0;
    u8* bytes = nullptr;
  };

  // How a kernel has fared in parallel. One that keeps failing is tried ever more rarely.
  struct AttemptHistory {
    check::ProofHints hints;
    u32 failures = 0;  // in a row
    u32 launches_to_skip = 0;
  };

  Piece piece_at(u64 address, u64 size);
  const std::shared_ptr<order::OperationRecord>& record_of(const order::Operation& operation);
  void check_pools(const order::Operation& operation, const Piece& piece, u64 size, bool writes);
  void copy_piece(const std::shared_ptr<order::OperationRecord>& record, const Piece& to, const Piece& from,
                  u64 size);

  std::optional<CoreShare> cores_;                    // from the first claim on
  std::shared_ptr<order::OperationRecord> transfer_;  // the latest
  std::unordered_map<const lower::Program*, AttemptHistory> attempt_histories_;
  order::Time tidied_at_ = 0;
  u64 tidied_after_ = 0;  // this many instructions
};

}  // namespace warpsan::run
