#include "check/filter/cells.h"

#include "check/filter/rows.h"
#include "support/invariant.h"

namespace warpsan::check {
namespace {

constexpr std::array kAllRoles{Role::kRead, Role::kWrite, Role::kSync};

// How far apart an access in `block` is from the earlier one at that time, if they are in different blocks.
// Nothing if the later, which has that watermark, can take the earlier's place.
std::optional<Cell::Width> distance_from(Time earlier, const BlockRecord& block, Time watermark,
                                         const EpochView& view) {
  if (earlier < view.dead_watermark || earlier < watermark) return std::nullopt;
  const BlockRecord& other = view.block_at(earlier);
  if (&other == &block) return Cell::kThread;
  if (other.owner == block.owner) return Cell::kLaunch;
  return other.owner->precedes(*block.owner) ? std::nullopt : std::optional(Cell::kAnyone);
}

constexpr u32 width_between(u32 who, u32 other_who) {
  const u32 difference = (who ^ other_who) & Cell::kThreadBits;
  const u32 in_block =
      difference >= kWarpSize ? Cell::kBlock : (difference != 0 ? Cell::kWarp : Cell::kThread);
  return std::max({in_block, who & ~Cell::kThreadBits, other_who & ~Cell::kThreadBits});
}

void merge(Cell& cell, Cell fresh, const BlockRecord& block, const EpochView& view) {
  std::optional<Cell::Width> distance = Cell::kThread;
  if (view.private_to == nullptr) {
    const Time watermark = block.watermark_at(fresh.time);
    distance = distance_from(cell.time, block, watermark, view);
    // An operation may precede this one though the others that the cell stands for do not.
    if (!distance && cell.width() == Cell::kAnyone && cell.time >= watermark) distance = Cell::kAnyone;
  }
  if (!distance || cell.time < view.dead_watermark) {
    cell = fresh;
    return;
  }
  cell = {std::max(cell.time, fresh.time),
          std::max<u32>(*distance, width_between(cell.who, fresh.who)) | fresh.thread()};
}

bool follows(const Viewpoint& viewpoint, Cell cell, Role role, const EpochView& view) {
  if (cell.time < viewpoint.watermark) return true;
  if (cell.width() == Cell::kAnyone) return false;
  const BlockRecord& block = view.block_at(cell.time);
  const bool is_load = role == Role::kRead;
  if (cell.width() == Cell::kThread)
    return viewpoint.follows(
        Party{block.owner.get(), &block, {cell.time, cell.thread()}, nullptr, nullptr, !is_load});
  if (viewpoint.follows(*block.owner)) return true;
  if (cell.width() == Cell::kLaunch || viewpoint.order == nullptr) return false;
  return holds_for_all(viewpoint.lanes, [&](u32 lane) {
    const Viewer viewer{*viewpoint.order, viewpoint.warp, lane};
    return viewer.follows_block(block, cell.time) ||
           (cell.width() == Cell::kWarp &&
            viewer.follows_warp(block, cell.thread() / kWarpSize, cell.time, is_load));
  });
}

// Whether the read-only cache has the cell's writes, which are not before the viewpoint's watermark.
bool is_in_cache(const Viewpoint& viewpoint, Cell cell, Role role, const EpochView& view) {
  return follows(viewpoint, {cell.time, std::max<u32>(cell.width(), Cell::kLaunch)}, role, view) &&
         !viewpoint.owner->overlaps(*view.block_at(cell.time).owner);
}

}  // namespace

// The loops that nearly all the time goes in.
template <VectorTarget Target>
class CellRows {
 public:
  CellRows(Cells& cells, const EpochView& view) : cells_(cells), view_(view) {}

  void enter(const WarpAccess& access) {
    const Lanes offsets = access.offsets();
    const u32 bytes = access.access->bytes();
    if (!cells_.is_shared_) cells_.stamped_.add({access.begin, V::bounds(offsets).second + bytes});
    const u32 first_thread = access.warp * kWarpSize;
    Cell* const cells = cells_.cells_of(access.role);
    const BlockRecord& block = view_.block_at(access.time);
    const auto merge_one = [&](u32 granule, u32 who) {
      merge(cells[granule], {access.time, who}, block, view_);
    };

    if (access.has_one_address()) {
      const u32 who = (first_thread + first_lane(access.lanes)) |
                      (lane_count(access.lanes) > 1 ? Cell::kWarp : Cell::kThread);
      for (u32 granule = access.begin >> cells_.shift_; granule < (access.begin + bytes) >> cells_.shift_;
           ++granule)
        merge_one(granule, who);
      return;
    }
    const bool replaces = access.supersedes_earlier();
    if (replaces && !access.is_contiguous) return replace_by_lane(access, offsets, cells);
    const bool is_distinct = access.is_distinct || V::are_distinct(offsets, access.lanes);
    for_each_row(offsets, access.lanes, access.is_contiguous, bytes, [&](const Row<Target>& row) {
      Lanes whos;
      for (u32 i = 0; i < kWarpSize; ++i) whos[i] = first_thread + row.lanes[i];
      if (replaces) return row.write(cells, access.time, whos, row.positions);
      const LaneMask done = is_distinct ? merge_row(row, cells, access, whos, block) : 0;
      for (const u32 i : EachLane(row.positions & ~done)) merge_one(row.granules[i], whos[i]);
    });
  }

