#include "run/checked_device.h"

#include <algorithm>
#include <cstring>

#include "check/invalid_access.h"
#include "check/undefined.h"
#include "isa/computation.h"
#include "support/arena.h"
#include "support/invariant.h"

namespace warpsan::run {
namespace {

using machine::Region;

void copy_definedness(Region& to, u32 to_offset, const Region& from, u32 from_offset, u32 size) {
  for (u32 done = 0; done < size;) {
    const bool is_whole_word =
        (to_offset + done) % 4 == 0 && (from_offset + done) % 4 == 0 && size - done >= 4;
    const u32 bytes = is_whole_word ? 4 : 1;
    to.copy_taint(to_offset + done, bytes, from.taint(from_offset + done, bytes));
    done += bytes;
  }
}

report::Gap write_to_read_only(const order::Operation& operation) {
  return {
      .cause = report::Gap::Cause::kProgramFailed,
      .message = "`" + operation.call + "` writes memory that is registered with `cudaHostRegisterReadOnly`",
      .site = source::host_site(operation.host_stack, "queued here")};
}

}  // namespace

CheckedDevice::CheckedDevice(const Settings& settings, report::Sink& reports,
                             ExplorationFactory* make_exploration)
    : sink(reports),
      machine(settings),
      findings(reports),
      races(findings, settings),
      filter(settings.selection) {
  machine.interruption = sink.interruption();
  if (settings.explores()) {
    invariant(make_exploration != nullptr, "a device that is to try other schedules has the means to");
    exploration = make_exploration(*this);
  }
  if (settings.saves_launch) saver.emplace(machine, sink, make_exploration);
}

CheckedDevice::Piece CheckedDevice::piece_at(u64 address, u64 size) {
  Region* region = machine.memory.region_at(address);
  if (region == nullptr) return {.size = size, .bytes = reinterpret_cast<u8*>(address)};
  const u32 offset = address - region->address;
  return {region, offset, std::min<u64>(size, region->size - offset), region->data + offset};
}

const std::shared_ptr<order::OperationRecord>& CheckedDevice::record_of(const order::Operation& operation) {
  const bool is_same = transfer_ != nullptr && transfer_->operation.stream == operation.stream &&
                       transfer_->operation.index == operation.index;
  if (is_same) return transfer_;
  sweep_if_due();
  transfer_ = races.epochs().begin(operation, std::nullopt);
  return transfer_;
}

void CheckedDevice::check_pools(const order::Operation& operation, const Piece& piece, u64 size,
                                bool writes) {
  if (piece.region == nullptr || piece.region->object->pools == nullptr || !machine.settings.has_checks)
    return;
  pools.resume_checks();
  check::check_transfer_in_pool(operation, record_of(operation)->start, *piece.region, piece.offset, size,
                                writes, findings);
}

void CheckedDevice::copy_piece(const std::shared_ptr<order::OperationRecord>& record, const Piece& to,
                               const Piece& from, u64 size) {
  const bool is_defined = from.region == nullptr || from.region->is_range_defined(from.offset, size);
  const auto span_at = [&](u32 offset) { return check::Span{offset, static_cast<u32>(offset + size)}; };
  if (from.region != nullptr) {
    races.read(record, *from.region, span_at(from.offset));
    host_races.note_range(record->operation, *from.region, span_at(from.offset), false);
  }
  if (to.region != nullptr) {
    races.write(record, *to.region, span_at(to.offset), {.bytes = from.bytes, .source = from.region});
    host_races.note_range(record->operation, *to.region, span_at(to.offset), true);
  }
  std::memmove(to.bytes, from.bytes, size);

  const bool is_to_host = to.region == nullptr || to.region->object->is_host_visible();
  if (is_to_host && !is_defined) {
    check::check_copied_bytes(record->operation, record->start, *from.region, from.offset, from.offset + size,
                              machine.taint_sources, findings);
  }
  if (is_to_host) return;
  if (is_defined) return to.region->define_range(to.offset, size);
  copy_definedness(*to.region, to.offset, *from.region, from.offset, size);
}

void CheckedDevice::copy(const order::Operation& operation, u64 to, u64 from, u64 size) {
  before_work();
  note_work(nullptr);
  record_of(operation)->bytes_written += size;
  for (u64 done = 0; done < size;) {
    const Piece source = piece_at(from + done, size - done);
    const Piece target = piece_at(to + done, source.size);
    if (target.region != nullptr && target.region->object->is_read_only)
      return sink.gap(write_to_read_only(operation));
    check_pools(operation, source, target.size, false);
    check_pools(operation, target, target.size, true);
    copy_piece(record_of(operation), target, source, target.size);
    done += target.size;
  }
  note_work(&operation);
  findings.send_counts();
}

void CheckedDevice::fill(const order::Operation& operation, u64 to, Filler value, u64 size) {
  before_work();
  note_work(nullptr);
  record_of(operation)->bytes_written += size;
  for (u64 done = 0; done < size;) {
    const Piece target = piece_at(to + done, size - done);
    check_pools(operation, target, target.size, true);
    if (Region* region = target.region) {
      if (region->object->is_read_only) return sink.gap(write_to_read_only(operation));
      const check::Span span{target.offset, static_cast<u32>(target.offset + target.size)};
      host_races.note_range(operation, *region, span, true);
      races.write(record_of(operation), *region, span,
                  {.bytes = reinterpret_cast<const u8*>(&value.value), .period = value.bytes});
      region->define_range(target.offset, target.size);
    }
    std::memset(target.bytes, value.at(0), target.size);
    for (u64 i = 0; value.bytes > 1 && i < target.size; ++i) target.bytes[i] = value.at(i);
    done += target.size;
  }
  note_work(&operation);
  findings.send_counts();
}

void CheckedDevice::claim(const order::Operation& operation, u64 address) {
  while (Region* region = machine.memory.region_at(address)) {
    races.claim(record_of(operation), *region);
    address += region->size;
  }
  findings.send_counts();
}

void CheckedDevice::claim_cores() {
  if (!cores_) cores_.emplace(CoreShare::usual_table());
  const u32 share = cores_->claim(machine.thread_pool.size(), CoreShare::Clock::now());
  if (machine.settings.shares_cores) machine.thread_pool.set_workers(share);
}

void CheckedDevice::expect_work_on(u64 bytes) {
  constexpr u64 kLarge = 1 << 20;
  if (bytes < kLarge) return;
  claim_cores();
  machine.thread_pool.start([] {
    Arena::stock_up();
    isa::load_forms();
  });
}

void CheckedDevice::try_in_parallel(machine::Grid& grid, const check::LaunchChecker& checker,
                                    u32 fewest_blocks) {
  if (!grid.may_run_in_parallel(fewest_blocks)) return;
  AttemptHistory& history = attempt_histories_[checker.launch().program];
  if (history.launches_to_skip > 0) {
    --history.launches_to_skip;
    return;
  }
  races.shorten_journals();
  for (bool is_worth_trying = true; is_worth_trying;) {
    check::ParallelChecker attempt(races, findings, checker.record(), history.hints, machine.thread_pool);
    if (grid.run_in_parallel(attempt)) {
      history.failures = 0;
      ++parallel_launches;
      return;
    }
    is_worth_trying = attempt.deserves_another_attempt();
  }
  constexpr u32 kMostDoublings = 10;
  history.launches_to_skip = (1U << std::min(history.failures++, kMostDoublings)) - 1;
}

void CheckedDevice::sweep_if_due() {
  if (races.is_due_for_sweep()) races.sweep();
}

void CheckedDevice::settle(const order::StreamClock& past) {
  note_work(nullptr);
  if (exploration) exploration->settle(past);
  races.settle(past);
  const order::EpochTable& epochs = races.epochs();
  // Tidying only frees memory, and visits every region, so it waits until there may be much to free.
  constexpr u64 kInstructionsBetweenTidying = 1 << 18;
  const bool is_due = machine.warp_instructions - tidied_after_ > kInstructionsBetweenTidying &&
                      epochs.dead_watermark() != tidied_at_;
  if (!is_due) return;
  tidied_at_ = epochs.dead_watermark();
  tidied_after_ = machine.warp_instructions;
  races.tidy();
}

}  // namespace warpsan::run
