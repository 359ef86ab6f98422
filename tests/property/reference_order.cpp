#include "reference_order.h"

#include <algorithm>

namespace warpsan::testing {
namespace {

void raise(std::vector<u32>& times, Moment moment) {
  times.resize(std::max<size_t>(times.size(), moment.agent + 1));
  times[moment.agent] = std::max(times[moment.agent], moment.time);
}

void raise(std::vector<u32>& times, const std::vector<u32>& other) {
  times.resize(std::max(times.size(), other.size()));
  for (size_t agent = 0; agent < other.size(); ++agent) times[agent] = std::max(times[agent], other[agent]);
}

bool reaches(const std::vector<u32>& times, Moment moment) {
  return moment.agent < times.size() && moment.time <= times[moment.agent];
}

}  // namespace

bool Knowledge::covers(Moment moment, bool is_load) const {
  return reaches(all_, moment) || (is_load && reaches(loads_, moment));
}

void Knowledge::learn(Moment moment) { raise(all_, moment); }

void Knowledge::join_loads(const Knowledge& other) {
  raise(loads_, other.all_);
  raise(loads_, other.loads_);
}

void Knowledge::join(const Knowledge& other) {
  raise(all_, other.all_);
  raise(loads_, other.loads_);
}

void ReferenceOrder::Gift::join(const Gift& other) {
  to_block.join(other.to_block);
  to_device.join(other.to_device);
}

Agent ReferenceOrder::start_block(u32 count, const Knowledge& past) {
  const Agent first = threads_.size();
  threads_.resize(first + count, {.block = first, .known = past});
  return first;
}

Knowledge ReferenceOrder::past_of(Agent agent) const {
  Knowledge past = threads_[agent].known;
  past.learn({agent, threads_[agent].time});
  return past;
}

bool ReferenceOrder::precedes(Moment moment, bool is_load, Agent agent) const {
  return moment.agent == agent || threads_[agent].known.covers(moment, is_load);
}

bool ReferenceOrder::ran_before(Moment moment, Agent agent) const {
  return threads_[agent].executed.covers(moment, false);
}

void ReferenceOrder::run_together(const std::vector<Agent>& lanes) {
  if (!is_lockstep_) return;
  Knowledge executed;
  Knowledge settled;
  for (const Agent lane : lanes) {
    executed.join(threads_[lane].executed);
    executed.learn({lane, threads_[lane].time});
    settled.join(threads_[lane].settled);
  }
  for (const Agent lane : lanes) {
    threads_[lane].executed = executed;
    threads_[lane].settled = settled;
    threads_[lane].known.join(settled);
  }
}

void ReferenceOrder::order_in_lockstep(const std::vector<Agent>& lanes) {
  if (!is_lockstep_) return;
  run_together(lanes);
  Knowledge known = threads_[lanes[0]].executed;
  for (const Agent lane : lanes) known.join(threads_[lane].known);
  for (const Agent lane : lanes) threads_[lane].settled = threads_[lane].known = known;
}

void ReferenceOrder::fence(const std::vector<Agent>& lanes, lower::Fence fence) {
  const bool is_wide = fence.scope == lower::Scope::kGpu;
  for (const Agent lane : lanes) {
    Thread& thread = threads_[lane];
    for (const auto& [word, gift] : thread.held) {
      if (fence.acquires) thread.acquire(gift.to_block);
      if (fence.acquires && is_wide) thread.acquire(gift.to_device);
    }
  }
  order_in_lockstep(lanes);
  for (const Agent lane : lanes) {
    if (fence.releases) threads_[lane].fenced.to_block.join(past_of(lane));
    if (fence.releases && is_wide) threads_[lane].fenced.to_device.join(past_of(lane));
  }
}

void ReferenceOrder::collective(const std::vector<Agent>& lanes) {
  order_in_lockstep(lanes);
  if (!has_idioms_) return;
  Knowledge passed;
  for (const Agent lane : lanes) {
    passed.join(threads_[lane].acquired);
    passed.join_loads(past_of(lane));
  }
  for (const Agent lane : lanes) threads_[lane].acquire(passed);
}

void ReferenceOrder::give(Phase& phase, Agent agent) const {
  phase.known.join(past_of(agent));
  phase.acquired.join(threads_[agent].acquired);
  if (has_idioms_) phase.fenced.join(threads_[agent].fenced);
}

void ReferenceOrder::receive(const Phase& phase) {
  for (const Agent agent : phase.waiting) {
    threads_[agent].known.join(phase.known);
    threads_[agent].acquired.join(phase.acquired);
    threads_[agent].fenced.join(phase.fenced);
  }
}

void ReferenceOrder::warp_barrier(const std::vector<Agent>& lanes) {
  order_in_lockstep(lanes);
  Phase phase{.waiting = lanes};
  for (const Agent lane : lanes) give(phase, lane);
  receive(phase);
}

void ReferenceOrder::arrive(const std::vector<Agent>& lanes, u32 id, bool waits) {
  order_in_lockstep(lanes);
  Phase& phase = phases_[{block_of(lanes[0]), id}];
  for (const Agent lane : lanes) give(phase, lane);
  if (waits) phase.waiting.insert(phase.waiting.end(), lanes.begin(), lanes.end());
}

void ReferenceOrder::complete(Agent block, u32 id) { receive(std::exchange(phases_[{block, id}], {})); }

void ReferenceOrder::read_strongly(Agent agent, Location word, const lower::Access& access) {
  Thread& thread = threads_[agent];
  const bool is_wide = access.scope == lower::Scope::kGpu;
  Gift& held = thread.held[word];
  for (const auto& [block, gift] : published_[word]) {
    if (block == thread.block) held.to_block.join(gift.to_block);
    if (is_wide && !narrowed_.contains(word)) held.to_device.join(gift.to_device);
  }
  if (access.acquires() || (has_idioms_ && (access.is_volatile || access.atomic.is_bare))) {
    thread.acquire(held.to_block);
    if (is_wide) thread.acquire(held.to_device);
  }
}

void ReferenceOrder::write_strongly(Agent agent, Location word, const lower::Access& access) {
  Thread& thread = threads_[agent];
  const bool is_wide = access.scope == lower::Scope::kGpu;
  Gift& released = thread.released[word];
  if (access.releases()) released.to_block.join(past_of(agent));
  if (access.releases() && is_wide) released.to_device.join(past_of(agent));
  Gift gift = thread.fenced;
  gift.join(released);
  const bool was_narrowed = narrowed_.erase(word) > 0;
  if (!is_wide) {
    gift.to_device = {};
    narrowed_.insert(word);
  }
  if (!is_wide || was_narrowed) {
    std::erase_if(published_[word], [&](const auto& entry) { return entry.first != thread.block; });
  }
  published_[word][thread.block].join(gift);
}

}  // namespace warpsan::testing
