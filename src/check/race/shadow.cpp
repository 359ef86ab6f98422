#include "check/race/shadow.h"

#include "check/race/rows.h"

namespace warpsan::check {
namespace {

// Whether the earlier of two stamps, neither of them dead, says nothing that the later does not.
bool is_superseded(Stamp old, Stamp fresh, Time watermark, const Horizon& horizon) {
  if (!stands_for(horizon.sites[fresh.site], horizon.sites[old.site])) return false;
  if (old.time < watermark) return true;
  if (old.time == fresh.time && old.thread == fresh.thread) return true;
  const BlockRecord& block = horizon.block_at(fresh.time);
  const BlockRecord& old_block = horizon.block_at(old.time);
  if (&block == &old_block && old.thread == fresh.thread) return old.time <= fresh.time;
  return block.is_sealed() && block.owner == old_block.owner && !horizon.sites[old.site].writes;
}

// A cell cannot say that an atomic came after its read, that a strong read saw its write, or that there were
// reads both before and after a change of value.
bool fits_in_cell(const AccessKind& site, Stamp write, Stamp read, Time watermark, const Horizon& horizon) {
  if (site.writes) return read.time < horizon.dead_watermark;
  if (write.time < watermark) return true;
  // kChangesAgain stands for the read before it, but only in a race, which strong stores need not have.
  const AccessKind& writer = horizon.sites[write.site];
  const bool stands_for_read = writer.effect == Effect::kChangesAgain && !writer.access->is_strong();
  const bool would_hide_change = read.time >= watermark && read_precedes_write(read, write, horizon.sites) &&
                                 !writer.is_silent() && !stands_for_read;
  return !site.access->is_strong() && !would_hide_change;
}

// A logged read may take the place of any read before this time.
Time replaceable_below(const AccessLog::Entry& entry, const Horizon& horizon) {
  if (!horizon.sites[entry.site].is_plain) return horizon.dead_watermark;
  if (horizon.own_block != nullptr) return entry.watermark;
  const BlockRecord& block = horizon.block_at(entry.time);
  return block.is_sealed() && block.owner->follows_all_earlier() ? block.owner->next_start : entry.watermark;
}

struct Drain {
  template <VectorTarget Target>
  static void run(Shadow& shadow, const AccessLog& log, const Horizon& horizon) {
    for (const AccessLog::Entry& entry : log.entries()) {
      if (entry.time < horizon.dead_watermark) continue;
      drain<Target>(shadow, entry, log.offsets(entry, horizon.sites[entry.site].access->bytes()), horizon);
    }
  }

  template <VectorTarget Target>
  static void drain(Shadow& shadow, const AccessLog::Entry& entry, const Lanes& offsets,
                    const Horizon& horizon) {
    using V = Simd<Target>;
    const AccessKind& site = horizon.sites[entry.site];
    const u32 bytes = site.access->bytes();
    u32 end = 0;
    for (const u32 offset : offsets) end = std::max(end, offset + bytes);
    (site.writes ? shadow.write_extent : shadow.read_extent)
        .add(entry.time, entry.begin, end, horizon.dead_watermark);
    if (site.writes) shadow.newest_atomic = std::max(shadow.newest_atomic, entry.time);
    const bool is_contiguous = entry.pattern == AccessLog::kContiguous;
    const bool may_observe = site.access->is_strong() && shadow.write_extent.newest() >= entry.watermark;
    const bool is_simple =
        !site.writes && !may_observe && (is_contiguous || V::are_distinct(offsets, entry.lanes));
    const Time limit = is_simple ? replaceable_below(entry, horizon) : 0;
    const u32 count = bytes >> shadow.shift();
    for (u32 index = 0; index < count; ++index) {
      const Row<Target> row(offsets, entry.lanes, is_contiguous, shadow.shift(), count, index);
      Lanes identities;
      for (u32 i = 0; i < kWarpSize; ++i)
        identities[i] = identity_of(entry.first_thread + row.lanes[i], entry.site);
      LaneMask free = is_simple ? row.positions : 0;
      if (free != 0) {
        const Lanes times = row.read(shadow.reads()).times;
        free &= V::where([&](u32 i) { return times[i] < limit; });
        if (shadow.has_histories() ||
            (limit > entry.watermark && shadow.write_extent.newest() >= entry.watermark)) {
          const Lanes written = row.read(shadow.writes()).times;
          const LaneMask is_outdated = V::where([&](u32 i) { return times[i] <= written[i]; }) &
                                       V::where([&](u32 i) { return times[i] >= entry.watermark; });
          free &= ~is_outdated & V::where([&](u32 i) { return written[i] != Shadow::kHasHistory; });
        }
        row.write(shadow.reads(), entry.time, identities, free);
      }
      for (const u32 i : EachLane(row.positions & ~free)) {
        shadow.remember(row.granules[i], {entry.time, thread_in(identities[i]), entry.site}, entry.watermark,
                        horizon);
      }
    }
  }
};

// Everything that a logged store's cells hold precedes it.
struct DrainStores {
  template <VectorTarget Target>
  static void run(Shadow& shadow, const Horizon& horizon) {
    for (const AccessLog::Entry& entry : shadow.stores.entries()) {
      if (entry.time < horizon.dead_watermark) continue;
      const u32 bytes = horizon.sites[entry.site].access->bytes();
      drain<Target>(shadow, entry, shadow.stores.offsets(entry, bytes), horizon);
    }
  }

