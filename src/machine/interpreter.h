// Runs one warp: chooses among its paths, and executes a path's operations for all its lanes at once.
#pragma once

#include "machine/ops/ops.h"

namespace warpsan::machine {

class Interpreter {
 public:
  enum class Outcome : u8 {
    kIdle,     // it had nothing to run
    kBlocked,  // or finished, or the launch has failed
    kYielded,
    kYieldedWaiting,
  };

  explicit Interpreter(Launch& launch);

  // Once the launch has a Steering, this switches to the slower loop that looks for delays.
  void enable_steering();

  Outcome run(Cta& cta, Warp& warp);
  bool can_run(const Warp& warp) const;

 private:
  bool choose_path(Warp& warp) const;
  void yield(Warp& warp) const;

  Launch& launch_;
  std::vector<Handler*> access_handlers_;  // by position
  CollectiveHandler* collective_;
  LoopOutcome (*run_path_)(const Interpreter&, Step&);

  template <VectorTarget, bool>
  friend struct PathRunner;
};

}  // namespace warpsan::machine
