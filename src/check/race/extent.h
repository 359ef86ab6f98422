#pragma once

#include <algorithm>

#include "check/vocabulary.h"

namespace warpsan::check {

// Offsets in a region.
struct Span {
  u32 begin = ~u32{0};
  u32 end = 0;

  bool is_empty() const { return end == 0; }
  bool overlaps(Span other) const { return begin < other.end && other.begin < end; }
  void add(Span other) { *this = {std::min(begin, other.begin), std::max(end, other.end)}; }
};

// Bounds on where and when some accesses were, so that most checks need not look at any.
class Extent {
 public:
  Time newest() const { return newest_; }

  // Whether any of them at or after `watermark` may touch the range.
  bool may_touch(u32 begin, u32 end, Time watermark) const {
    return newest_ >= watermark && (watermark < since_ || (begin < end_ && begin_ < end));
  }

  // The bounds start afresh once all that they cover lies before `watermark`.
  void add(Time time, u32 begin, u32 end, Time watermark) {
    if (newest_ < watermark) {
      since_ = newest_ + 1;
      begin_ = begin;
      end_ = end;
    }
    begin_ = std::min(begin_, begin);
    end_ = std::max(end_, end);
    newest_ = std::max(newest_, time);
  }

 private:
  Time newest_ = 0;
  Time since_ = 0;  // the range covers the accesses from this time on
  u32 begin_ = ~u32{0};
  u32 end_ = 0;
};

}  // namespace warpsan::check
