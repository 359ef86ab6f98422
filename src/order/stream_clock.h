// A vector clock over streams: for each stream, how many of its operations lie in the past.
//
// A graph has a stream for each branch, so there may be tens of thousands, and every operation keeps a clock.
// A clock is therefore an immutable binary tree over the streams' numbers, with nothing stored for a range of
// zeros. Copies share all their nodes, and a change replaces only one path.
//
// A join would still have to visit every stream in which two clocks differ. So, as in tree clocks (Mathur et
// al., "A Tree Clock Data Structure for Causal Orderings in Concurrent Executions"), a node may name an
// *owner*: an operation whose own clock holds it. Whoever knows the owner knows all of the node, and skips
// it.
//
// That rests on one invariant, for callers that name owners: a clock which includes an operation also
// includes that operation's whole past. Without it a join would lose order, and a meet would invent some.
#pragma once

#include <array>
#include <compare>
#include <functional>
#include <memory>

#include "support/integers.h"

namespace warpsan::order {

// The point at which a stream has done its first `count` operations.
struct StreamPosition {
  u32 stream = 0;
  u64 count = 0;

  auto operator<=>(const StreamPosition&) const = default;
};

class StreamClock {
 public:
  StreamClock() = default;

  bool is_empty() const { return root_ == nullptr; }
  u64 at(u32 stream) const;
  bool includes(StreamPosition position) const { return at(position.stream) >= position.count; }

  // An `owner` is an operation whose clock will hold all of the result.
  void raise(u32 stream, u64 count, StreamPosition owner = {});
  void join(const StreamClock& other, StreamPosition owner = {});
  // Keeps only what `other` has too.
  void meet(const StreamClock& other);
  // Visits the streams of which it has more than `other`. It skips the nodes that the two share.
  void for_each_ahead_of(const StreamClock& other, const std::function<void(StreamPosition)>& visit) const;

  // The tree, for code that keeps a result for each node. Its streams are all below 2^height.
  u32 height() const;
  // The lower (0) or upper (1) half of the first 2^height streams, numbered from 0. The height is above 0,
  // and at least the clock's own.
  const StreamClock& half(u32 height, u32 which) const;
  // Equal for copies, for as long as one of them lives.
  const void* identity() const { return root_.get(); }

 private:
  struct Node;
  class Merger;

  explicit StreamClock(Node node);
  StreamClock raised(u32 stream, u64 count, StreamPosition owner) const;
  void visit_ahead(const StreamClock& other, u32 first,
                   const std::function<void(StreamPosition)>& visit) const;

  std::shared_ptr<const Node> root_;
};

struct StreamClock::Node {
  u32 height = 0;
  u64 count = 0;                      // of a leaf, whose height is 0
  std::array<StreamClock, 2> halves;  // of any other node; they may be lower than `height - 1`
  StreamPosition owner;               // none if its count is 0
};

inline u32 StreamClock::height() const { return is_empty() ? 0 : root_->height; }

inline u64 StreamClock::at(u32 stream) const {
  u64 rest = stream;
  for (const Node* node = root_.get(); node != nullptr && rest >> node->height == 0;) {
    if (node->height == 0) return node->count;
    const u64 half_size = u64{1} << (node->height - 1);
    node = node->halves[rest < half_size ? 0 : 1].root_.get();
    rest &= half_size - 1;
  }
  return 0;
}

}  // namespace warpsan::order
