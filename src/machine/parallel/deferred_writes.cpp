#include "machine/parallel/deferred_writes.h"

#include "machine/ops/prefetch.h"
#include "machine/ops/shape.h"
#include "machine/ops/words.h"

namespace warpsan::machine {
namespace {

using lower::Access;
using lower::Space;

u64 old_value(const std::array<Lanes, 2>& old, u32 bytes, u32 lane) {
  return bytes == 4 ? old[0][lane] : u64{old[1][lane]} << 32 | old[0][lane];
}

u64 source_value(const Step& step, const lower::Op& op, u32 nth, u32 bytes, u32 lane) {
  return bytes == 4 ? step.source(op, lower::kFirstValue + nth)[lane]
                    : step.wide_source(op, lower::kFirstValue + 2 * nth, lane);
}

template <typename Visit>
void in_order(LaneMask lanes, LaneMask leading, const Visit& visit) {
  for (const u32 lane : EachLane(lanes & leading)) visit(lane);
  for (const u32 lane : EachLane(lanes & ~leading)) visit(lane);
}

void note_comparisons(const Step& step, const lower::Op& op, AccessEvent& event,
                      const std::array<Lanes, 2>& old, LaneMask requested) {
  const u32 bytes = event.access->bytes();
  for (const u32 lane : EachLane(requested)) {
    const u64 before = old_value(old, bytes, lane);
    if (before != source_value(step, op, 0, bytes, lane)) {
      event.failed |= lane_bit(lane);
    } else {
      event.changed_bytes[lane] = differing_bytes(before, source_value(step, op, 1, bytes, lane));
    }
  }
}

void note_overwritten(const Step& step, const lower::Op& op, AccessEvent& event,
                      const std::array<Lanes, 2>& old) {
  event.unchanged = event.overwritten.defined = event.where.lanes;
  for (u32 word = 0; word < event.access->bytes() / 4; ++word) {
    const Lanes& stored = step.source(op, lower::kFirstValue + word);
    event.overwritten.pieces[word] = old[word];
    event.unchanged &= lanes_where([&](u32 lane) { return stored[lane] == old[word][lane]; });
  }
}

// The lanes outside `requested` found that they had nothing to change.
template <VectorTarget Target>
void finish(Step& step, const lower::Op& op, AccessEvent& event, const std::array<Lanes, 2>& old,
            LaneMask requested) {
  if (event.access->kind == Access::Kind::kStore) note_overwritten(step, op, event, old);
  if (event.access->atomic.is_cas) note_comparisons(step, op, event, old, requested);
  for (u32 i = 0; i < op.result_count; ++i) {
    step.registers.write<Target>(op.operands.results[i], old[i]);
    if (step.warp.taints.any()) step.warp.taints.clear(op.operands.results[i], step.lanes);
  }
  step.launch.observer->accessed(event);
}

template <VectorTarget Target>
class Deferral {
 public:
  Deferral(Step& step, const lower::Op& op)
      : step_(step),
        op_(op),
        worker_(*step.launch.worker),
        cache_(step.launch.access_caches[op.detail]),
        access_(*cache_.access) {}

  void execute() {
    LaneMask lanes = step_.lanes;
    if (op_.operands.sources[lower::kGuard] != lower::kOneSlot)
      lanes &= V::nonzero(step_.source(op_, lower::kGuard));
    addresses_.compute(step_, op_, access_.space);
    if (!touches_global_memory(lanes)) return general_access_handler(op_.code, Target)(step_, op_);
    // Locks and retry loops take turns anyway, and lanes that wait for their own warp have to be seen to.
    Warp& warp = step_.warp;
    if (access_.use.is_poll || access_.use.is_retried || !warp.watches.empty() || warp.spun_on)
      throw NeedsSerialRun();
    if (!warp.probes.empty()) drop_probes(step_.cta, warp, kAllLanes);

    AccessEvent event;
    if (worker_.traits.releases || !shape(event, lanes)) return defer({.warp = warp.index});
    worker_.expect_no_host(event);
    if (access_.atomic.is_integer_sum && access_.bytes() == 4 && event.pattern->span == 0)
      return request_sum(event);
    prefetch_indexed(step_.launch, cache_, event);
    request(event);
  }

 private:
  using V = Simd<Target>;

