#include "order/release.h"

#include "order/fences.h"
#include "order/handover.h"

namespace warpsan::order {
namespace {

using Kind = lower::Access::Kind;
using lower::Scope;

class WordSync {
 public:
  WordSync(BlockOrder& order, const machine::AccessEvent& event, SyncClocks& sync_clocks)
      : order_(order),
        event_(event),
        access_(*event.access),
        warp_(order.warp(event.where.warp)),
        sync_clocks_(sync_clocks),
        reach_(std::min(access_.scope, event.region->is_shared() ? Scope::kCluster : Scope::kGpu)) {
    if (reach_ == Scope::kCluster && !order.is_clustered()) reach_ = Scope::kCta;
  }

  void run(u32 lane, u32 offset) {
    if (access_.kind == Kind::kStore) {
      sync_clocks_.erase(sync_clocks_.lower_bound(offset),
                         sync_clocks_.lower_bound(offset + access_.element_bytes));
    } else if (access_.observes() || access_.acquires()) {
      acquire(lane, offset);
    }
    if (access_.kind == Kind::kLoad || has_lane(event_.failed, lane) || !access_.is_strong()) return;

    const Released released = release(lane, address_of(offset));
    const bool hands_over = may_hand_over(order_, event_);
    if (released.narrow.is_empty() && !hands_over && !sync_clocks_.contains(offset)) return;
    SyncClock& sync_clock = sync_clocks_[offset];
    sync_clock.write(order_.shared_record(), access_.scope, released);
    if (hands_over) hand_over(order_, event_.where.warp, sync_clock.handed);
  }

 private:
  // The blocks of a cluster have their shared memory at the same addresses.
  u64 address_of(u32 offset) const {
    return (u64{event_.region->block_slot} << 48) + event_.region->address + offset;
  }

  void acquire(u32 lane, u32 offset) {
    Released read;
    if (const auto found = sync_clocks_.find(offset); found != sync_clocks_.end()) {
      read = found->second.read_by(order_.record(), reach_, order_.is_clustered());
      if (access_.use.is_poll && reach_ == Scope::kGpu) warp_.handed.join(found->second.handed.clock());
      order_.l1_cache().learn_of(read.wide, event_);
    }
    if (read.is_empty() && warp_.threads.empty()) return;

    ThreadSync& thread = warp_.thread(lane);
    const u64 address = address_of(offset);
    if (!access_.acquires() && !(order_.has_idioms() && access_.acquires_without_fence())) {
      if (read.is_empty()) return;
      thread.unacquired.join(read);
      thread.unacquired_at = event_.where.pc;
      thread.unacquired_by_address[address].join(read);
      return;
    }
    if (const auto earlier = thread.unacquired_by_address.find(address);
        earlier != thread.unacquired_by_address.end())
      read.join(earlier->second);
    if (reach_ == Scope::kGpu) thread.acquired.join(read.wide);
    if (reach_ != Scope::kCta) thread.acquired.join(read.middle);
    thread.acquired.join(read.narrow);
    warp_.has_acquired |= !thread.acquired.is_empty();
  }

  Released release(u32 lane, u64 address) {
    const u32 index = event_.where.warp;
    Released released = fences_of(order_, index, lane);
    released.join(warp_.carried);
    if (access_.releases()) {
      Released& own = warp_.thread(lane).released_by_address[address];
      own.narrow = order_.warp_knowledge(index);
      order_.add_lane_knowledge(own.narrow, index, lane_bit(lane));
      // The time that it is about to leave, so that the release itself is included.
      own.narrow.raise(order_.record().thread_agent(index * kWarpSize + lane, Reach::kAll), warp_.time + 1);
      if (reach_ == Scope::kGpu) own.wide = own.narrow;
      if (order_.is_clustered() && reach_ != Scope::kCta) own.middle = own.narrow;
    }
    if (!warp_.threads.empty()) {
      const std::map<u64, Released>& earlier = warp_.threads[lane].released_by_address;
      if (const auto own = earlier.find(address); own != earlier.end()) released.join(own->second);
    }
    if (reach_ != Scope::kGpu) released.wide = {};
    if (reach_ == Scope::kCta) released.middle = {};
    return released;
  }

  BlockOrder& order_;
  const machine::AccessEvent& event_;
  const lower::Access& access_;
  WarpOrder& warp_;
  SyncClocks& sync_clocks_;
  Scope reach_;  // the widest scope whose threads the access can synchronise with
};

}  // namespace

bool synchronises(const BlockOrder& order, const machine::AccessEvent& event, const SyncClocks& sync_clocks) {
  const lower::Access& access = *event.access;
  if (access.kind == Kind::kLoad && !access.is_strong()) return false;
  const WarpOrder& warp = order.warp(event.where.warp);
  const bool may_release = access.releases() || !warp.threads.empty() || !warp.carried.narrow.is_empty();
  if (access.is_strong() && (access.acquires() || access.kind != Kind::kLoad) && may_release) return true;
  if (access.is_strong() && access.kind != Kind::kLoad && may_hand_over(order, event)) return true;
  return !sync_clocks.empty() && has_any_in(sync_clocks, event.begin, event.end);
}

void synchronise(BlockOrder& order, const machine::AccessEvent& event, SyncClocks& sync_clocks) {
  WordSync sync(order, event, sync_clocks);
  for (const u32 lane : EachLane(event.where.lanes)) {
    for (u32 element = 0; element < event.access->elements; ++element)
      sync.run(lane, event.offset(lane) + element * event.access->element_bytes);
  }
}

void after_strong_access(BlockOrder& order, const machine::AccessEvent& event) {
  const lower::Access& access = *event.access;
  WarpOrder& warp = order.warp(event.where.warp);
  const Mark mark{
      warp.time,       event.where.pc, event.where.lanes, access.scope != Scope::kGpu, event.region->object,
      event.where.warp};
  if (access.acquires() && access.scope == Scope::kGpu) order.l1_cache().invalidate();
  if (access.kind != Kind::kStore && !access.use.is_discarded) {
    warp.trail.sense = mark;
    if (!event.region->is_shared()) order.record().trail.sense = mark;
  }
  if (access.kind == Kind::kLoad || event.failed == event.where.lanes) return;
  warp.trail.signal = mark;
  if (!event.region->is_shared()) order.record().trail.signal = mark;
  order.tick(warp);
}

}  // namespace warpsan::order
