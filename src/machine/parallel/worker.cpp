#include "machine/parallel/worker.h"

#include "machine/ops/words.h"

namespace warpsan::machine {

using lower::Access;

SyncTraits::SyncTraits(const lower::Program& program) {
  for (const lower::Op& op : program.ops) {
    if (op.code == lower::Code::kFence) {
      releases |= op.as<lower::Fence>().releases && op.as<lower::Fence>().scope == lower::Scope::kGpu;
    }
    if (op.code < lower::Code::kLoad || op.code > lower::Code::kAtomic) continue;
    const Access& access = program.accesses[op.detail];
    if (!access.is_strong() || !access.may_be_global()) continue;
    (access.kind == Access::Kind::kLoad ? has_strong_loads : has_strong_writes) = true;
    releases |= access.releases() && access.scope == lower::Scope::kGpu;
  }
}

Worker::Worker(const Launch& original, const SyncTraits& kernel_traits, Snapshot& snapshot)
    : traits(kernel_traits),
      launch(original, *this),
      interpreter(launch),
      snapshot_(snapshot),
      recent_parts_(launch.program.accesses.size()),
      recent_destinations_(recent_parts_.size()) {}

Snapshot::Part* Worker::find_part(Region& region) {
  // Taints are kept in a table that only one thread may use.
  if (region.has_stored_taints()) throw NeedsSerialRun();
  Snapshot::Part*& part = parts_[&region];
  if (part == nullptr) part = &snapshot_.part_of(region);
  return part;
}

const Destination& Worker::destination_of(const AccessEvent& event) {
  const Destination*& recent = recent_destinations_[event.access_index];
  if (recent != nullptr && recent->data == event.region->data) return *recent;
  const Access& access = *event.access;
  isa::AtomicUpdate* const exchange = [](u64 /*old*/, u64 fresh, u64 /*unused*/) { return fresh; };
  const Destination destination{
      .data = event.region->data,
      .writers = part_of(event).writers.get(),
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

void Worker::note_writer(const Snapshot::Part& part, const AccessEvent& event) const {
  expect_no_host(event);
  if (event.access->kind == Access::Kind::kAtomic && !reads_defined_words(event)) throw NeedsSerialRun();
  for (const u32 lane : EachLane(part.writers != nullptr ? event.where.lanes : 0)) {
    for (u32 byte = 0; byte < event.access->bytes(); byte += 4) {
      u32& writer = part.writers.get()[(event.offset(lane) + byte) / 4];
      writer = std::max<u32>(writer, event.where.block);
    }
  }
}

// A block that sees a later one's write may have been waiting for it, which only a serial run can tell.
void Worker::before_strong_load(const AccessEvent& event) {
  expect_no_host(event);
  if (!snapshot_.follows_writers()) return;
  const u32* const writers = part_of(event).writers.get();
  u32 latest = 0;
  for (const u32 lane : EachLane(event.where.lanes)) {
    for (u32 byte = 0; byte < event.access->bytes(); byte += 4)
      latest = std::max(latest, writers[(event.offset(lane) + byte) / 4]);
  }
  if (latest > event.where.block) throw NeedsSerialRun();
}

}  // namespace warpsan::machine