  void check(const machine::AccessEvent& event, const Viewpoint& viewpoint, Roles roles,
             Suspects& suspects) const {
    Lanes offsets = event.pattern->steps;
    for (u32& offset : offsets) offset += event.begin;
    for_each_row(offsets, event.where.lanes, event.pattern->is_contiguous, event.access->bytes(),
                 [&](const Row<Target>& row) {
                   for (const Role role : kAllRoles) {
                     if ((roles & bit_for(role)) != 0) check_row(row, event, viewpoint, role, suspects);
                   }
                 });
  }

 private:
  using V = Simd<Target>;

  template <typename Visit>
  void for_each_row(const Lanes& offsets, LaneMask lanes, bool is_contiguous, u32 bytes,
                    const Visit& visit) const {
    const u32 count = bytes >> cells_.shift_;
    for (u32 index = 0; index < count; ++index)
      visit(Row<Target>(offsets, lanes, is_contiguous, cells_.shift_, count, index));
  }

  // A lane's cells lie side by side, so this takes fewer stores than rows would.
  void replace_by_lane(const WarpAccess& store, const Lanes& offsets, Cell* cells) const {
    const u32 shift = cells_.shift_;
    const auto fill = [&](auto count) {
      for (const u32 lane : EachLane(store.lanes))
        std::fill_n(cells + (offsets[lane] >> shift), count(),
                    Cell{store.time, store.warp * kWarpSize + lane});
    };
    const u32 count = store.access->bytes() >> shift;
    if (count == 1) return fill(std::integral_constant<u32, 1>());
    if (count == 4) return fill(std::integral_constant<u32, 4>());
    fill([&] { return count; });
  }

  // Returns the positions that needed no lookup of a block: those from before its launch, and its block's
  // own.
  LaneMask merge_row(const Row<Target>& row, Cell* cells, const WarpAccess& access, const Lanes& whos,
                     const BlockRecord& block) const {
    const auto old = row.read(cells);
    const Time time = access.time;
    const Time earliest_own = view_.private_to != nullptr ? 0 : time;
    const Time watermark =
        std::max(view_.dead_watermark, view_.private_to != nullptr ? 0 : block.watermark_at(time));
    Lanes merged;
    const Time warp_watermark = access.follows_warp && view_.private_to != nullptr ? time : 0;
    for (u32 i = 0; i < kWarpSize; ++i) {
      const u32 width = width_between(old.whos[i], whos[i]);
      const Time bound = width <= Cell::kWarp ? std::max(watermark, warp_watermark) : watermark;
      const bool is_replaced = old.times[i] < bound;
      merged[i] = whos[i] | (is_replaced ? 0 : width);
    }
    const LaneMask done =
        row.positions & (V::where([&](u32 i) { return old.times[i] < watermark; }) |
                         V::where([&](u32 i) { return old.times[i] - earliest_own <= time - earliest_own; }));
    row.write(cells, time, merged, done);
    return done;
  }

  // The positions that precede by the tests that need no lookup.
  LaneMask plainly_preceding(const Row<Target>& row, const typename Row<Target>::Contents& old,
                             const Viewpoint& viewpoint, Role role) const {
    const auto before = [&](Time limit) { return V::where([&](u32 i) { return old.times[i] < limit; }); };
    const LaneMask before_watermark = before(viewpoint.watermark);
    if ((row.positions & ~before_watermark) == 0) return before_watermark;

    const BlockOrder& order = *viewpoint.order;
    const WarpOrder& warp = order.warp(viewpoint.warp);
    const u32 first_thread = viewpoint.warp * kWarpSize;
    const LaneMask is_own = V::where([&](u32 i) { return old.whos[i] == first_thread + row.lanes[i]; });
    const LaneMask in_warp =
        V::where([&](u32 i) { return (old.whos[i] & ~Cell::kWarp) - first_thread < kWarpSize; });
    const Time warp_watermark =
        std::max(warp.all.watermark(), role == Role::kRead ? warp.loads.watermark() : 0);
    const LaneMask if_in_block = is_own | (in_warp & before(warp_watermark));
    if (view_.private_to != nullptr) return before_watermark | if_in_block;

    const LaneMask in_block = ~before(view_.epochs.own_since(order.record())) &
                              V::where([&](u32 i) { return old.whos[i] < Cell::kLaunch; });
    return before_watermark | (in_block & (if_in_block | before(order.watermark(false))));
  }

