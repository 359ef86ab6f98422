// A sparse vector clock: an immutable map from agents to the time before which their accesses are known.
//
// It is a Patricia trie (Okasaki and Gill, "Fast Mergeable Integer Maps"). Copies share their nodes, and a
// join skips whatever two clocks share, so passing a clock through a lock costs only what has changed.
#pragma once

#include <utility>

#include "support/integers.h"

namespace warpsan::order {

using Time = u32;

class Clock {
 public:
  Clock() = default;
  Clock(const Clock& other);
  Clock(Clock&& other) noexcept : root_(std::exchange(other.root_, nullptr)) {}
  Clock& operator=(Clock other) noexcept {
    std::swap(root_, other.root_);
    return *this;
  }
  ~Clock();

  bool is_empty() const { return root_ == nullptr; }
  bool is_copy_of(const Clock& other) const { return root_ == other.root_; }
  // 0 for an agent that it does not know.
  Time at(u64 agent) const;
  // Its agents that are equal to `first` but for their low `bits` bits.
  Clock part(u64 first, u32 bits) const;
  // For a part, with these high bits flipped in every agent.
  Clock renamed(u64 flipped) const;
  void raise(u64 agent, Time time);
  void join(const Clock& other) {
    if (other.root_ != nullptr && other.root_ != root_) *this = joined(*this, other);
  }
  // Until this is called, only one block's checker at a time may copy it, which spares the atomic counts.
  void open_to_all_blocks() const;
  // Shares no node, and so no count that other threads are changing.
  Clock private_copy() const { return renamed(0); }

 private:
  struct Node;

  explicit Clock(Node&& node);
  static Clock joined(const Clock& a, const Clock& b);
  static Clock joined_below(const Clock& wide, const Clock& other);
  void destroy();

  Node* root_ = nullptr;
};

struct Clock::Node {
  u64 prefix = 0;  // a leaf's agent, or the bits above `bit` that all agents below have
  u64 bit = 0;     // that tells the two children apart; 0 for a leaf
  Time time = 0;
  Clock zero;
  Clock one;
  u32 users = 1;
  bool is_open = false;

  bool spans(u64 agent) const { return (agent & ~(2 * bit - 1)) == prefix; }
};

inline Clock::Clock(const Clock& other) : root_(other.root_) {
  if (root_ != nullptr)
    root_->is_open ? __atomic_add_fetch(&root_->users, 1, __ATOMIC_RELAXED) : ++root_->users;
}

inline Clock::~Clock() {
  if (root_ == nullptr) return;
  if ((root_->is_open ? __atomic_sub_fetch(&root_->users, 1, __ATOMIC_ACQ_REL) : --root_->users) == 0)
    destroy();
}

}  // namespace warpsan::order
