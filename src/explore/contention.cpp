#include "explore/contention.h"

#include "lower/op_kinds.h"
#include "machine/steering.h"

namespace warpsan::explore {
namespace {

// Sums that nobody looks at come out the same in any order.
bool is_blind_sum(const lower::Program& program, Pc pc) {
  const lower::Op& op = program.ops[pc];
  return op.code == lower::Code::kAtomic && !program.accesses[op.detail].observes() &&
         std::ranges::count(program.origins[pc].instruction->modifiers, "add") != 0;
}

}  // namespace

bool may_depend_on_order(const lower::Program& program) {
  for (Pc pc = 0; pc < program.ops.size(); ++pc) {
    if (machine::is_switch_point(program, pc) && !is_blind_sum(program, pc)) return true;
  }
  return false;
}

bool may_observe_order(const lower::Program& program) {
  bool reads = false;
  bool writes = false;
  for (Pc pc = 0; pc < program.ops.size(); ++pc) {
    if (!machine::is_switch_point(program, pc)) continue;
    const lower::Op& op = program.ops[pc];
    if (!lower::accesses_memory(op.code)) return true;
    const lower::Access& access = program.accesses[op.detail];
    reads |= access.kind != lower::Access::Kind::kStore && access.observes();
    writes |= access.kind != lower::Access::Kind::kLoad;
  }
  return reads && writes;
}

bool Contention::awaits_host() const {
  // A loop that ends at its first try has not waited.
  return std::ranges::any_of(
      host_words_, [](const auto& word) { return word.second.is_polled_again && !word.second.is_written; });
}

void Contention::note_host_visible(const machine::AccessEvent& event) {
  const lower::Access& access = *event.access;
  for (const u32 lane : EachLane(event.where.lanes)) {
    HostWord& word = host_words_[event.region->data + event.offset(lane) / 4 * 4];
    const u64 thread =
        event.where.block * machine::kMostWarps * kWarpSize + event.where.warp * kWarpSize + lane;
    word.is_written |= access.kind == lower::Access::Kind::kStore ||
                       (access.kind == lower::Access::Kind::kAtomic &&
                        (!(access.use.is_poll || access.use.is_retried) ||
                         (access.atomic.is_cas && !has_lane(event.failed, lane))));
    if (access.use.is_poll && lane == first_lane(event.where.lanes)) {
      word.is_polled_again |= word.poller == thread;
      word.poller = thread;
    }
  }
}

void Contention::accessed(const machine::AccessEvent& event) {
  // Past this many words, it costs less to assume the worst.
  constexpr size_t kMostWords = 1 << 20;
  if (event.access->is_strong() && event.region->object->is_host_visible()) note_host_visible(event);
  if (is_found_ || !(event.access->is_strong() || event.access->route.tests_mbarrier)) return;
  is_found_ = event.access->route.tests_mbarrier || uses_.size() > kMostWords;
  const bool only_sums = is_blind_sum(program_, event.access->pc);
  for (const u32 lane : EachLane(event.where.lanes)) {
    const Use own{.thread = event.where.warp * kWarpSize + lane, .block = event.where.block};
    for (u32 byte = 0; byte < event.access->bytes(); byte += 4) {
      Use& use =
          uses_.try_emplace(event.region->data + (event.offset(lane) + byte) / 4 * 4, own).first->second;
      if (event.region->is_private() && use.block != own.block) use = own;
      use.is_shared |= use.thread != own.thread || use.block != own.block;
      use.is_written |= event.access->kind != lower::Access::Kind::kLoad;
      use.is_only_summed &= only_sums;
      is_found_ |= use.is_shared && use.is_written && !use.is_only_summed;
    }
  }
}

}  // namespace warpsan::explore
