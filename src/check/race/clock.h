// A sparse vector clock: an immutable map from agents to the time before which their accesses are known.
//
// It is a Patricia trie (Okasaki and Gill, "Fast Mergeable Integer Maps"). Copies share their nodes, and a
// join skips whatever two clocks share, so passing a clock through a lock costs only what has changed.
#pragma once

#include <memory>

#include "support/integers.h"

namespace warpsan::check {

using Time = u32;

class Clock {
 public:
  bool is_empty() const { return root_ == nullptr; }
  // 0 for an agent that it does not know.
  Time at(u64 agent) const;
  void raise(u64 agent, Time time);
  void join(const Clock& other) {
    if (other.root_ != nullptr && other.root_ != root_) root_ = joined(root_, other.root_);
  }

 private:
  struct Node;
  using Link = std::shared_ptr<const Node>;

  static Link joined(const Link& a, const Link& b);

  Link root_;
};

}  // namespace warpsan::check
