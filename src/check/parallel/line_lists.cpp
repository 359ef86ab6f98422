#include "check/parallel/line_lists.h"

#include <mutex>

namespace warpsan::check {
namespace {

using lower::Access;

constexpr u32 kLineBytes = 4 * Line::kWords;

bool conflict_alike(const Access& a, const Access& b) {
  const auto traits = [](const Access& access) {
    return std::tuple(access.order, access.scope, access.atomic_bytes(), access.is_volatile,
                      access.use.is_poll, access.use.steers, access.use.is_discarded, access.is_read_only);
  };
  return traits(a) == traits(b);
}

u64 words_between(u32 first, u32 end) { return ~u64{0} >> (64 - (end - first)) << first; }

// One warp access against the lines that it touches.
class Comparison {
 public:
  explicit Comparison(const Visitor& visitor)
      : visitor_(visitor),
        event_(visitor.event),
        access_(*event_.access),
        writes_(access_.kind != Access::Kind::kLoad),
        kind_(static_cast<u32>(access_.kind)) {}

  bool enter(Line& line, u32 attempt, u64 words) {
    auto* const visit = visitor_.room.take<Visit>();
    const std::scoped_lock hold(line.lock);
    if (std::exchange(line.attempt, attempt) != attempt) {
      line.is_mixed = {};
      line.words = {};
      line.latest = {};
    }
    const u64 written = line.words[1] | line.words[2];
    if (((writes_ ? written | line.words[0] : written) & words) != 0 && !check(line, words)) return false;

    Visit* earlier = line.latest[kind_];
    if (earlier != nullptr && earlier->entry->access != &access_) {
      line.is_mixed[kind_] |= !conflict_alike(*earlier->entry->access, access_);
    } else if (earlier != nullptr && is_repeated(*earlier)) {
      earlier = earlier->earlier;
    }
    *visit = {earlier, &visitor_.entry, words, static_cast<u32>(event_.where.block)};
    line.latest[kind_] = visit;
    line.words[kind_] |= words;
    return true;
  }

 private:
  [[gnu::noinline]] bool check(Line& line, u64 words) {
    // Only a serial run can tell whether a proxy fence lies between.
    if (access_.route.is_proxied && ((line.words[1] | line.words[2]) & words) != 0) return false;
    // What a plain store of whole words follows need not be kept: whatever does not follow the store too
    // conflicts with it.
    const bool replaces = access_.kind == Access::Kind::kStore && !access_.is_strong();
    for (u32 kind = writes_ ? 0 : 1; kind < Line::kKinds; ++kind) {
      if ((line.words[kind] & words) == 0 || line.latest[kind] == nullptr) continue;
      if (!line.is_mixed[kind] && never_conflict(*line.latest[kind]->entry->access, access_)) continue;
      for (Visit** link = &line.latest[kind]; *link != nullptr;) {
        Visit& visit = **link;
        if ((visit.words & words) != 0 && !is_harmless(visit)) return false;
        const bool is_covered =
            replaces && (visit.words & ~words) == 0 && (access_.element_bytes >= 4 || is_repeated(visit));
        if (is_covered) *link = visit.earlier;
        if (!is_covered) link = &visit.earlier;
      }
    }
    return true;
  }

  // Whether each lane touches just the bytes that it touched then.
  bool is_repeated(const Visit& visit) const {
    const WarpAccess& old = *visit.entry;
    const WarpAccess& fresh = visitor_.entry;
    if (visit.block != event_.where.block || old.warp != fresh.warp || old.lanes != fresh.lanes ||
        old.begin != fresh.begin || old.is_contiguous != fresh.is_contiguous ||
        old.access->bytes() != access_.bytes()) {
      return false;
    }
    if (old.steps == nullptr || fresh.steps == nullptr) return old.steps == fresh.steps;
    return std::equal(old.steps, old.steps + lane_count(old.lanes), fresh.steps);
  }

