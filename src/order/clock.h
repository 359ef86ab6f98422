// A sparse vector clock: an immutable map from agents to the time before which their accesses are known.
//
// It is a Patricia trie (Okasaki and Gill, "Fast Mergeable Integer Maps"). Copies share their nodes, and a
// join skips whatever two clocks share, so passing a clock through a lock costs only what has changed.
//
// At a barrier of a whole grid everything changes, and every block would compare it all again. So the nodes
// of a clock that a word publishes get a *version*. Such a clock only grows, so of two nodes from it the
// later holds all of the earlier, and a join skips them too. A node also remembers the last version that it
// was found to hold.
//
// Invariant: a node with a version is all that the published clock then had for the node's range of agents.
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
  // Whether some agent does not fit into this many bits.
  bool has_agent_wider_than(u32 bits) const;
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
  // Shares no node, and so no count that other threads are changing.
  Clock private_copy() const { return renamed(0); }

 private:
  friend class PublishedClock;
  struct Node;

  explicit Clock(Node&& node);
  static Clock joined(const Clock& a, const Clock& b);
  static Clock joined_below(const Clock& wide, const Clock& other);
  void publish(u64 version) const;
  void destroy();

  Node* root_ = nullptr;
};

struct Clock::Node {
  u64 prefix = 0;  // a leaf's agent, or the bits above `bit` that all agents below have
  u64 bit = 0;     // that tells the two children apart; 0 for a leaf
  Time time = 0;
  u32 users = 1;
  Clock zero;
  Clock one;
  // 0 until it is published. Until then only one block's checker at a time may copy it, which spares the
  // atomic counts.
  u64 version = 0;
  u64 holds_version = 0;  // any thread may change this

  static Node branch(u64 prefix, u64 bit, Clock zero, Clock one) {
    return {.prefix = prefix, .bit = bit, .zero = std::move(zero), .one = std::move(one)};
  }
  // Whether its versions show that it has all of the other, which lies within its range.
  bool is_known_to_hold(const Node& other) const;
  bool spans(u64 agent) const { return (agent & ~(2 * bit - 1)) == prefix; }
};

// A clock that only grows, and that any block may read. No block may be running while it changes.
class PublishedClock {
 public:
  PublishedClock() = default;
  // The two may grow apart, so a copy starts a series of versions of its own.
  PublishedClock(const PublishedClock& other) : clock_(other.clock_) {}
  PublishedClock(PublishedClock&& other) noexcept
      : clock_(std::move(other.clock_)), version_(std::exchange(other.version_, 0)) {}
  PublishedClock& operator=(PublishedClock other) noexcept {
    clock_ = std::move(other.clock_);
    version_ = other.version_;
    return *this;
  }
  ~PublishedClock() = default;

  const Clock& clock() const { return clock_; }
  void join(const Clock& other);

 private:
  Clock clock_;
  u64 version_ = 0;
};

inline Clock::Clock(const Clock& other) : root_(other.root_) {
  if (root_ != nullptr)
    root_->version != 0 ? __atomic_add_fetch(&root_->users, 1, __ATOMIC_RELAXED) : ++root_->users;
}

inline bool Clock::has_agent_wider_than(u32 bits) const {
  return root_ != nullptr && (root_->prefix | root_->bit) >> bits != 0;
}

inline Clock::~Clock() {
  if (root_ == nullptr) return;
  if ((root_->version != 0 ? __atomic_sub_fetch(&root_->users, 1, __ATOMIC_ACQ_REL) : --root_->users) == 0)
    destroy();
}

}  // namespace warpsan::order
