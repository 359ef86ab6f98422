#include "check/departures.h"

namespace warpsan::check {

void Departures::block_started(u32 block_slot) {
  if (block_slot == blocks_.size()) blocks_.push_back({.warps = std::vector<Warp>(launch_.warps())});
  for (Warp& warp : blocks_[block_slot].warps) warp.clear();
  blocks_[block_slot].departures.clear();
}

void Departures::exited(const Where& where) {
  Block& block = blocks_[where.block_slot];
  const Warp& warp = block.warps[where.warp];
  LaneMask rest = where.lanes;
  const auto add = [&](LaneMask lanes, Pc last_access) {
    if ((lanes & rest) != 0) block.departures.push_back({where.with_lanes(lanes & rest), last_access});
    rest &= ~lanes;
  };
  add(warp.recent_lanes, warp.recent);
  add(~warp.earlier_lanes, lower::kNone);
  while (rest != 0) {
    const Pc pc = warp.earlier[first_lane(rest)];
    add(lanes_where([&](u32 lane) { return warp.earlier[lane] == pc; }), pc);
  }
}

bool Departures::went_round(const Departure& departure, Pc pc) {
  const Pc access = departure.last_access;
  if (access == lower::kNone) return false;
  const auto [entry, is_new] = is_past_.try_emplace({pc, access});
  if (is_new) entry->second = launch_.program->leads_to(pc, access) && !launch_.program->leads_to(access, pc);
  return entry->second;
}

}  // namespace warpsan::check
