// All that a filter tells the judge: the words of a region that it could not clear.
//
// The judge sees every access to a suspect word. It stays one until the region's whole trace is dead, or the
// judge runs out of room for its history.
#pragma once

#include <optional>

#include "check/trace/extent.h"

namespace warpsan::check {

class Suspects {
 public:
  explicit Suspects(u32 region_size) : region_size_(region_size) {}

  bool is_empty() const { return bounds_.is_empty(); }
  // No suspect word lies outside these bytes.
  Span bounds() const { return bounds_; }
  bool contains_all(Span span) const {
    return bounds_.contains(span) && words_->contains_all(span.first_word(), span.end_word());
  }

  void add(Span span) {
    if (!words_) words_.emplace(region_size_ / 4 + 1);
    words_->insert(span.first_word(), span.end_word());
    bounds_.add({4 * span.first_word(), 4 * span.end_word()});
  }
  void erase(u32 word) { words_->erase(word); }
  void clear() {
    if (words_) words_->clear();
    bounds_ = {};
  }

  template <typename Visit>
  void for_each_in(Span span, const Visit& visit) const {
    const Span part = span.within(bounds_);
    if (part.is_empty()) return;
    for (u32 word = part.first_word(); word < part.end_word(); ++word) {
      if (words_->chunk_of(word) == 0) word |= 63;
      if (words_->contains(word)) visit(word);
    }
  }

 private:
  u32 region_size_;
  Span bounds_;
  std::optional<machine::WordSet> words_;
};

}  // namespace warpsan::check
