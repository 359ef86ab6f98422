#include "order/stream_clock.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace warpsan::order {

// One join or meet of two whole clocks.
class StreamClock::Merger {
 public:
  enum class Keep : u8 { kLarger, kSmaller };

  Merger(const StreamClock& first, const StreamClock& second, Keep keep, StreamPosition owner)
      : first_(first), second_(second), keep_(keep), owner_(owner) {}

  // For the parts that the two clocks have for one range of streams. Where the result equals one of them it
  // is that one, which keeps later merges cheap.
  StreamClock merge(const StreamClock& a, const StreamClock& b) const {
    if (a.root_ == b.root_ || is_known_to(first_, b)) return choose(a, b);
    if (is_known_to(second_, a)) return choose(b, a);
    const u32 height = std::max(a.height(), b.height());
    if (height == 0) return a.root_->count >= b.root_->count ? choose(a, b) : choose(b, a);

    std::array halves{merge(a.half(height, 0), b.half(height, 0)),
                      merge(a.half(height, 1), b.half(height, 1))};
    for (const StreamClock* part : {&a, &b}) {
      if (halves[0].root_ == part->half(height, 0).root_ && halves[1].root_ == part->half(height, 1).root_)
        return *part;
    }
    if (halves[1].is_empty()) return halves[0];
    return StreamClock(Node{.height = height, .halves = std::move(halves), .owner = owner_});
  }

 private:
  // False may only mean that the nodes below have to be compared.
  static bool is_known_to(const StreamClock& whole, const StreamClock& part) {
    return part.is_empty() || (part.root_->owner.count != 0 && whole.includes(part.root_->owner));
  }

  const StreamClock& choose(const StreamClock& larger, const StreamClock& smaller) const {
    return keep_ == Keep::kLarger ? larger : smaller;
  }

  const StreamClock& first_;
  const StreamClock& second_;
  Keep keep_;
  StreamPosition owner_;
};

StreamClock::StreamClock(Node node) : root_(std::make_shared<const Node>(std::move(node))) {}

const StreamClock& StreamClock::half(u32 height, u32 which) const {
  // Never destroyed, since the program's last work is checked after static destructors have run.
  static const auto* const empty = new StreamClock;
  if (this->height() == height) return root_->halves[which];
  return which == 0 ? *this : *empty;
}

void StreamClock::raise(u32 stream, u64 count, StreamPosition owner) {
  if (count > at(stream)) *this = raised(stream, count, owner);
}

StreamClock StreamClock::raised(u32 stream, u64 count, StreamPosition owner) const {
  const u32 new_height = std::max<u32>(height(), std::bit_width(stream));
  if (new_height == 0) return StreamClock(Node{.count = count, .owner = owner});
  const u32 half_size = 1U << (new_height - 1);
  Node node{.height = new_height, .halves = {half(new_height, 0), half(new_height, 1)}, .owner = owner};
  StreamClock& changed = node.halves[stream / half_size];
  changed = changed.raised(stream % half_size, count, owner);
  return StreamClock(std::move(node));
}

void StreamClock::join(const StreamClock& other, StreamPosition owner) {
  *this = Merger(*this, other, Merger::Keep::kLarger, owner).merge(*this, other);
}

void StreamClock::meet(const StreamClock& other) {
  *this = Merger(*this, other, Merger::Keep::kSmaller, {}).merge(*this, other);
}

void StreamClock::for_each_ahead_of(const StreamClock& other,
                                    const std::function<void(StreamPosition)>& visit) const {
  visit_ahead(other, 0, visit);
}

void StreamClock::visit_ahead(const StreamClock& other, u32 first,
                              const std::function<void(StreamPosition)>& visit) const {
  if (is_empty() || root_ == other.root_) return;
  const u32 top = std::max(height(), other.height());
  if (top == 0) {
    if (at(0) > other.at(0)) visit({first, at(0)});
    return;
  }
  for (const u32 which : {0, 1})
    half(top, which).visit_ahead(other.half(top, which), first + (which << (top - 1)), visit);
}

}  // namespace warpsan::order
