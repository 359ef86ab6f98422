#pragma once

#include "machine/events.h"
#include "report/diagnostic.h"

namespace warpsan::run {

// Watches a steered replay, beside its checkers.
class Listener {
 public:
  virtual ~Listener() = default;

  virtual void accessed(const machine::AccessEvent& event) = 0;
  virtual void arrived(const machine::BarrierArrival& /*event*/) {}
  virtual void exited(const machine::Where& /*where*/) {}
  virtual void delayed(const machine::Where& /*where*/, Delay::When /*when*/) {}
  // The delay has ended. This is told some time before the next access.
  virtual void released(const Delay& /*delay*/) {}
  virtual void found(const report::Finding& /*finding*/) {}
};

}  // namespace warpsan::run