  bool is_harmless(const Visit& visit) {
    const WarpAccess& old = *visit.entry;
    const BlockOrder& order = visitor_.order;
    const bool in_one_block = visit.block == event_.where.block;
    // The read-only cache is not kept coherent, so no order helps there.
    const bool is_cached = access_.is_read_only;
    if (!is_cached) {
      if (in_one_block && old.time < order.watermark(false)) return true;
      if (event_.pattern->is_distinct && is_repeated(visit)) return true;
      const lower::Scope distance = in_one_block ? lower::Scope::kCta : lower::Scope::kGpu;
      if (!need_order(*old.access, access_, distance)) return true;
    }
    const BlockRecord* block = in_one_block ? &order.record() : visitor_.released[visit.block].get();
    if (!is_cached && block != nullptr && block->departures.empty() &&
        old.time < order.known_to_warp(block->block_agent(), event_.where.warp))
      return true;
    return is_harmless_by_lane(old, is_cached ? nullptr : block);
  }

  // Without a `block`, nothing orders the two.
  bool is_harmless_by_lane(const WarpAccess& old, const BlockRecord* block) {
    if (std::exchange(compared_, &old) == &old) return true;
    const u32 old_bytes = old.access->bytes();
    const Lanes old_offsets = old.offsets();
    const u32 reach = old_bytes + access_.bytes() - 1;
    const bool is_own_warp = block == &visitor_.order.record() && old.warp == event_.where.warp;
    for (const u32 lane : EachLane(event_.where.lanes)) {
      const u32 last_byte = event_.offset(lane) + access_.bytes() - 1;
      LaneMask met =
          old.lanes & lanes_where([&](u32 other) { return last_byte - old_offsets[other] < reach; });
      if (is_own_warp) met &= ~lane_bit(lane);
      for (const u32 other : EachLane(met)) {
        if (block == nullptr ||
            !visitor_.order.precedes(*block, old.stamp(other), old.is_load(), event_.where.warp, lane,
                                     access_.is_strong() && old.access->is_strong()))
          return false;
      }
    }
    return true;
  }

  const Visitor& visitor_;
  const machine::AccessEvent& event_;
  const Access& access_;
  bool writes_;
  u32 kind_;
  const WarpAccess* compared_ = nullptr;  // which the next line is likely to have too
};

// The lines that an access touches, each once.
class Touched {
 public:
  explicit Touched(const machine::AccessEvent& event) {
    if (event.pattern->is_contiguous || event.pattern->span == 0) {
      for (u32 word = event.begin / 4, end = divide_up(event.end, 4U); word < end;) {
        const u32 stop = std::min(end, align_up(word + 1, Line::kWords));
        chunks_[count_++] = {words_between(word % Line::kWords, (stop - 1) % Line::kWords + 1),
                             word / Line::kWords};
        word = stop;
      }
      return;
    }
    const u64 one_lane = low_bits(divide_up(event.access->bytes(), 4U));
    u32 highest = 0;
    for (const u32 lane : EachLane(event.where.lanes)) {
      const u32 offset = event.offset(lane);
      const u32 index = offset / kLineBytes;
      u32 at = count_;
      while (at > 0 && index <= highest && chunks_[at - 1].index != index) --at;
      if (at == 0 || index > highest) {
        chunks_[count_] = {0, index};
        at = ++count_;
      }
      highest = std::max(highest, index);
      chunks_[at - 1].words |= one_lane << offset / 4 % Line::kWords;
    }
  }

  auto chunks() const { return std::span(chunks_).first(count_); }

 private:
  struct Chunk {
    u64 words;
    u32 index;
  };

  std::array<Chunk, kWarpSize> chunks_;
  u32 count_ = 0;
};

}  // namespace

bool LineLists::enter(const Visitor& visitor) const {
  const machine::AccessEvent& event = visitor.event;
  if (visitor.entry.is_store() && !event.pattern->is_distinct &&
      need_order(*event.access, *event.access, lower::Scope::kCta))
    return false;
  const Touched touched(event);
  for (const auto& chunk : touched.chunks()) __builtin_prefetch(lines_ + chunk.index, 1);
  Comparison comparison(visitor);
  for (const auto& chunk : touched.chunks()) {
    if (!comparison.enter(lines_[chunk.index], attempt_, chunk.words)) return false;
  }
  return true;
}

}  // namespace warpsan::check