  template <VectorTarget Target>
  static void drain(Shadow& shadow, const AccessLog::Entry& entry, const Lanes& offsets,
                    const Horizon& horizon) {
    const u32 bytes = horizon.sites[entry.site].access->bytes();
    u32 end = 0;
    for (const u32 offset : offsets) end = std::max(end, offset + bytes);
    shadow.write_extent.add(entry.time, entry.begin, end, entry.watermark);
    const u32 count = bytes >> shadow.shift();
    for (u32 index = 0; index < count; ++index) {
      const Row<Target> row(offsets, entry.lanes, entry.pattern == AccessLog::kContiguous, shadow.shift(),
                            count, index);
      for (const u32 i : EachLane(shadow.has_histories() ? row.positions : 0)) {
        if (shadow.writes()[row.granules[i]].time == Shadow::kHasHistory) shadow.collapse(row.granules[i]);
      }
      Lanes identities;
      for (u32 i = 0; i < kWarpSize; ++i)
        identities[i] = identity_of(entry.first_thread + row.lanes[i], entry.site);
      row.write(shadow.writes(), entry.time, identities, row.positions);
    }
  }
};

struct StampCells {
  template <VectorTarget Target>
  static void run(Shadow& shadow, const AccessLog::Entry& entry, const Lanes& offsets,
                  const Horizon& horizon) {
    const AccessKind& site = horizon.sites[entry.site];
    if (site.is_store() && !site.access->is_strong())
      return DrainStores::drain<Target>(shadow, entry, offsets, horizon);
    Drain::drain<Target>(shadow, entry, offsets, horizon);
  }
};

}  // namespace

Shadow::Shadow(const machine::Region& region) : stored_words(region.size / 4), size_(region.size) {
  constexpr size_t kMegabyte = 1 << 20;
  const size_t longest = std::clamp(size_t{32} * size_, 48 * kMegabyte, 192 * kMegabyte);
  for (AccessLog* log : {&loads, &atomics, &stores})
    log->set_longest(region.is_shared() ? kMegabyte : longest);
}

bool Shadow::has_range_write_after(Time since, u32 begin, u32 end) const {
  return newest_range > since && std::ranges::any_of(ranges, [&](const RangeAccess& range) {
           return range.writes && range.owner->start > since && range.begin < end && begin < range.end;
         });
}

bool Shadow::may_be_outdated(const RangeAccess& range, u32 begin, u32 end) const {
  if (range.writes) return false;
  const Time since = range.owner->start;
  const auto is_later_launch = [&](const JournalPart& part) {
    return part.journal->launch().start > since && part.writes.overlaps({begin, end});
  };
  return std::ranges::any_of(journals, is_later_launch) || write_extent.may_touch(begin, end, since) ||
         stores.may_conflict(begin, end, since) || atomics.may_conflict(begin, end, since) ||
         has_range_write_after(since, begin, end);
}

bool Shadow::may_have_unordered(Span span, bool counts_reads, const OperationRecord& later) const {
  if (span.is_empty()) return false;
  const auto is_near = [&](const AccessLog& log) {
    return log.may_conflict(span.begin, span.end, later.watermark);
  };
  const auto is_unordered = [&](const RangeAccess& range) {
    return (range.writes || counts_reads) && span.overlaps({range.begin, range.end}) &&
           !range.owner->precedes(later);
  };
  return write_extent.may_touch(span.begin, span.end, later.watermark) || is_near(stores) ||
         is_near(atomics) ||
         (counts_reads && (read_extent.may_touch(span.begin, span.end, later.watermark) || is_near(loads))) ||
         std::ranges::any_of(ranges, is_unordered) || journals_may_touch(span, counts_reads, later);
}

void Shadow::attach(JournalPart part, Time newest, const Horizon& horizon) {
  for (AccessLog* log : {&stores, &atomics, &loads}) {
    if (log->newest() < horizon.dead_watermark) log->clear();
  }
  drain_logs(horizon);
  if (!journals.empty() && journals.front().journal->launch().is_settled) forget_settled_journals();
  part.has_earlier_writes =
      write_extent.newest() >= horizon.dead_watermark ||
      std::ranges::any_of(journals, [](const JournalPart& earlier) { return !earlier.writes.is_empty(); });
  journals.push_back(std::move(part));
  newest_journal = newest;
}

void Shadow::stamp_cells(const AccessLog::Entry& entry, const Lanes& offsets, const Horizon& horizon) {
  using Signature = void(Shadow&, const AccessLog::Entry&, const Lanes&, const Horizon&);
  Vectorised<StampCells, Signature>::pick(horizon.vectors)(*this, entry, offsets, horizon);
}

void Shadow::log_swaps(const machine::AccessEvent& event, u32 site, Time time, Time watermark) {
  for (LaneMask rest = event.where.lanes & ~event.failed; rest != 0;) {
    const u8 changed = event.changed_bytes[first_lane(rest)];
    LaneMask alike = 0;
    for (const u32 lane : EachLane(rest)) alike |= event.changed_bytes[lane] == changed ? lane_bit(lane) : 0;
    atomics.add(event, alike, site + changed, time, watermark);
    rest &= ~alike;
  }
  if (event.failed != 0) atomics.add(event, event.failed, site + AccessKinds::kFailedCas, time, watermark);
}

void Shadow::refine(u32 shift) {
  const size_t granules = (size_t{size_} + 8) >> shift;
  const Zeroed<Stamp> old_writes = std::exchange(writes_, zeroed_array<Stamp>(granules));
  const Zeroed<Stamp> old_reads = std::exchange(reads_, zeroed_array<Stamp>(granules));
  const u32 parts = 1U << (shift_ - shift);
  for (u32 old = begin_ >> shift_; u64{old} << shift_ < end_; ++old) {
    const Stamp write = old_writes.get()[old];
    const Stamp read = old_reads.get()[old];
    for (u32 part = 0; part < parts; ++part) {
      const u32 granule = old * parts + part;
      if (read.time != 0) reads()[granule] = read;
      if (write.time != 0) writes()[granule] = write;
      if (write.time != kHasHistory || part == 0) continue;
      writes()[granule] = new_history();
      history_of(granule) = history_of(old * parts);
    }
  }
  shift_ = shift;
}

Stamp Shadow::new_history() {
  if (free_histories_.empty()) {
    free_histories_.push_back(histories_.size());
    histories_.emplace_back();
  }
  const u32 index = free_histories_.back();
  free_histories_.pop_back();
  return std::bit_cast<Stamp>(std::array{kHasHistory, index});
}

History& Shadow::expand(u32 granule, const Horizon& horizon) {
  const Stamp write = writes()[granule];
  if (write.time == kHasHistory) return history_of(granule);
  const Stamp read = reads()[granule];
  if (read.time != 0) reads()[granule] = {};
  writes()[granule] = new_history();
  History& history = history_of(granule);
  const bool read_came_first = read_precedes_write(read, write, horizon.sites);
  for (const Stamp stamp : {read_came_first ? read : write, read_came_first ? write : read}) {
    if (stamp.time >= horizon.dead_watermark) history.add(stamp, horizon.sites[stamp.site]);
  }
  return history;
}

void Shadow::collapse(u32 granule) {
  History& history = history_of(granule);
  history.clear();
  free_histories_.push_back(&history - histories_.data());
  writes()[granule] = {};
}

void Shadow::add_to_history(u32 granule, Stamp stamp, const Horizon& horizon) {
  History& history = expand(granule, horizon);
  if (history.is_due_for_compaction())
    history.compact(horizon.sites, horizon.epochs, horizon.own_block, horizon.dead_watermark);
  history.add(stamp, horizon.sites[stamp.site]);
}

[[gnu::noinline]] void Shadow::remember(u32 granule, Stamp stamp, Time watermark, const Horizon& horizon) {
  if (writes()[granule].time == kHasHistory && history_of(granule).newest() < horizon.dead_watermark)
    collapse(granule);
  if (writes()[granule].time != kHasHistory) {
    const bool is_write = horizon.sites[stamp.site].writes;
    Stamp& cell = (is_write ? writes() : reads())[granule];
    const bool has_room =
        fits_in_cell(horizon.sites[stamp.site], writes()[granule], reads()[granule], watermark, horizon);
    if (has_room && (cell.time < horizon.dead_watermark || is_superseded(cell, stamp, watermark, horizon))) {
      cell = stamp;
      return;
    }
  }
  add_to_history(granule, stamp, horizon);
}

void Shadow::drain_stores(const Horizon& horizon) {
  if (!journals.empty()) replay_journals(horizon);
  if (stores.newest() == 0) return;
  Vectorised<DrainStores, void(Shadow&, const Horizon&)>::pick(horizon.vectors)(*this, horizon);
  stores.clear();
  stored_words.clear();
}

void Shadow::drain_logs(const Horizon& horizon) {
  if (stores.newest() != 0) drain_stores(horizon);
  drain(atomics, horizon);
  drain(loads, horizon);
}

void Shadow::drain(AccessLog& log, const Horizon& horizon) {
  if (log.newest() != 0) drain_stores(horizon);
  Vectorised<Drain, void(Shadow&, const AccessLog&, const Horizon&)>::pick(horizon.vectors)(*this, log,
                                                                                            horizon);
  log.clear();
}

}  // namespace warpsan::check
