#include "machine/parallel/worker.h"

#include "machine/ops/words.h"

namespace warpsan::machine {

using lower::Access;

Worker::Worker(const Launch& original, const lower::SyncTraits& kernel_traits, WriteTracker& tracker)
    : traits(kernel_traits),
      launch(original, *this),
      interpreter(launch),
      tracker_(tracker),
      recent_states_(launch.program.accesses.size()),
      recent_destinations_(recent_states_.size()) {}

WriteTracker::RegionState* Worker::find_state(Region& region) {
  // Taints are kept in a table that only one thread may use.
  if (region.has_stored_taints()) throw NeedsSerialRun();
  WriteTracker::RegionState*& state = states_by_region_[&region];
  if (state == nullptr) state = &tracker_.state_for(region);
  return state;
}

const Destination& Worker::destination_of(const AccessEvent& event) {
  const Destination*& recent = recent_destinations_[event.access_index];
  if (recent != nullptr && recent->data == event.region->data) return *recent;
  const Access& access = *event.access;
  isa::AtomicUpdate* const exchange = [](u64 /*old*/, u64 fresh, u64 /*unused*/) { return fresh; };
  const Destination destination{
      .data = event.region->data,
      .writers = state_for(event).writers.get(),
      .update = access.kind == Access::Kind::kStore ? exchange : access.atomic.arithmetic.global,
      .bytes = access.bytes()};
  recent = &destinations_.try_emplace({event.region, event.access_index}, destination).first->second;
  return *recent;
}

void Worker::expect_no_host(const AccessEvent& event) const {
  const bool only_counts = event.access->kind == Access::Kind::kAtomic && !traits.releases &&
                           event.region->object->kind == Object::Kind::kManaged;
  if (event.region->object->is_host_visible() && !only_counts) throw NeedsSerialRun();
}

void Worker::note_writer(const WriteTracker::RegionState& state, const AccessEvent& event) const {
  expect_no_host(event);
  if (event.access->kind == Access::Kind::kAtomic && !reads_defined_words(event)) throw NeedsSerialRun();
  for (const u32 lane : EachLane(state.writers != nullptr ? event.where.lanes : 0)) {
    for (u32 byte = 0; byte < event.access->bytes(); byte += 4) {
      u32& writer = state.writers.get()[(event.offset(lane) + byte) / 4];
      writer = std::max<u32>(writer, event.where.block);
    }
  }
}

// A block that sees a later one's write may have been waiting for it, which only a serial run can tell.
void Worker::before_strong_load(const AccessEvent& event) {
  expect_no_host(event);
  if (!tracker_.follows_writers()) return;
  const u32* const writers = state_for(event).writers.get();
  u32 latest = 0;
  for (const u32 lane : EachLane(event.where.lanes)) {
    for (u32 byte = 0; byte < event.access->bytes(); byte += 4)
      latest = std::max(latest, writers[(event.offset(lane) + byte) / 4]);
  }
  if (latest > event.where.block) throw NeedsSerialRun();
}

}  // namespace warpsan::machine
