#include "check/async/global_async_ops.h"

namespace warpsan::check {
namespace {

constexpr u32 kLineBytes = 256;

}  // namespace

bool GlobalAsyncOps::may_meet(const machine::Region& region, Span span, bool writes) const {
  const auto found = regions_.find(&region);
  if (found == regions_.end()) return false;
  const auto& [read, written] = found->second;
  return written.extent.overlaps(span) || (writes && read.extent.overlaps(span));
}

void GlobalAsyncOps::for_each_conflict(const machine::Region& region, Span span, bool writes,
                                       const Visit& visit) {
  if (!may_meet(region, span, writes)) return;
  auto& [read, written] = regions_.at(&region);
  search(written, span, true, visit);
  if (writes) search(read, span, false, visit);
}

void GlobalAsyncOps::search(Ranges& ranges, Span span, bool are_writes, const Visit& visit) const {
  if (!ranges.extent.overlaps(span)) return;
  for (; ranges.indexed < ranges.entries.size(); ++ranges.indexed) {
    const Span added = ranges.entries[ranges.indexed].span;
    for (u32 line = added.begin / kLineBytes; line * kLineBytes < added.end; ++line)
      ranges.by_line.emplace(line, ranges.indexed);
  }
  std::vector<u32> met;
  for (u32 line = span.begin / kLineBytes; line * kLineBytes < span.end; ++line) {
    for (auto [next, end] = ranges.by_line.equal_range(line); next != end; ++next) {
      if (ranges.entries[next->second].span.overlaps(span)) met.push_back(next->second);
    }
  }
  std::ranges::sort(met);
  met.erase(std::unique(met.begin(), met.end()), met.end());
  for (const u32 index : met) {
    const Entry& entry = ranges.entries[index];
    const AsyncOp& async_op = *ranges.async_ops[entry.async_op];
    if (!is_over_(async_op)) visit({async_op, entry.lane, are_writes});
  }
}

void GlobalAsyncOps::add(const std::shared_ptr<const AsyncOp>& async_op,
                         std::span<const machine::ByteRange> byte_ranges, bool writes) {
  const machine::Region* region = nullptr;
  Ranges* ranges = nullptr;
  for (const machine::ByteRange& range : byte_ranges) {
    if (range.region->is_shared()) continue;
    if (region != range.region) {
      region = range.region;
      ranges = &regions_[region][writes ? 1 : 0];
      if (ranges->entries.size() >= ranges->prune_at) prune(*ranges);
      ranges->async_ops.push_back(async_op);
    }
    const Span span{range.begin, range.end};
    ranges->extent.add(span);
    ranges->entries.push_back({span, static_cast<u32>(ranges->async_ops.size() - 1), range.lane});
  }
}

void GlobalAsyncOps::prune(Ranges& ranges) const {
  Ranges kept;
  u32 async_op = lower::kNone;
  bool is_kept = false;
  for (const Entry& entry : ranges.entries) {
    if (async_op != entry.async_op) {
      async_op = entry.async_op;
      is_kept = !is_over_(*ranges.async_ops[async_op]);
      if (is_kept) kept.async_ops.push_back(std::move(ranges.async_ops[async_op]));
    }
    if (!is_kept) continue;
    kept.extent.add(entry.span);
    kept.entries.push_back({entry.span, static_cast<u32>(kept.async_ops.size() - 1), entry.lane});
  }
  kept.prune_at += 2 * kept.entries.size();
  ranges = std::move(kept);
}

}  // namespace warpsan::check
