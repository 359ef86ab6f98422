// Finds, among many spans, those that overlap another.
#pragma once

#include <map>

#include "check/trace/extent.h"

namespace warpsan::check {

// Spans are kept apart by the magnitude of their size, so that a long one does not widen the search for all.
template <typename T>
class IntervalIndex {
 public:
  void add(Span span, T item) {
    by_magnitude_[std::bit_width(span.size())].emplace(span.begin, std::pair(span.end, std::move(item)));
  }
  void clear() { by_magnitude_.clear(); }

  // `visit` takes a span and its item, and returns whether to keep them.
  template <typename Visit>
  void sift_overlapping(Span span, const Visit& visit) {
    for (auto& [magnitude, spans] : by_magnitude_) {
      const u64 longest = u64{1} << magnitude;
      auto next = spans.lower_bound(span.begin - std::min<u64>(span.begin, longest));
      while (next != spans.end() && next->first < span.end) {
        const Span found{next->first, next->second.first};
        next =
            !found.overlaps(span) || visit(found, next->second.second) ? std::next(next) : spans.erase(next);
      }
    }
  }

 private:
  std::map<u32, std::multimap<u32, std::pair<u32, T>>> by_magnitude_;  // from its begin to its end and item
};

}  // namespace warpsan::check
