#pragma once

#include "explore/subject.h"

namespace warpsan::explore {

// Watches a trial, beside its checkers.
class Witness {
 public:
  virtual ~Witness() = default;

  virtual void accessed(const machine::AccessEvent& event) = 0;
  virtual void arrived(const machine::BarrierArrival& /*event*/) {}
  virtual void delayed(const Where& /*where*/, Delay::When /*when*/) {}
  // Some time before the next access.
  virtual void released(const Delay& /*hold*/) {}
  virtual void found(const report::Finding& /*finding*/) {}
};

}  // namespace warpsan::explore