  bool touches_global_memory(LaneMask lanes) const {
    if (access_.space != Space::kGeneric) return lanes != 0;
    return (lanes & V::where([&](u32 lane) { return space_of(addresses_.of(lane)) == Space::kGlobal; })) != 0;
  }

  // Returns whether the write can be made of requests: one or two defined words for each lane, in one region.
  bool shape(AccessEvent& event, LaneMask lanes) {
    const bool fits = access_.bytes() <= 8 && access_.element_bytes >= 4 &&
                      (access_.kind == Access::Kind::kStore || access_.elements == 1);
    if (!fits || (step_.warp.taints.any() && has_tainted_source(step_, op_))) return false;
    event.where = step_.where().with_lanes(0);
    event.access = &access_;
    event.access_index = op_.detail;
    event.region = region_for(step_, op_, Space::kGlobal, addresses_.of(first_lane(lanes)));
    if (event.region == nullptr || !may_write(*event.region)) return false;
    shape_access<Target>(event, addresses_, lanes, cache_.pattern, step_.launch.patterns_made);
    return event.where.lanes == lanes && event.end <= event.region->size && reads_defined_words(event) &&
           (event.region->object->pools == nullptr || is_allowed_by_pools(event));
  }

  // Reads what memory holds. A lane that would leave it so takes effect now, before all the round's requests.
  LaneMask changing_lanes(AccessEvent& event, std::array<Lanes, 2>& old) const {
    const LaneMask lanes = event.where.lanes;
    if (access_.kind == Access::Kind::kStore) return lanes;
    const u32 bytes = access_.bytes();
    // All lanes read before any decides, so that their cache misses overlap.
    if (bytes == 4) old[0] = WordAccess<Target, 1>::load(event)[0];
    if (bytes == 8) old = WordAccess<Target, 2>::load(event);
    LaneMask changing = lanes;
    if (access_.atomic.is_cas) {
      for (u32 word = 0; word < bytes / 4; ++word)
        changing &= V::equal(old[word], step_.source(op_, lower::kFirstValue + word));
    } else {
      for (const u32 lane : EachLane(lanes)) {
        const u64 value = old_value(old, bytes, lane);
        if (access_.atomic.arithmetic.global(value, source_value(step_, op_, 0, bytes, lane), 0) == value)
          changing &= ~lane_bit(lane);
      }
    }
    if (access_.atomic.is_cas) event.failed = lanes & ~changing;
    return changing;
  }

  LaneMask leading_lanes() const {
    return step_.launch.scheduler.leading_lanes(step_.cta.block, step_.warp.cycles, step_.lanes);
  }

  // The lanes get what was added before them for now, and what memory held later.
  void request_sum(AccessEvent& event) {
    Outbox& outbox = *worker_.outbox;
    u8* const at = event.region->data + event.begin;
    if (outbox.latest_sum == lower::kNone || outbox.requests[outbox.latest_sum].at != at) {
      worker_.undo_log.save(worker_.state_for(event), event);
      outbox.latest_sum = outbox.requests.size();
      outbox.add({&worker_.destination_of(event), at});
    }
    u64& sum = outbox.requests[outbox.latest_sum].operand;
    const Lanes& operands = step_.source(op_, lower::kFirstValue);
    std::array<Lanes, 2> earlier{};
    in_order(event.where.lanes, leading_lanes(), [&](u32 lane) {
      earlier[0][lane] = sum;
      sum = earlier[0][lane] + operands[lane];
    });
    finish<Target>(step_, op_, event, earlier, 0);
    defer({DeferredWrite::Kind::kSum, step_.warp.index, outbox.latest_sum});
  }

