#include "machine/tmem/footprint.h"

#include "machine/ops/access.h"

namespace warpsan::machine {
namespace {

void append(std::vector<ByteRange>& ranges, const ByteRange& next) {
  ByteRange* const last = ranges.empty() ? nullptr : &ranges.back();
  if (last == nullptr || last->region != next.region || next.begin < last->begin || next.begin > last->end)
    return ranges.push_back(next);
  last->end = std::max(last->end, next.end);
}

void sort_and_join(std::vector<ByteRange>& ranges) {
  const auto position = [](const ByteRange& range) {
    return u64{range.region->block_slot} << 32 | range.address();
  };
  if (std::ranges::is_sorted(ranges, {}, position)) return;
  std::ranges::sort(ranges, {}, position);
  for (const ByteRange& range : std::exchange(ranges, {})) append(ranges, range);
}

// Calls `visit` with the first cell and the length of each run of lanes.
template <typename Visit>
void for_each_run(const TmemTile& tile, const Visit& visit) {
  for (u32 column = tile.columns.first; column < tile.columns.end(); ++column) {
    for (u32 quarter = 0; quarter < kTmemQuarters; ++quarter) {
      for (LaneMask rest = tile.lanes[quarter]; rest != 0;) {
        const u32 first = first_lane(rest);
        const u32 count = std::countr_one(rest >> first);
        visit(TmemCell{quarter * kWarpSize + first, column}, count);
        rest &= ~low_bits(first + count);
      }
    }
  }
}

}  // namespace

bool TmemFootprint::add(TensorMemory& memory, const TmemTile& tile, std::vector<ByteRange>& ranges) {
  const u32 missing = memory.first_missing(tile.columns);
  if (missing != tile.columns.end()) {
    TmemMisuse misuse{
        .where = at_.where(), .columns = tile.columns, .value = missing, .allocations = memory.usage.live};
    if (const TmemAllocation* const freed = allocation_with(memory.usage.freed, {missing, 1})) {
      misuse.kind = TmemMisuse::Kind::kFreed;
      misuse.other = freed->where;
    }
    report_tmem_misuse(at_.step, misuse);
    return false;
  }
  const auto lane = static_cast<u8>(first_lane(at_.lanes));
  for_each_run(tile, [&](TmemCell first, u32 count) {
    append(ranges, {&memory.region, first.offset(), first.offset() + 4 * count, lane});
  });
  return true;
}

void TmemFootprint::read_shared(Region& region, u32 begin, u32 bytes) {
  append(shared_reads_, {&region, begin, begin + bytes, static_cast<u8>(first_lane(at_.lanes))});
}

void TmemFootprint::tell(u64 accumulator, const std::optional<Where>& partner) {
  for (std::vector<ByteRange>* ranges : {&shared_reads_, &reads_, &writes_}) sort_and_join(*ranges);
  tell_of_tmem(at_.step, &TmemObserver::issued,
               TmemIssue{at_.where(), at_.op, shared_reads_, reads_, writes_, accumulator, partner});
}

Taint cell_taint(Step& step, const TensorMemory& memory, TmemCell cell, u32 bytes) {
  const Region& region = memory.region;
  if (region.is_word_defined(cell.offset())) return {};
  return sourced(step, region.taint(cell.offset(), bytes), region.object, cell.offset());
}

void spoil_tile(Step& step, TensorMemory& memory, const TmemTile& tile) {
  for_each_run(tile, [&](TmemCell first, u32 count) {
    if (allocation_with(memory.usage.live, {first.column, 1}) != nullptr)
      spoil_bytes(step, {&memory.region, first.offset(), first.offset() + 4 * count});
  });
}

}  // namespace warpsan::machine