  void check_row(const Row<Target>& row, const machine::AccessEvent& event, const Viewpoint& viewpoint,
                 Role role, Suspects& suspects) const {
    const auto old = row.read(cells_.cells_of(role));
    // The read-only cache is not kept coherent within a launch, so no order helps there.
    const bool is_cached = event.access->is_read_only;
    const LaneMask clear = is_cached ? V::where([&](u32 i) { return old.times[i] < viewpoint.watermark; })
                                     : plainly_preceding(row, old, viewpoint, role);
    for (const u32 i : EachLane(row.positions & ~clear)) {
      const Span granule{row.granules[i] << cells_.shift_, (row.granules[i] + 1) << cells_.shift_};
      if (suspects.contains_all(granule)) continue;
      const Cell cell{old.times[i], old.whos[i]};
      Viewpoint of_lane = viewpoint;
      of_lane.lanes = lane_bit(row.lanes[i]);
      const bool is_clear =
          is_cached ? is_in_cache(of_lane, cell, role, view_) : follows(of_lane, cell, role, view_);
      if (!is_clear) suspects.add(granule);
    }
  }

  Cells& cells_;
  const EpochView& view_;
};

namespace {

struct Enter {
  template <VectorTarget Target>
  static void run(Cells& cells, const EpochView& view, std::span<const WarpAccess> accesses, Role role) {
    for (const WarpAccess& access : accesses) {
      if (access.role == role && access.time >= view.dead_watermark)
        CellRows<Target>(cells, view).enter(access);
    }
  }
};

struct Check {
  template <VectorTarget Target>
  static void run(Cells& cells, const EpochView& view, const machine::AccessEvent& event,
                  const Viewpoint& viewpoint, Roles roles, Suspects& suspects) {
    CellRows<Target>(cells, view).check(event, viewpoint, roles, suspects);
  }
};

}  // namespace

void Cells::clear() {
  cells_ = {};
  cursors_ = {};
  stamped_ = {};
}

// Only those in global memory: shared memory's are in SharedAsyncOps. No thread's knowledge of their issue
// says that they have ended, so they count as the whole launch's.
void Cells::enter_ranges(const Trace& trace, const EpochView& view, Role role) {
  for (const RangeAccess& range : trace.ranges().subspan(cursors_[static_cast<size_t>(role)].ranges)) {
    if (range.async_op == nullptr || view.is_dead(range) ||
        role != (range.writes() ? Role::kWrite : Role::kRead))
      continue;
    stamped_.add(range.span);
    for (const Span span : range.spans()) {
      for (u32 granule = span.begin >> shift_; granule << shift_ < span.end; ++granule)
        merge(cells_of(role)[granule], {range.time(), Cell::kLaunch}, *range.async_op->block, view);
    }
  }
}

void Cells::catch_up(const Trace& trace, const EpochView& view, Roles roles, u32 grain) {
  const u32 shift = std::countr_zero(grain | trace.grain() | 1U << kWidestShift);
  if (shift < shift_) clear();
  shift_ = std::min(shift_, shift);
  for (const Role role : kAllRoles) {
    if ((roles & bit_for(role)) == 0) continue;
    const auto index = static_cast<size_t>(role);
    if (cells_[index] == nullptr) cells_[index] = zeroed_array<Cell>((region_size_ >> shift_) + kWarpSize);
    invariant(cursors_[index].accesses <= trace.end().accesses,
              "the cells are told when the trace gets shorter");
    const std::span<const WarpAccess> fresh = trace.accesses().subspan(cursors_[index].accesses);
    using Signature = void(Cells&, const EpochView&, std::span<const WarpAccess>, Role);
    if (!fresh.empty()) Vectorised<Enter, Signature>::pick(vectors_)(*this, view, fresh, role);
    if (!is_shared_) enter_ranges(trace, view, role);
    cursors_[index] = trace.end();
  }
}

void Cells::check(const Trace& trace, const EpochView& view, const machine::AccessEvent& event,
                  const Viewpoint& viewpoint, Roles roles, Suspects& suspects) {
  catch_up(trace, view, roles, grain_of(*event.access));
  using Signature =
      void(Cells&, const EpochView&, const machine::AccessEvent&, const Viewpoint&, Roles, Suspects&);
  Vectorised<Check, Signature>::pick(vectors_)(*this, view, event, viewpoint, roles, suspects);
}

void Cells::check(const Trace& trace, const EpochView& view, Span span, const Viewpoint& viewpoint,
                  Roles roles, Suspects& suspects) {
  catch_up(trace, view, roles, 0);
  const Span part = is_shared_ ? span : span.within(stamped_);
  for (const Role role : kAllRoles) {
    if (part.is_empty() || (roles & bit_for(role)) == 0) continue;
    Cell cleared;
    for (u32 granule = part.begin >> shift_; granule << shift_ < part.end; ++granule) {
      const Cell cell = cells_of(role)[granule];
      if (cell == cleared || follows(viewpoint, cell, role, view)) {
        cleared = cell;
      } else {
        suspects.add(part.within({granule << shift_, (granule + 1) << shift_}));
      }
    }
  }
}

}  // namespace warpsan::check