  void request(AccessEvent& event) {
    std::array<Lanes, 2> old;
    // A counter is bound to change, and reading it here would only take it from the worker that serves it.
    const bool counts =
        access_.atomic.is_integer_sum && op_.operands.sources[lower::kFirstValue] == lower::kOneSlot;
    const LaneMask lanes = counts ? event.where.lanes : changing_lanes(event, old);
    if (lanes == 0) return finish<Target>(step_, op_, event, old, 0);

    Outbox& outbox = *worker_.outbox;
    std::unique_ptr<Unfinished>& storage = outbox.unfinished[step_.warp.index];
    if (storage == nullptr) storage = std::make_unique<Unfinished>();
    Unfinished& unfinished = *storage;
    unfinished.event = event;
    unfinished.event.pattern = &unfinished.pattern;
    unfinished.pattern.copy_from(*event.pattern);
    unfinished.requested = lanes;
    unfinished.leading = leading_lanes();
    for (u32 word = 0; lanes != event.where.lanes && word < op_.result_count; ++word)
      unfinished.old[word] = old[word];

    defer({DeferredWrite::Kind::kByLane, step_.warp.index, static_cast<u32>(outbox.requests.size())});
    const u32 bytes = access_.bytes();
    const Destination& destination = worker_.destination_of(event);
    in_order(lanes, unfinished.leading, [&](u32 lane) {
      outbox.add({&destination, destination.data + event.offset(lane),
                  source_value(step_, op_, 0, bytes, lane),
                  access_.atomic.is_cas ? source_value(step_, op_, 1, bytes, lane) : 0});
    });
    event.where.lanes = lanes;
    worker_.undo_log.save(worker_.state_for(event), event);
  }

  void defer(const DeferredWrite& write) const {
    worker_.outbox->writes.push_back(write);
    worker_.outbox->has_whole_operations |= write.kind == DeferredWrite::Kind::kWhole;
    step_.cta.deferred_warps |= lane_bit(write.warp);
    step_.warp.paths.all.back().pc = step_.pc;
  }

  Addresses addresses_;
  Step& step_;
  const lower::Op& op_;
  Worker& worker_;
  AccessCache& cache_;
  const Access& access_;
};

struct Defer {
  template <VectorTarget Target>
  static void run(Step& step, const lower::Op& op) {
    Deferral<Target>(step, op).execute();
  }
};

// A deferred warp has not moved, so its last path is the one that was running.
Step deferred_step(Worker& worker, Cta& cta, u32 index) {
  Warp& warp = cta.warps[index];
  Step step = step_in(worker.launch, cta, warp);
  step.follow(warp.paths.all.back());
  return step;
}

struct Finish {
  template <VectorTarget Target>
  static void run(Worker& worker, Cta& cta, Outbox& outbox) {
    for (const Request& request : outbox.requests) __builtin_prefetch(&request, 1);
    for (const DeferredWrite& write : outbox.writes)
      __builtin_prefetch(cta.warps[write.warp].paths.all.data(), 1);
    for (const DeferredWrite& write : outbox.writes) {
      Step step = deferred_step(worker, cta, write.warp);
      ++step.warp.paths.all.back().pc;
      const lower::Op& op = worker.launch.program.ops[step.pc];
      const Request* request = outbox.requests.data() + write.first_request;
      if (write.kind == DeferredWrite::Kind::kSum && op.result_count != 0) {
        Lanes old = step.registers.read(op.operands.results[0]);
        for (u32& value : old) value += static_cast<u32>(request->value);
        step.registers.write<Target>(op.operands.results[0], old);
      }
      if (write.kind != DeferredWrite::Kind::kByLane) continue;
      Unfinished& unfinished = *outbox.unfinished[write.warp];
      in_order(unfinished.requested, unfinished.leading, [&](u32 lane) {
        unfinished.old[0][lane] = request->value;
        unfinished.old[1][lane] = request++->value >> 32;
      });
      finish<Target>(step, op, unfinished.event, unfinished.old, unfinished.requested);
    }
  }
};

}  // namespace

Handler* deferring_handler(VectorTarget target) { return Vectorised<Defer, Handler>::pick(target); }

void execute_whole_operations(Worker& worker, Cta& cta, const Outbox& outbox) {
  for (const DeferredWrite& write : outbox.writes) {
    if (write.kind != DeferredWrite::Kind::kWhole) continue;
    Step step = deferred_step(worker, cta, write.warp);
    const lower::Op& op = worker.launch.program.ops[step.pc];
    general_access_handler(op.code, worker.launch.device.settings.vector_target)(step, op);
  }
}

void finish_deferred_writes(Worker& worker, Cta& cta, Outbox& outbox) {
  if (cta.deferred_warps == 0) return;
  cta.deferred_warps = 0;
  const VectorTarget target = worker.launch.device.settings.vector_target;
  Vectorised<Finish, void(Worker&, Cta&, Outbox&)>::pick(target)(worker, cta, outbox);
  outbox.writes.clear();
  outbox.requests.clear();
  outbox.queues.clear();
  outbox.latest_sum = lower::kNone;
  outbox.has_whole_operations = false;
}

}  // namespace warpsan::machine
