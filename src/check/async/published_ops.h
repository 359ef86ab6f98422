// Finds the async operations in global memory whose issue a release may tell to other clusters without their
// end. The others can be forgotten when their cluster has finished.
#pragma once

#include <deque>
#include <map>

#include "check/vocabulary.h"

namespace warpsan::check {

// For one cluster.
class PublishedOps {
 public:
  void add(const std::shared_ptr<AsyncOp>& async_op);
  // Marks those that escape, and returns whether there were any.
  bool released(const Where& where, const BlockOrder& order);

 private:
  std::deque<std::weak_ptr<AsyncOp>> async_ops_;
  size_t dropped_ = 0;
  // By slot, warp and lanes: how many async operations are settled for them, the dropped ones included.
  std::map<std::tuple<u32, u32, LaneMask>, size_t> settled_;
};

}  // namespace warpsan::check
