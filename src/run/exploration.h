// How `--schedules` and `--replay` take part in a run. The layer `explore` implements this with replays.
#pragma once

#include <memory>

#include "order/operation.h"
#include "report/diagnostic.h"

namespace warpsan::run {

class CheckedDevice;
class CheckedLaunch;

class Exploration {
 public:
  virtual ~Exploration() = default;

  // For each checked launch, before anything of it has run. This decides whether the launch is steered, and
  // whether it is attempted in parallel.
  virtual void begin(CheckedLaunch& launch) = 0;
  // After each piece of work on the device; and with null before each, and when the host has waited.
  virtual void note_work(const order::Operation* actor) = 0;
  // Every operation still to run is ordered after all of `past`.
  virtual void settle(const order::StreamClock& past) = 0;
  virtual const report::Exploration& totals() const = 0;
};

using ExplorationFactory = std::unique_ptr<Exploration>(CheckedDevice& device);

}  // namespace warpsan::run
