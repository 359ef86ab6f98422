#include "check/race/clock.h"

#include <bit>

namespace warpsan::check {

struct Clock::Node {
  u64 prefix = 0;  // a leaf's agent, or the bits above `bit` that all agents below have
  u64 bit = 0;     // that tells the two children apart; 0 for a leaf
  Time time = 0;
  Link zero;
  Link one;

  bool spans(u64 agent) const { return (agent & ~(2 * bit - 1)) == prefix; }
};

Time Clock::at(u64 agent) const {
  const Node* node = root_.get();
  while (node != nullptr && node->bit != 0) node = ((agent & node->bit) != 0 ? node->one : node->zero).get();
  return node != nullptr && node->prefix == agent ? node->time : 0;
}

void Clock::raise(u64 agent, Time time) {
  if (time > at(agent)) root_ = joined(root_, std::make_shared<Node>(Node{.prefix = agent, .time = time}));
}

Clock::Link Clock::joined(const Link& a, const Link& b) {
  if (a == nullptr || a == b) return b;
  // Reusing a node wherever the result equals it is what keeps later joins cheap.
  const auto rebuilt = [&](const Node& shape, Link zero, Link one) -> Link {
    if (zero == b->zero && one == b->one) return b;
    if (zero == a->zero && one == a->one) return a;
    return std::make_shared<Node>(Node{shape.prefix, shape.bit, 0, std::move(zero), std::move(one)});
  };
  if (a->bit == b->bit && a->prefix == b->prefix) {
    if (a->bit == 0) return a->time > b->time ? a : b;
    return rebuilt(*a, joined(a->zero, b->zero), joined(a->one, b->one));
  }
  const Link& wide = a->bit > b->bit ? a : b;
  const Link& narrow = a->bit > b->bit ? b : a;
  if (wide->bit > narrow->bit && wide->spans(narrow->prefix)) {
    if ((narrow->prefix & wide->bit) != 0) return rebuilt(*wide, wide->zero, joined(wide->one, narrow));
    return rebuilt(*wide, joined(wide->zero, narrow), wide->one);
  }
  const u64 bit = std::bit_floor(a->prefix ^ b->prefix);
  const bool a_is_one = (a->prefix & bit) != 0;
  return std::make_shared<Node>(Node{a->prefix & ~(2 * bit - 1), bit, 0, a_is_one ? b : a, a_is_one ? a : b});
}

}  // namespace warpsan::check
