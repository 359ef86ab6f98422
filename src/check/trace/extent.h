#pragma once

#include <algorithm>

#include "check/vocabulary.h"

namespace warpsan::check {

// Offsets in a region.
struct Span {
  u32 begin = ~u32{0};
  u32 end = 0;

  bool is_empty() const { return end <= begin; }
  u32 size() const { return end - begin; }
  // The words that it touches.
  u32 first_word() const { return begin / 4; }
  u32 end_word() const { return divide_up(end, 4U); }
  bool contains(Span other) const { return begin <= other.begin && other.end <= end; }
  Span within(Span other) const { return {std::max(begin, other.begin), std::min(end, other.end)}; }
  bool overlaps(Span other) const { return begin < other.end && other.begin < end; }
  void add(Span other) { *this = {std::min(begin, other.begin), std::max(end, other.end)}; }
};

// Bounds on where and when some accesses were, so that most checks need not look at any.
class Extent {
 public:
  Time newest() const { return newest_; }

  // Bounds on those at or after this time, if none has been added with a later watermark.
  Span since(Time time) const { return newest_ >= time ? span_ : Span{}; }
  // Whether any of them at or after `watermark` may touch the span.
  bool may_touch(Span span, Time watermark) const {
    return newest_ >= watermark && (watermark < since_ || span_.overlaps(span));
  }

  // The bounds start afresh once all that they cover lies before `watermark`.
  void add(Time time, Span span, Time watermark) {
    if (newest_ < watermark) {
      since_ = newest_ + 1;
      span_ = span;
    }
    span_.add(span);
    newest_ = std::max(newest_, time);
  }

 private:
  Time newest_ = 0;
  Time since_ = 0;  // the span covers the accesses from this time on
  Span span_;
};

}  // namespace warpsan::check
