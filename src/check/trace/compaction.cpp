#include "check/trace/compaction.h"

#include <string_view>

namespace warpsan::check {
namespace {

// Each has a bit for every word of the region.
constexpr size_t kMostSites = 64;
constexpr size_t kMostLaterEntries = 1 << 16;

template <typename T>
size_t hash_of(std::span<const T> items) {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(items.data()), items.size_bytes()});
}

u64 id_of(const void* thing) { return reinterpret_cast<u64>(thing); }

// Goes through a trace from its end, and notes which values are lost with the entries that the compactor
// drops.
class TraceCompaction {
 public:
  TraceCompaction(u32 region_size, const EpochView& view, Time watermark, Forgotten& forgotten)
      : region_size_(region_size),
        view_(view),
        watermark_(watermark),
        forgotten_(forgotten),
        compactor_(region_size),
        changed_(region_size / 4 + 1) {}

  bool keeps(const WarpAccess& access) {
    if (access.time < view_.dead_watermark) return false;
    const BlockRecord& block = view_.block_at(access.time);
    const OperationRecord& launch = *block.owner;
    if (!access.is_load() && access.quiet != access.lanes)
      access.for_each_span([&](Span span) { change(span); });
    const bool ran_alone = launch.follows_all_earlier() && access.time < launch.next_start;
    if (compactor_.keeps(access, {launch, &block, block.is_sealed(), ran_alone})) return true;
    access.for_each_span([&](Span span) { drop(span, access.time); });
    return false;
  }

  bool keeps(const RangeAccess& range) {
    if (view_.is_dead(range)) return false;
    for (const Span span : range.spans()) {
      if (range.writes() && !range.is_quiet) change(span);
    }
    if (compactor_.keeps(range)) return true;
    for (const Span span : range.spans())
      drop(span, range.async_op != nullptr ? std::max(range.time(), watermark_) : range.time());
    return false;
  }

 private:
  void change(Span span) { changed_.insert(span.first_word(), span.end_word()); }

  // Where nothing has changed since, the later entry has seen or left the same value.
  void drop(Span span, Time time) {
    u32 word = span.first_word();
    while (word < span.end_word() && !changed_.contains(word)) ++word;
    if (word == span.end_word()) return;
    forgotten_.forget(span, time + 1, region_size_);
  }

  u32 region_size_;
  const EpochView& view_;
  Time watermark_;
  Forgotten& forgotten_;
  Compactor compactor_;
  machine::WordSet changed_;
};

}  // namespace

void Forgotten::forget(Span span, Time before, u32 region_size) {
  if (span.size() > kMostOverwrittenBytes) return forget_all_before(before);
  if (before_ == nullptr) before_ = zeroed_array<Time>(region_size / 4 + 1);
  for (Time& time : std::span(before_.get() + span.first_word(), before_.get() + span.end_word()))
    time = std::max(time, before);
}

size_t Compactor::HashFingerprint::operator()(const Fingerprint& fingerprint) const {
  return hash_of(std::span<const u64>(fingerprint));
}

// Null if there are too many.
Compactor::Site* Compactor::site_of(const void* instruction, const OperationRecord& owner) {
  const std::pair key(instruction, owner.operation.stream);
  if (sites_.size() == kMostSites && !sites_.contains(key)) return nullptr;
  Site& site = sites_.try_emplace(key, region_size_).first->second;
  if (site.owner != &owner) {
    for (const Span span : site.pending) site.cover.add(span);
    site.pending.clear();
    site.owner = &owner;
  }
  return &site;
}

bool Compactor::repeats(const Fingerprint& fingerprint, std::span<const std::byte> details) {
  if (later_entries_.size() == kMostLaterEntries) later_entries_.clear();
  const auto [later, is_new] = later_entries_.try_emplace(fingerprint, details);
  return !is_new && std::ranges::equal(later->second, details);
}

