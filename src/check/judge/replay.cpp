#include "check/judge/replay.h"

#include "support/invariant.h"

namespace warpsan::check {
namespace {

// Goes back through a word's entries, and works out each one's value from what the next has overwritten.
class Rewind {
 public:
  struct Step {
    WordAccess access;
    bool supersedes_earlier = false;
  };

  Rewind(u32 word, WordValue present, const SavedValues& values, const EpochView& view)
      : word_(word), value_(present), values_(values), view_(view) {}

  WordValue value() const { return value_; }
  const std::vector<Step>& steps() const { return steps_; }

  void undo(const RangeAccess& range) {
    if (view_.is_dead(range)) return;
    const Stamp stamp =
        range.async_op != nullptr ? range.async_op->issue_stamp(range.lane) : Stamp{range.time()};
    u32 position = 0;
    for (const Span span : range.spans()) {
      if (span.overlaps({4 * word_, 4 * word_ + 4})) {
        const AccessKind kind = AccessKind::of(range, bytes_in(span, word_));
        steps_.push_back({{kind, stamp, value_, &range}, range.supersedes_earlier()});
        if (range.writes() && !range.is_quiet)
          value_ = value_.with(values_.overwritten_by(range, span, position, word_), kind.bytes);
      }
      position += span.size();
    }
  }

  void undo(const WarpAccess& access) {
    if (access.time < view_.dead_watermark) return;
    const Lanes offsets = access.offsets();
    const u32 bytes = access.access->bytes();
    LaneMask lanes =
        access.lanes & lanes_where([&](u32 lane) { return 4 * word_ + 3 - offsets[lane] < bytes + 3; });
    // Nothing can follow some of a sealed block's threads and not the others, so two stand for all.
    const bool are_alike = access.has_one_address() && !access.is_store() && !access.access->atomic.is_cas;
    if (are_alike && lanes != 0 && view_.block_at(access.time).is_sealed())
      lanes = std::bit_floor(lanes) | lane_bit(first_lane(lanes));
    for (; lanes != 0; lanes ^= std::bit_floor(lanes)) {
      const u32 lane = std::bit_width(lanes) - 1;
      undo(access, lane, offsets[lane]);
    }
  }

 private:
  void undo(const WarpAccess& access, u32 lane, u32 offset) {
    const lower::Access& instruction = *access.access;
    AccessKind kind = AccessKind::of(instruction, has_lane(access.writing_lanes(), lane),
                                     bytes_in({offset, offset + instruction.bytes()}, word_));
    if (instruction.atomic.is_cas) kind.changed_bytes = values_.bytes_changed_by(access, lane);
    steps_.push_back({{kind, access.stamp(lane), value_, nullptr, has_lane(access.quiet, lane)},
                      access.supersedes_earlier()});
    if (!kind.writes || has_lane(access.quiet, lane)) return;
    value_ = value_.with(kind.is_store() ? values_.overwritten_by(access, lane, offset, word_) : WordValue(),
                         kind.bytes);
  }

  u32 word_;
  WordValue value_;
  const SavedValues& values_;
  const EpochView& view_;
  std::vector<Step> steps_;
};

}  // namespace

void Replay::link(u32& head, u32 access) {
  if (head != 0 && links_[head].access == access) return;
  links_.push_back({access, head});
  head = links_.size() - 1;
}

void Replay::catch_up(const Trace& trace) {
  invariant(indexed_.accesses <= trace.end().accesses && indexed_.ranges <= trace.end().ranges,
            "the index is told when the trace gets shorter");
  if (by_word_ == nullptr) {
    by_word_ = zeroed_array<u32>(region_size_ / 4 + 1);
    by_line_ = zeroed_array<u32>(region_size_ / 4 / kLineWords + 1);
  }
  for (; indexed_.accesses < trace.end().accesses; ++indexed_.accesses) {
    const WarpAccess& access = trace.accesses()[indexed_.accesses];
    u32* const heads = access.is_contiguous ? by_line_.get() : by_word_.get();
    const u32 words = access.is_contiguous ? kLineWords : 1;
    access.for_each_span([&](Span span) {
      linked_.add(span);
      for (u32 list = span.first_word() / words; list * words < span.end_word(); ++list)
        link(heads[list], indexed_.accesses);
    });
  }
  for (; indexed_.ranges < trace.end().ranges; ++indexed_.ranges)
    ranges_.add(trace.ranges()[indexed_.ranges].span, indexed_.ranges);
}

void Replay::clear() {
  if (!linked_.is_empty()) {
    std::fill(by_word_.get() + linked_.first_word(), by_word_.get() + linked_.end_word(), 0);
    std::fill(by_line_.get() + linked_.first_word() / kLineWords,
              by_line_.get() + divide_up(linked_.end_word(), kLineWords), 0);
  }
  indexed_ = {};
  linked_ = {};
  links_.resize(1);
  ranges_.clear();
}

std::vector<u32> Replay::accesses_near(u32 word) const {
  std::vector<u32> accesses;
  for (const u32 head : {by_word_.get()[word], by_line_.get()[word / kLineWords]}) {
    for (u32 next = head; next != 0; next = links_[next].next) accesses.push_back(links_[next].access);
  }
  std::ranges::sort(accesses, std::greater());
  return accesses;
}

std::vector<u32> Replay::ranges_over(u32 word) {
  std::vector<u32> ranges;
  ranges_.sift_overlapping({4 * word, 4 * word + 4}, [&](Span /*span*/, u32 range) {
    ranges.push_back(range);
    return true;
  });
  std::ranges::sort(ranges, std::greater());
  return ranges;
}

// A filter has cleared each access that the judge did not see. So a load among those has seen the value that
// the writes before it left, and a plain store follows everything.
History Replay::history_of(u32 word, WordValue present, const Trace& trace, const EpochView& view) {
  catch_up(trace);
  Rewind rewind(word, present, trace.values(), view);
  const std::vector<u32> ranges = ranges_over(word);
  auto range = ranges.begin();
  for (const u32 access : accesses_near(word)) {
    for (; range != ranges.end() && trace.ranges()[*range].position > access; ++range)
      rewind.undo(trace.ranges()[*range]);
    rewind.undo(trace.accesses()[access]);
  }
  for (; range != ranges.end(); ++range) rewind.undo(trace.ranges()[*range]);

  History history(rewind.value());
  for (size_t index = rewind.steps().size(); index-- > 0;) {
    const Rewind::Step& step = rewind.steps()[index];
    history.compact_if_long(view);
    WordAccess access = step.access;
    if (access.kind.is_load())
      access.value = history.value_for_load(access, view, [](u32 /*write*/) { return true; });
    history.add(access);
    if (step.supersedes_earlier) history.make_last_the_witness();
  }
  return history;
}

}  // namespace warpsan::check
