#include "order/clock.h"

#include <atomic>
#include <bit>

#include "support/recycler.h"

namespace warpsan::order {
namespace {

// A version is the number of a series, and in these low bits a count within it.
constexpr u32 kCountBits = 20;

}  // namespace

Clock::Clock(Node&& node) : root_(new (Recycler<sizeof(Node)>::take()) Node(std::move(node))) {}

void Clock::destroy() {
  root_->~Node();
  Recycler<sizeof(Node)>::give(root_);
}

Time Clock::at(u64 agent) const {
  const Node* node = root_;
  while (node != nullptr && node->bit != 0) node = ((agent & node->bit) != 0 ? node->one : node->zero).root_;
  return node != nullptr && node->prefix == agent ? node->time : 0;
}

Clock Clock::part(u64 first, u32 bits) const {
  const Clock* within = this;
  while (!within->is_empty() && within->root_->bit >> bits != 0)
    within = (first & within->root_->bit) != 0 ? &within->root_->one : &within->root_->zero;
  return !within->is_empty() && (within->root_->prefix ^ first) >> bits == 0 ? *within : Clock();
}

Clock Clock::renamed(u64 flipped) const {
  if (root_ == nullptr) return {};
  const Node& node = *root_;
  return Clock(Node{node.prefix ^ flipped, node.bit, node.time, 1, node.zero.renamed(flipped),
                    node.one.renamed(flipped)});
}

void Clock::raise(u64 agent, Time time) {
  if (time > at(agent)) *this = joined(*this, Clock(Node{.prefix = agent, .time = time}));
}

void Clock::publish(u64 version) const {
  if (root_ == nullptr || root_->version != 0) return;
  root_->version = version;
  root_->zero.publish(version);
  root_->one.publish(version);
}

void PublishedClock::join(const Clock& other) {
  static std::atomic<u64> series = 0;
  if (other.is_empty()) return;
  clock_.join(other);
  const bool needs_series = version_ == 0 || (version_ + 1) >> kCountBits != version_ >> kCountBits;
  version_ = needs_series ? ++series << kCountBits : version_ + 1;
  clock_.publish(version_);
}

bool Clock::Node::is_known_to_hold(const Node& other) const {
  const auto is_no_earlier = [&](u64 own) {
    return own >> kCountBits == other.version >> kCountBits && own >= other.version;
  };
  return other.version != 0 &&
         (is_no_earlier(version) || is_no_earlier(__atomic_load_n(&holds_version, __ATOMIC_RELAXED)));
}

// For an `other` that lies within one child of `wide`.
Clock Clock::joined_below(const Clock& wide, const Clock& other) {
  const Node& node = *wide.root_;
  const bool is_one = (other.root_->prefix & node.bit) != 0;
  Clock child = joined(is_one ? node.one : node.zero, other);
  if (child.root_ == (is_one ? node.one : node.zero).root_) return wide;
  if (is_one) return Clock(Node::branch(node.prefix, node.bit, node.zero, std::move(child)));
  return Clock(Node::branch(node.prefix, node.bit, std::move(child), node.one));
}

// Reusing a node wherever the result equals it is what keeps later joins cheap.
Clock Clock::joined(const Clock& a, const Clock& b) {
  if (a.is_empty() || a.root_ == b.root_) return b;
  const Node& left = *a.root_;
  const Node& right = *b.root_;
  if (left.bit == right.bit && left.prefix == right.prefix) {
    if (left.bit == 0) return left.time > right.time ? a : b;
    if (right.is_known_to_hold(left)) return b;
    if (left.is_known_to_hold(right)) return a;
    Clock zero = joined(left.zero, right.zero);
    Clock one = joined(left.one, right.one);
    const auto holding = [](const Clock& whole, const Node& part) {
      if (part.version != 0) __atomic_store_n(&whole.root_->holds_version, part.version, __ATOMIC_RELAXED);
      return whole;
    };
    if (zero.root_ == right.zero.root_ && one.root_ == right.one.root_) return holding(b, left);
    if (zero.root_ == left.zero.root_ && one.root_ == left.one.root_) return holding(a, right);
    return Clock(Node::branch(left.prefix, left.bit, std::move(zero), std::move(one)));
  }
  if (left.bit > right.bit && left.spans(right.prefix))
    return left.is_known_to_hold(right) ? a : joined_below(a, b);
  if (right.bit > left.bit && right.spans(left.prefix))
    return right.is_known_to_hold(left) ? b : joined_below(b, a);
  const u64 bit = std::bit_floor(left.prefix ^ right.prefix);
  const bool a_is_one = (left.prefix & bit) != 0;
  return Clock(Node::branch(left.prefix & ~(2 * bit - 1), bit, a_is_one ? b : a, a_is_one ? a : b));
}

}  // namespace warpsan::order