bool Compactor::keeps(const WarpAccess& access, const Author& author) {
  const lower::Access& instruction = *access.access;
  const bool is_plain_read =
      access.is_load() && !instruction.is_strong() && instruction.use.guess == lower::Guess::kNotOne;
  // A CAS that failed is only a read, so it cannot stand for one that did not. And the judge counts a slot's
  // claims.
  const bool is_unlike_others = (instruction.is_strong() && !author.ran_alone) ||
                                (instruction.atomic.is_cas && access.quiet != 0) ||
                                instruction.use.claims_slot;
  Site* const site =
      is_unlike_others ? nullptr : site_of(is_plain_read ? nullptr : &instruction, author.owner);
  bool is_needed = false;
  access.for_each_span([&](Span span) { is_needed = is_needed || !is_covered(span, site); });
  if (!is_needed) return false;
  access.for_each_span([&](Span span) {
    if (access.supersedes_earlier()) return superseded_.add(span);
    // A launch's first store of a value is worth keeping, since it shows what was there before.
    if (site != nullptr) site->add(span, author.is_sealed && !access.is_store());
  });
  if (author.block == nullptr) return true;

  const std::span<const u32> steps(access.steps, access.steps != nullptr ? lane_count(access.lanes) : 0);
  const u64 shape =
      hash_of(steps) << 38 | static_cast<u64>(access.is_contiguous) << 37 | u64{access.warp} << 32;
  return !repeats({id_of(&instruction), id_of(author.block), shape | access.begin,
                   u64{access.lanes} << 32 | access.quiet},
                  std::as_bytes(steps));
}

bool Compactor::keeps(const RangeAccess& range) {
  const AsyncOp* const async_op = range.async_op.get();
  const BlockRecord* const block = async_op != nullptr ? async_op->block.get() : nullptr;
  Site* const site = range.writes() ? nullptr : site_of(nullptr, range.owner());
  if (std::ranges::all_of(range.spans(), [&](Span span) { return is_covered(span, site); })) return false;
  for (const Span span : range.spans()) {
    if (site != nullptr) site->add(span, block != nullptr && block->is_sealed());
    if (range.supersedes_earlier()) superseded_.add(span);
  }

  // A stream's operations end in turn, and so do those of one thread that end in the same way.
  const u64 span = u64{range.span.begin} << 32 | range.span.end;
  const u64 kind = static_cast<u64>(range.kind) << 1 | (range.is_quiet ? 1 : 0);
  if (async_op == nullptr) return !repeats({0, range.owner().operation.stream, span, kind}, {});
  const u64 issuer = u64{async_op->where.pc} << 32 | async_op->issue_stamp(range.lane).thread << 8 | kind;
  return !repeats({async_op->agent, id_of(block), span, issuer}, std::as_bytes(std::span(range.pieces)));
}

bool Compactor::covers(const OperationRecord& launch, Span reads, Span writes) {
  if (!superseded_.contains(writes)) return false;
  return is_covered(reads, launch.follows_all_earlier() ? site_of(nullptr, launch) : nullptr);
}

Trace compacted(const Trace& trace, u32 region_size, const EpochView& view, Time watermark,
                Forgotten& forgotten) {
  const std::span<const WarpAccess> accesses = trace.accesses();
  const std::span<const RangeAccess> ranges = trace.ranges();
  std::vector<std::pair<const WarpAccess*, const RangeAccess*>> kept;
  TraceCompaction compaction(region_size, view, watermark, forgotten);
  for (Trace::Position left = trace.end(); left.accesses + left.ranges > 0;) {
    if (left.ranges > 0 && ranges[left.ranges - 1].position == left.accesses) {
      if (compaction.keeps(ranges[--left.ranges])) kept.emplace_back(nullptr, &ranges[left.ranges]);
    } else if (compaction.keeps(accesses[--left.accesses])) {
      kept.emplace_back(&accesses[left.accesses], nullptr);
    }
  }

  Trace shorter;
  std::ranges::reverse(kept);
  for (const auto& [access, range] : kept)
    access != nullptr ? shorter.append(*access, trace.values()) : shorter.append(*range, trace.values());
  return shorter;
}

}  // namespace warpsan::check
