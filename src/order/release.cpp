// The edges that strong writes and reads give: what a word publishes, and who takes it.
#include <algorithm>

#include "order/block_order.h"

namespace warpsan::order {
namespace {

using Kind = lower::Access::Kind;

using lower::Scope;

}  // namespace

// The widest scope whose threads the access can synchronise with.
Scope BlockOrder::reach_of(const machine::AccessEvent& event) const {
  const Scope scope =
      std::min(event.access->scope, event.region->is_shared() ? Scope::kCluster : Scope::kGpu);
  return scope == Scope::kCluster && !is_clustered_ ? Scope::kCta : scope;
}

bool BlockOrder::synchronises(const machine::AccessEvent& event, const SyncClocks& sync_clocks) const {
  const lower::Access& access = *event.access;
  if (access.kind == Kind::kLoad && !access.is_strong()) return false;
  const WarpOrder& warp = warps_[event.where.warp];
  const bool may_release = access.releases() || !warp.threads.empty() || !warp.carried.narrow.is_empty();
  if (access.is_strong() && (access.acquires() || access.kind != Kind::kLoad) && may_release) return true;
  if (access.is_strong() && access.kind != Kind::kLoad && may_hand_over(event)) return true;
  return !sync_clocks.empty() && has_any_in(sync_clocks, event.begin, event.end);
}

Released BlockOrder::fences_of(u32 warp, u32 lane) {
  if (warps_[warp].threads.empty()) return {};
  auto& [narrow, middle, wide] = warps_[warp].threads[lane].fenced;
  const u64 agent = record_->thread_agent(warp * kWarpSize + lane, Reach::kAll);
  const bool are_one_fence = narrow.own != 0 && narrow.own == wide.own;
  narrow.others.raise(agent, std::exchange(narrow.own, 0));
  if (are_one_fence) wide = narrow;
  wide.others.raise(agent, std::exchange(wide.own, 0));
  middle.others.raise(agent, std::exchange(middle.own, 0));
  Released fences{narrow.others, wide.others, middle.others};
  fences.join(warps_[warp].threads[lane].carried);
  return fences;
}

void BlockOrder::acquire(const machine::AccessEvent& event, u32 lane, const SyncClock& sync_clock,
                         u64 address) {
  const lower::Access& access = *event.access;
  const Scope reach = reach_of(event);
  Released read;
  if (is_clustered_ && reach != Scope::kCta) {
    for (const auto& [block, released] : sync_clock.by_block) {
      if (block->scope_with(*record_) != Scope::kGpu) read.middle.join(released.middle);
    }
  }
  if (reach == Scope::kGpu) read.wide = sync_clock.wide;
  if (const auto own = own_entry(sync_clock); own != sync_clock.by_block.end())
    read.narrow = own->second.narrow;
  WarpOrder& warp = warps_[event.where.warp];
  if (access.use.is_poll && reach == Scope::kGpu) warp.handed.join(sync_clock.handed);
  if (read.is_empty() && warp.threads.empty()) return;

  ThreadSync& thread = warp.thread(lane);
  if (!access.acquires() && !(has_idioms_ && (access.is_volatile || access.atomic.is_bare))) {
    if (read.is_empty()) return;
    thread.held.join(read);
    thread.held_at = event.where.pc;
    thread.held_by_address[address].join(read);
    return;
  }
  if (const auto held = thread.held_by_address.find(address); held != thread.held_by_address.end()) {
    read.join(held->second);
  }
  if (reach == Scope::kGpu) thread.acquired.join(read.wide);
  if (reach != Scope::kCta) thread.acquired.join(read.middle);
  thread.acquired.join(read.narrow);
  warp.has_acquired |= !thread.acquired.is_empty();
}

Released BlockOrder::release(const machine::AccessEvent& event, u32 lane, u64 address) {
  const u32 index = event.where.warp;
  WarpOrder& warp = warps_[index];
  const Scope reach = reach_of(event);
  Released released = fences_of(index, lane);
  released.join(warp.carried);
  if (event.access->releases()) {
    Released& own = warp.thread(lane).released_by_address[address];
    own.narrow = warp_knowledge(index);
    add_lane_knowledge(own.narrow, index, lane_bit(lane));
    // The time that it is about to leave, so that the release itself is included.
    own.narrow.raise(record_->thread_agent(index * kWarpSize + lane, Reach::kAll), warp.time + 1);
    if (reach == Scope::kGpu) own.wide = own.narrow;
    if (is_clustered_ && reach != Scope::kCta) own.middle = own.narrow;
  }
  if (!warp.threads.empty()) {
    const std::map<u64, Released>& earlier = warp.threads[lane].released_by_address;
    if (const auto own = earlier.find(address); own != earlier.end()) released.join(own->second);
  }
  if (reach != Scope::kGpu) released.wide = {};
  if (reach == Scope::kCta) released.middle = {};
  return released;
}

void BlockOrder::publish(SyncClock& sync_clock, const Released& released) {
  record_->has_released |= !released.wide.is_empty() || !released.middle.is_empty();
  sync_clock.wide.join(released.wide);
  sync_clock.wide.open_to_all_blocks();
  if (sync_clock.by_block.size() == sync_clock.by_block.capacity())
    std::erase_if(sync_clock.by_block, [](const auto& entry) { return entry.first->is_finished; });
  auto own = own_entry(sync_clock);
  has_published_ = true;
  if (own == sync_clock.by_block.end()) own = sync_clock.by_block.emplace(own, record_, Released());
  own->second.join(released);
}

// A narrow atomic is morally strong with no access from outside its block or cluster. So only their releases
// pass through it, and they get further only by way of a later, wider atomic from within.
void BlockOrder::pass_on(SyncClock& sync_clock, Scope scope) const {
  const Scope narrowest = std::min(std::exchange(sync_clock.last_scope, scope), scope);
  if (narrowest == Scope::kGpu) return;
  std::erase_if(sync_clock.by_block,
                [&](const auto& entry) { return entry.first->scope_with(*record_) > narrowest; });
  sync_clock.wide = {};
  for (const auto& entry :
       std::span(sync_clock.by_block).first(scope == Scope::kGpu ? sync_clock.by_block.size() : 0))
    sync_clock.wide.join(entry.second.wide);
  sync_clock.wide.open_to_all_blocks();
}

void BlockOrder::synchronise(const machine::AccessEvent& event, u32 lane, SyncClocks& sync_clocks) {
  const lower::Access& access = *event.access;
  const bool writes = access.kind != Kind::kLoad && !has_lane(event.failed, lane);
  for (u32 element = 0; element < access.elements; ++element) {
    const u32 offset = event.offset(lane) + element * access.element_bytes;
    const u64 address = event.region->address + offset;
    if (access.kind == Kind::kStore) {
      sync_clocks.erase(sync_clocks.lower_bound(offset),
                        sync_clocks.lower_bound(offset + access.element_bytes));
    } else if (!access.atomic.is_reduction) {
      static const SyncClock kNothing;
      const auto found = sync_clocks.find(offset);
      acquire(event, lane, found == sync_clocks.end() ? kNothing : found->second, address);
    }
    if (!writes || !access.is_strong()) continue;
    if (const auto found = sync_clocks.find(offset); found != sync_clocks.end()) {
      pass_on(found->second, access.scope);
    }
    const Released released = release(event, lane, address);
    if (!released.narrow.is_empty()) publish(sync_clocks[offset], released);
    if (may_hand_over(event)) hand_over(event.where.warp, sync_clocks[offset]);
  }
}

void BlockOrder::after_strong_access(const machine::AccessEvent& event) {
  const lower::Access& access = *event.access;
  WarpOrder& warp = warps_[event.where.warp];
  const Mark mark{
      warp.time,       event.where.pc, event.where.lanes, access.scope != Scope::kGpu, event.region->object,
      event.where.warp};
  if (access.kind != Kind::kStore && !access.use.is_discarded) {
    warp.trail.sense = mark;
    if (!event.region->is_shared()) record_->trail.sense = mark;
  }
  if (access.kind == Kind::kLoad || event.failed == event.where.lanes) return;
  warp.trail.signal = mark;
  if (!event.region->is_shared()) record_->trail.signal = mark;
  tick(warp);
}

}  // namespace warpsan::order
