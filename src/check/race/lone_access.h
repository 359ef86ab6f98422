// Most accesses touch words that nothing unordered has touched, and are forgotten before anything does. They
// only have to be logged.
#pragma once

#include "check/race/shadow.h"

namespace warpsan::check {

struct LoneAccess {
  const machine::AccessEvent& event;
  Shadow& shadow;
  const WarpOrder& warp;
  u32 site;
  Time watermark;  // every access before it precedes this one
  Time dead_watermark;
  bool is_private;

  // Returns false if the access has to be checked against the cells instead.
  bool log() const {
    if (std::max(shadow.newest_range, shadow.newest_journal) >= watermark || is_near(shadow.write_extent))
      return false;
    if (event.access->kind == lower::Access::Kind::kLoad) return log_load();
    if (is_near(shadow.read_extent) || is_near(shadow.loads)) return false;
    return event.access->kind == lower::Access::Kind::kStore ? log_store() : log_atomic();
  }

 private:
  bool is_near(const Extent& extent) const { return extent.may_touch(event.begin, event.end, watermark); }
  bool is_near(const AccessLog& log) const { return log.may_conflict(event.begin, event.end, watermark); }

  bool has_room(AccessLog& log) const {
    if (log.newest() < dead_watermark) log.clear();
    return !log.is_long();
  }

  bool log_load() const {
    const bool meets_stores =
        is_near(shadow.stores) &&
        !(is_private && shadow.stores.has_only_own(event.begin, event.end, watermark, event.where.warp,
                                                   warp.all.watermark()));
    if (meets_stores || is_near(shadow.atomics) || !has_room(shadow.loads)) return false;
    shadow.loads.add(event, event.where.lanes, site, warp.time, watermark);
    return true;
  }

  bool log_atomic() const {
    const bool is_narrow = event.access->scope != lower::Scope::kGpu && !is_private;
    if (is_narrow || shadow.atomic_bytes != event.access->element_bytes || is_near(shadow.stores) ||
        !has_room(shadow.atomics))
      return false;
    shadow.log_atomics(event, site, warp.time, watermark);
    return true;
  }

  bool log_store() const {
    const lower::Access& access = *event.access;
    if (access.is_strong() || access.element_bytes < 4 || !event.pattern->is_distinct ||
        is_near(shadow.atomics))
      return false;
    const LaneMask silent = event.unchanged;

    AccessLog& log = shadow.stores;
    if (!has_room(log)) return false;
    if (log.newest() < watermark) {
      shadow.stored_words.clear();
      shadow.stored_watermark = watermark;
      shadow.has_earlier_writes =
          std::max({log.newest(), shadow.atomics.newest(), shadow.write_extent.newest(),
                    shadow.newest_journal}) >= dead_watermark;
    }
    const machine::Footprint footprint = event.footprint();
    if (watermark < shadow.stored_watermark || shadow.stored_words.contains_any(footprint)) return false;
    shadow.stored_words.insert(footprint);
    const Effect effect = shadow.has_earlier_writes ? Effect::kSilentInLaunch : Effect::kSilent;
    if (silent != 0) log.add(event, silent, site + static_cast<u32>(effect), warp.time, watermark);
    if (silent != event.where.lanes) log.add(event, event.where.lanes & ~silent, site, warp.time, watermark);
    return true;
  }
};

}  // namespace warpsan::check
