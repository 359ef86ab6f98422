// The last ordinary write to each byte of one block's shared memory. The race checker forgets a write at the
// next barrier, but the asynchronous proxy sees it only after a fence, however long ago it was.
#pragma once

#include "check/trace/extent.h"
#include "check/vocabulary.h"
#include "machine/async/events.h"

namespace warpsan::check {

class StoreStamps {
 public:
  void clear() {
    stamps_.clear();
    extent_ = {};
    shift_ = kWidest;
  }

  // In place of a site, a stamp has the index of its access.
  void add(const machine::AccessEvent& event, Time time) {
    const u32 bytes = event.access->bytes();
    while (event.access->element_bytes < 1U << shift_) halve();
    const auto base = static_cast<u32>(event.region->address);
    extent_.add({base + event.begin, base + event.end});
    stamps_.resize(std::max<size_t>(stamps_.size(), extent_.end >> shift_));
    for (const u32 lane : EachLane(event.where.lanes & ~event.failed)) {
      std::fill_n(&stamps_[(base + event.offset(lane)) >> shift_], bytes >> shift_,
                  Stamp{time, event.where.warp * kWarpSize + lane, event.access_index});
    }
  }

  void erase(const machine::ByteRange& range) { std::ranges::fill(stamps_of(range), Stamp()); }

  template <typename Visit>
  void for_each(const machine::ByteRange& range, const Visit& visit) {
    for (const Stamp& stamp : stamps_of(range)) {
      if (stamp.time != 0) visit(stamp, static_cast<u32>(&stamp - stamps_.data()) << shift_);
    }
  }

 private:
  static constexpr u32 kWidest = 2;

  std::span<Stamp> stamps_of(const machine::ByteRange& range) {
    const u32 begin = std::max(range.address(), extent_.begin);
    const u32 end = std::min(range.address() + range.size(), extent_.end);
    return begin < end ? std::span(stamps_).first(end >> shift_).subspan(begin >> shift_)
                       : std::span<Stamp>();
  }

  void halve() {
    stamps_.resize(2 * stamps_.size());
    for (size_t index = stamps_.size(); index-- > 0;) stamps_[index] = stamps_[index / 2];
    --shift_;
  }

  std::vector<Stamp> stamps_;
  Span extent_;
  u32 shift_ = kWidest;
};

}  // namespace warpsan::check
